"""Both measures and the exact setting, against slow loops and closed forms."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import pdist
from scipy.special import logsumexp
from torch.utils._python_dispatch import TorchDispatchMode

from ssl_book.common.errors import BadInput
from ssl_book.common.seeds import numpy_rng
from ssl_book.noisy_labels.theorems import alignment_uniformity as module
from ssl_book.noisy_labels.theorems.alignment_uniformity import (
    FiniteViews,
    alignment_loss,
    random_views,
    uniformity_loss,
)


def points(n, d=3, seed=0):
    return numpy_rng(seed).standard_normal((n, d))


def slow_uniformity(pairs, t):
    return math.log(np.mean([math.exp(-t * math.dist(p, q) ** 2) for p, q in pairs]))


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(module, "_TILE", 4)


def test_alignment_matches_a_loop():
    a, b = points(9), points(9, seed=1)
    expected = np.mean([math.dist(p, q) ** 2 for p, q in zip(a, b, strict=True)])
    assert alignment_loss(a, b) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("n", [2, 4, 5, 8, 11])
@pytest.mark.parametrize("t", [0.5, 2])
def test_uniformity_matches_a_loop_across_tile_edges(small_tiles, n, t):
    a, b = points(n), points(6, seed=1)
    within = slow_uniformity(itertools.permutations(a, 2), t)
    between = slow_uniformity(itertools.product(a, b), t)
    assert uniformity_loss(a, t=t) == pytest.approx(within, rel=1e-12)
    assert uniformity_loss(a, against=b, t=t) == pytest.approx(between, rel=1e-12)


def test_closed_forms():
    assert alignment_loss(np.eye(4), -np.eye(4)) == 4
    assert uniformity_loss(np.eye(7), t=3) == pytest.approx(-6)
    assert uniformity_loss(np.ones((5, 2))) == pytest.approx(0, abs=1e-15)
    assert uniformity_loss([[0, 0]], against=[[3, 4]]) == pytest.approx(-25)
    two_points = np.repeat([[1], [-1]], 4, axis=0)
    expected = math.log((3 + 4 * math.exp(-4)) / 7)
    assert uniformity_loss(two_points) == pytest.approx(expected)


def test_distant_points_do_not_underflow():
    x = torch.tensor([[0.0], [100.0], [300.0]], requires_grad=True)
    loss = uniformity_loss(x)
    loss.backward()
    assert loss.item() == pytest.approx(-10_000 - math.log(3), abs=1e-3)
    assert x.grad.flatten().tolist() == pytest.approx([200, -200, 0])


@pytest.mark.parametrize(
    "x",
    [
        points(40) + 1e9,
        (points(40) + np.repeat([[1e3], [-1e3]], 20, axis=0)).astype(np.float32),
    ],
    ids=["far from the origin", "distant clusters in float32"],
)
def test_large_coordinates_do_not_cancel(x):
    squared = pdist(x.astype(float), "sqeuclidean")
    expected = logsumexp(-squared) - math.log(len(squared))
    assert uniformity_loss(torch.tensor(x)).item() == pytest.approx(expected, abs=1e-6)


def test_gradients_match_finite_differences(small_tiles):
    a, b = (torch.tensor(points(9, seed=s), requires_grad=True) for s in (0, 1))
    repeated = a.detach()[[0, 0, 1, 1, 1]].requires_grad_()
    check = torch.autograd.gradcheck
    assert check(alignment_loss, (a, b))
    assert check(lambda x: 3 * uniformity_loss(x, t=2), (a,))
    assert check(uniformity_loss, (repeated,))
    assert check(lambda x, y: uniformity_loss(x, against=y[:6], t=0.5), (a, b))


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            self.size = max(self.size, result.numel())
        return result


def test_memory_holds_tiles_and_never_all_pairs():
    x, saved = torch.tensor(points(3000), requires_grad=True), []

    def pack(tensor):
        saved.append(tensor.numel())
        return tensor

    with (
        LargestTensor() as largest,
        torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor),
    ):
        uniformity_loss(x).backward()
    assert largest.size == module._TILE**2
    assert 0 < sum(saved) < 3 * x.numel()


@pytest.mark.slow
def test_thirty_thousand_points_on_a_circle():
    n = 30_000
    angle = np.linspace(0, 2 * np.pi, n, endpoint=False)
    expected = math.log(np.exp(-2 + 2 * np.cos(angle[1:])).mean())
    ring = np.column_stack([np.cos(angle), np.sin(angle)])
    assert uniformity_loss(ring) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.uint8]
)
def test_tensors_give_tensors_of_at_least_single_precision(dtype):
    x = torch.tensor([[0, 0], [200, 200]]).to(dtype)
    for result, expected in [
        (alignment_loss(x, x.flip(0)), 80_000),
        (alignment_loss([[200, 200], [0, 0]], x), 80_000),
        (uniformity_loss(x), -80_000),
    ]:
        assert result.dtype == torch.promote_types(dtype, torch.float32)
        assert result.item() == pytest.approx(expected)


def test_any_array_gives_a_float_and_is_left_alone():
    x = points(6)
    expected = uniformity_loss(x)
    frozen = x.copy()
    frozen.flags.writeable = False
    for form in (x.tolist(), pd.DataFrame(x), x[::-1], frozen, np.asfortranarray(x)):
        assert type(result := uniformity_loss(form)) is float
        assert result == pytest.approx(expected)
    uniformity_loss(torch.from_numpy(x), t=2)
    np.testing.assert_array_equal(x, points(6))


def test_work_stays_on_the_device_of_the_tensors():
    x = torch.tensor(points(6), requires_grad=True)
    with torch.device("meta"):
        loss = alignment_loss(x, points(6, seed=1)) + uniformity_loss(x)
        loss.backward()
    assert loss.device == x.grad.device == x.device


def test_autocast_does_not_lower_the_precision():
    x = torch.tensor(points(20), dtype=torch.float32)
    with torch.autocast("cpu"):
        inside = uniformity_loss(x)
    assert inside == uniformity_loss(x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: alignment_loss(points(3), points(1)), "row for row"),
        (lambda: alignment_loss(torch.eye(2), torch.eye(2).to("meta")), "move it"),
        (lambda: uniformity_loss(points(1)), "no pairs"),
        (lambda: uniformity_loss(points(0)), r"shape \(0, 3\)"),
        (lambda: uniformity_loss(np.ones(5)), r"shape \(5,\)"),
        (lambda: uniformity_loss(torch.ones(5, 2, 2)), "shape"),
        (lambda: uniformity_loss([[0], [math.nan]]), "row 1 of features"),
        (lambda: uniformity_loss([[0]], against=[[math.inf]]), "row 0 of against"),
        (lambda: uniformity_loss([[0], [1e200]]), "huge"),
        (lambda: uniformity_loss([[0], [1, 2]]), "cannot be read"),
        (lambda: uniformity_loss([["1"], ["2"]]), "real numbers"),
        (lambda: uniformity_loss(1j * np.eye(2)), "real numbers"),
        (lambda: uniformity_loss(1j * torch.eye(2)), "real numbers"),
        (lambda: uniformity_loss(torch.eye(2).to_sparse()), "dense"),
        (lambda: uniformity_loss(points(3), against=points(3, 2)), "columns"),
        (lambda: uniformity_loss(points(3), t=0), "t=0"),
        (lambda: uniformity_loss(points(3), t=math.nan), "t=nan"),
        (lambda: FiniteViews([[0.5, 0.5]], [[0], [1]]), "shapes"),
        (lambda: FiniteViews([[[0.5, 0.6]]], [[0], [1]]), "sum to 1"),
        (lambda: FiniteViews([[[1]]], [[math.nan]]), "finite"),
        (lambda: random_views(1)[0].separation(1, -1), "two different classes"),
        (lambda: random_views(0), "count=0"),
    ],
)
def test_bad_input_is_refused_in_one_line(call, message):
    with pytest.raises(BadInput, match=message) as refusal:
        call()
    assert "\n" not in str(refusal.value)


def test_exact_expectations_match_a_sum_over_every_draw_of_views():
    laws, f = numpy_rng(0).dirichlet(np.ones(3), size=(2, 3)), points(3, 2)
    setting = FiniteViews(laws, f)
    separation, spread, U = 0.0, np.zeros(2), 0.0
    for views in itertools.product(range(3), repeat=6):
        chance = laws.reshape(6, 3)[range(6), views].prod()
        drawn = f[list(views)].reshape(2, 3, 2)
        separation += chance * math.dist(*drawn.mean(axis=1)) ** 2
        spread += chance * drawn.var(axis=1).sum(axis=1)
        U += chance * math.exp(-(math.dist(drawn[0, 2], drawn[1, 0]) ** 2))
    assert setting.separation(0, 1) == pytest.approx(separation)
    assert setting.spread() == pytest.approx(spread)
    assert setting.uniformity()[0, 2, 1, 0] == pytest.approx(U)
    variance = np.trace(np.cov(f.T, aweights=laws[1, 2], bias=True))
    assert setting.alignment()[1, 2] == pytest.approx(2 * variance)


def test_overlap_is_the_worst_among_classmates_only():
    laws = [[[0.5, 0.5, 0], [0.8, 0.2, 0]], [[0, 0, 1], [0, 0.1, 0.9]]]
    assert FiniteViews(laws, np.eye(3)).overlap() == pytest.approx(0.7)
