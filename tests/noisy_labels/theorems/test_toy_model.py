"""The toy model's sampler and its exact accuracy."""

import numpy as np
import pytest

from ssl_book.common.errors import BadInput
from ssl_book.noisy_labels.theorems.toy_model import clean_accuracy, sample_toy


@pytest.mark.parametrize(("centred", "mean"), [(False, 1 / 4), (True, 0)])
def test_the_sample_follows_the_model(centred, mean):
    data = sample_toy(200_000, centred=centred)
    assert np.array_equal(np.sign(data.x), np.column_stack([data.y, data.noisy]))
    # Both tolerances exceed five standard errors.
    assert np.mean(data.noisy != data.y) == pytest.approx(7 / 16, abs=0.006)
    assert data.y @ data.x / 200_000 == pytest.approx([2, mean], abs=0.015)


@pytest.mark.parametrize(
    ("w", "accuracy"),
    [
        ((1, 0), 1),
        ((1, 1e-17), 1),
        ((0, 1), 9 / 16),
        ((1, 4), 9 / 16 + 1 / 8),
        ((8, 1), 1 - 49 / 4096),
    ],
)
def test_known_accuracies_and_their_opposites(w, accuracy):
    assert clean_accuracy(w) == pytest.approx(accuracy, abs=1e-12)
    assert clean_accuracy(-np.array(w)) == pytest.approx(1 - accuracy, abs=1e-12)


@pytest.mark.parametrize("w", [(0, 0), (1, 2, 3), (np.nan, 1)])
def test_a_vector_that_gives_no_line_is_refused(w):
    with pytest.raises(BadInput, match="w="):
        clean_accuracy(w)


@pytest.mark.parametrize("n", [0, 2.5, True])
def test_a_bad_size_is_refused(n):
    with pytest.raises(BadInput, match="n="):
        sample_toy(n)
