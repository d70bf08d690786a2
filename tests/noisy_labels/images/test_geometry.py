"""`feature_geometry` against sums over every choice of views."""

from itertools import product

import pytest
import torch
from torch.nn import functional as F

from ssl_book.common.errors import BadInput
from ssl_book.common.seeds import torch_rng
from ssl_book.noisy_labels.images.geometry import feature_geometry


def test_the_expectations_equal_an_enumeration():
    features = torch.randn(2, 3, 2, 4, generator=torch_rng(0), dtype=torch.float64)
    f, choices = F.normalize(features, dim=3), list(product(range(2), repeat=3))
    a, b = ([f[y, [0, 1, 2], list(views)] for views in choices] for y in (0, 1))
    T = [sum(x.var(0, correction=0).sum() for x in draws) / 8 for draws in (a, b)]
    separation = sum((x.mean(0) - z.mean(0)).square().sum() for x in a for z in b) / 64
    U = sum((-torch.cdist(x, z).square()).exp() for x in a for z in b) / 64
    expected = {
        "spread": sum(T) / 2,
        "separation": separation,
        "bound": -U.log().mean() - sum(T),
        "printed_bound": -U.log().diagonal().mean(),
    }
    found = feature_geometry(features)
    for name, value in expected.items():
        assert found[name] == pytest.approx(float(value))
    assert found["least_slack"] > 0


def test_the_counter_example_breaks_the_printed_bound_and_meets_the_repair():
    axes = torch.stack([torch.eye(2), -torch.eye(2)], dim=1)  # ±e₁, and ±e₂
    found = feature_geometry(axes[:, :, None].expand(2, 2, 2, 2))
    assert found["printed_bound"] == pytest.approx(2) and found["printed_holds"] == 0
    assert [found["separation"], found["bound"]] == pytest.approx([0, 0], abs=1e-9)
    assert found["overlap_at_most"] == 0  # no view is shared


def test_classmates_with_the_same_views_may_overlap_wholly():
    views = torch.randn(2, 1, 3, 4, generator=torch_rng(0))
    found = feature_geometry(views.expand(2, 5, 3, 4))
    assert found["overlap_at_most"] == pytest.approx(1)


@pytest.mark.parametrize("shape", [(4, 3), (1, 2, 2, 3), (2, 2, 1, 3)])
def test_too_few_of_anything_is_refused(shape):
    with pytest.raises(BadInput, match="2 or more"):
        feature_geometry(torch.ones(shape))
