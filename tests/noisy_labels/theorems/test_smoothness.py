"""The Gaussian model and the logistic loss, against moments and autograd."""

import numpy as np
import pytest
import torch

from ssl_book.common.errors import BadInput
from ssl_book.noisy_labels.theorems.smoothness import (
    logistic_gradient,
    sample_mixture,
    smoothness_constant,
)


def autograd_loss(x, labels):
    votes = torch.tensor(labels[:, None] * x)
    return lambda omega: -torch.nn.functional.logsigmoid(votes @ omega).mean()


def test_each_class_has_its_mean_covariance_and_flip_rate():
    mu, Sigma = np.array([1.0, -2.0]), np.array([[2.0, 1.0], [1.0, 1.0]])
    x, y, noisy = sample_mixture(200_000, mu, Sigma, flips=(0.1, 0.3))
    # Each tolerance is over five standard errors.
    assert abs(y.mean()) < 0.012
    for label, rate in [(-1, 0.1), (1, 0.3)]:
        np.testing.assert_allclose(x[y == label].mean(0), label * mu, atol=0.025)
        np.testing.assert_allclose(np.cov(x[y == label].T), Sigma, atol=0.05)
        assert (noisy[y == label] != label).mean() == pytest.approx(rate, abs=0.008)


def test_a_singular_covariance_and_extreme_rates_work():
    x, y, noisy = sample_mixture(50, [1, 2], np.zeros((2, 2)), flips=(0, 1))
    np.testing.assert_array_equal(x, np.outer(y, [1, 2]))
    assert (noisy == -1).all()


def test_the_seed_alone_decides_the_points():
    first = sample_mixture(20, [1], seed=3).x
    assert (first == sample_mixture(20, [1], flips=(0.5, 0.5), seed=3).x).all()
    assert (first != sample_mixture(20, [1], seed=4).x).all()


@pytest.mark.parametrize("scale", [0, 1, 1e4])
def test_gradient_matches_autograd(scale):
    x, _, noisy = sample_mixture(30, [1, 0, 2], flips=(0.2, 0.4))
    omega = scale * np.array([0.3, -1.0, 0.5])
    expected = torch.func.grad(autograd_loss(x, noisy))(torch.tensor(omega))
    np.testing.assert_allclose(logistic_gradient(omega, x, noisy), expected)


@pytest.mark.parametrize(("n", "d"), [(30, 3), (3, 30)])
def test_constant_is_the_top_eigenvalue_of_the_hessian_at_zero(n, d):
    x, _, noisy = sample_mixture(n, np.ones(d), flips=(0.2, 0.2))
    zero = torch.zeros(d, dtype=torch.float64)
    hessian = torch.autograd.functional.hessian(autograd_loss(x, noisy), zero)
    assert smoothness_constant(x) == pytest.approx(np.linalg.eigvalsh(hessian)[-1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample_mixture(0, [1]), "n=0"),
        (lambda: sample_mixture(5, 2.0), "vector"),
        (lambda: sample_mixture(5, [1], flips=(20, 40)), "probabilities"),
        (lambda: sample_mixture(5, [1], flips=0.2), "two probabilities"),
        (lambda: sample_mixture(5, [1, 0], np.eye(3)), "shape"),
        (lambda: sample_mixture(5, [1, 0], [[1, 1], [0, 1]]), "symmetric"),
        (lambda: sample_mixture(5, [1, 0], [[1, 2], [2, 1]]), "eigenvalue -1"),
        (lambda: logistic_gradient(np.ones(2), np.eye(2), np.arange(2)), "contain 0"),
        (lambda: logistic_gradient(np.ones(2), np.eye(2), np.ones((2, 1))), "shapes"),
        (lambda: smoothness_constant(np.ones(3)), "shape"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(BadInput, match=message):
        call()
