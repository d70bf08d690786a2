"""Where the classes overlap, `fit` keeps the head that held-out labels favour."""

import numpy as np
import pytest
import torch

from ssl_book import NoisyLabelClassifier
from ssl_book.noisy_labels.classifier.trial import _cleaning_wins
from ssl_book.noisy_labels.generators import symmetric_noise


def test_many_overlapping_classes_under_heavy_noise_keep_the_cleaned_head():
    true = np.arange(8000) % 40
    x = np.random.default_rng(0).normal(size=(8000, 200)) * np.geomspace(0.1, 3, 200)
    x[:, :40] = x[:, :40] / x[:, :40].std(axis=0) + 3.5 * np.eye(40)[true]
    noisy = symmetric_noise(true[:6000], 0.6, seed=0).labels
    auto, elr = (
        NoisyLabelClassifier(encoder="precomputed", loss=loss, device="cpu").fit(
            x[:6000], noisy
        )
        for loss in ("auto", "elr")
    )
    assert auto.n_wrong_ is None  # so the classes do count as overlapping
    assert auto.score(x[6000:], true[6000:]) > elr.score(x[6000:], true[6000:]) + 0.03


@pytest.mark.parametrize("n", [2, 4, 5])
def test_too_few_labels_for_a_trial_are_a_draw(n):
    labels = torch.arange(n) % 2
    assert not _cleaning_wins(torch.eye(n), labels, 2, seed=0, device="cpu")
