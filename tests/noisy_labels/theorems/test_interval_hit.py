"""The chance of a hit, at its extremes."""

import math

import pytest

from ssl_book.common.errors import BadInput
from ssl_book.noisy_labels.theorems.interval_hit import hit_probability


@pytest.mark.parametrize(
    ("mass", "n", "expected"),
    [(0.5, 2, 0.75), (0, 9, 0), (1, 1, 1), (1, 0, 0), (1e-20, 10**20, 1 - 1 / math.e)],
)
def test_known_values(mass, n, expected):
    assert hit_probability(mass, n) == pytest.approx(expected)


@pytest.mark.parametrize(("mass", "n"), [(2, 1), (0.5, -1), (math.nan, 1)])
def test_bad_values_are_refused(mass, n):
    with pytest.raises(BadInput, match="mass="):
        hit_probability(mass, n)
