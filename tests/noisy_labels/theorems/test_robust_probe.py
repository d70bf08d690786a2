"""The two learners of Theorem 3.1, against independent solvers."""

import math

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from ssl_book.common.errors import BadInput, Diverged
from ssl_book.noisy_labels.theorems.robust_probe import (
    angle_bound,
    fit_probe,
    max_margin,
    top_direction,
    train_feature,
)
from ssl_book.noisy_labels.theorems.toy_model import sample_toy

DATA = sample_toy(2000)


@pytest.mark.parametrize("n", [1, 2, 3, 10, 200])
@pytest.mark.parametrize("seed", range(5))
def test_no_direction_has_a_wider_margin(n, seed):
    data = sample_toy(n, seed)
    points = data.noisy[:, None] * data.x
    angles = np.linspace(-np.pi, np.pi, 5000)
    searched = (points @ [np.cos(angles), np.sin(angles)]).min(axis=0).max()
    w = max_margin(data.x, data.noisy)
    assert np.linalg.norm(w) == pytest.approx(1)
    assert (points @ w).min() >= searched - 1e-12


def test_labels_that_no_line_separates_are_refused():
    with pytest.raises(BadInput, match="separates"):
        max_margin(DATA.x, DATA.y * DATA.noisy)


@pytest.mark.parametrize("scale", [1, -1e-6, 1e6])
def test_the_probe_is_logistic_regression_at_any_scale(scale):
    model = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-10)
    expected = model.fit(DATA.x[:, :1], DATA.noisy).coef_.item()
    theta = fit_probe(scale * DATA.x[:, 0], DATA.noisy)
    assert scale * theta == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n", [1, 5, 2000])
def test_the_probe_has_the_right_sign_on_separable_labels(sign, n):
    assert 0 < sign * fit_probe(DATA.x[:n, 0], sign * DATA.y[:n]) < math.inf


def test_descent_on_noisy_views_ends_near_the_top_singular_vector():
    _, values, vectors = np.linalg.svd(DATA.x / math.sqrt(2000), full_matrices=False)
    w = train_feature(DATA.x, view_noise=1)[-1]
    # Sharing the noise between the views would lengthen w by 0.2.
    assert np.sign(w @ vectors[0]) * w == pytest.approx(values[0] * vectors[0], abs=0.1)
    assert abs(top_direction(DATA.x) @ vectors[0]) == pytest.approx(1)


def test_a_large_step_is_reported():
    with pytest.raises(Diverged, match="lower lr"):
        train_feature(DATA.x, lr=10)


def test_the_angle_bound_inverts_the_tail_bound():
    epsilon = angle_bound(5000, 0.01)
    assert 2 * math.exp(-5000 * math.sin(2 * epsilon) ** 2 / 55) == pytest.approx(0.01)
    assert angle_bound(10, 0.01) == math.pi / 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: max_margin(DATA.x, DATA.y[:5]),
        lambda: top_direction(np.zeros((3, 2))),
        lambda: fit_probe(DATA.x, DATA.y),
        lambda: train_feature(DATA.x, view_noise=-1),
        lambda: angle_bound(100, 5),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(BadInput):
        call()
