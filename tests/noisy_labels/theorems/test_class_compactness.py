"""The constant of Lemma 7.3."""

import math

import pytest

from ssl_book.common.errors import BadInput
from ssl_book.noisy_labels.theorems.alignment_uniformity import FiniteViews
from ssl_book.noisy_labels.theorems.class_compactness import overlap_factor


@pytest.mark.parametrize("delta", [0.001, 0.2, 0.999])
def test_two_examples_with_one_shared_view_attain_the_factor(delta):
    laws = [[[1 - delta, delta, 0], [0, delta, 1 - delta]]]
    setting = FiniteViews(laws, [[1], [0], [-1]])
    ratio = setting.distances()[0, 0, 0, 1] / setting.alignment().mean()
    assert overlap_factor(delta) == pytest.approx(ratio)


@pytest.mark.parametrize("delta", [0, -0.1, 20, math.nan])
def test_an_impossible_overlap_is_refused(delta):
    with pytest.raises(BadInput, match="overlap above 0"):
        overlap_factor(delta)
