import pytest
import torch

from ssl_book.common.errors import BadInput
from ssl_book.pseudo_labels.model.network import logistic_loss
from ssl_book.pseudo_labels.model.reduced_engine import ReducedEngine
from ssl_book.pseudo_labels.model.setting import Setting
from ssl_book.pseudo_labels.model.simulation import draw_trial
from ssl_book.pseudo_labels.theorems.downstream import (
    downstream_bounds,
    mean_noise_bound,
)
from ssl_book.pseudo_labels.theorems.probe_growth import fit_probe


@pytest.mark.parametrize("q", [2.5, 3, 4])
@pytest.mark.parametrize("noise", ["orthogonal", "isotropic"])
def test_noise_bound_is_the_mean_total_activation_on_real_patches(q, noise):
    setting = Setting(d=8, n_unlabeled=0, m=3, q=q, noise=noise)
    dense = draw_trial(setting, 0, engine="dense", precision="float64", device="cpu")
    engine = ReducedEngine(dense.labeled, dense.filters[-1:])
    totals = (dense.source.noise(50_000) @ dense.filters[-1].T).relu().pow(q).sum(1)
    error = float(totals.std()) / 50_000**0.5
    assert abs(mean_noise_bound(engine, setting) - totals.mean()) < 5 * error


def test_bounds_hold_at_every_step_with_unequal_classes():
    setting = Setting(d=1e8, n_unlabeled=150, n_labeled=3, sigma_p=1, probe_steps=200)
    trial = draw_trial(setting, 0, engine="reduced", device="cpu")
    run = trial.pretrain()
    (a, margins), (fresh, y) = fit_probe(trial, run), trial.test(run)
    error, loss = downstream_bounds(run.engine, margins, setting)
    assert (logistic_loss(y * (a @ fresh)).mean(1) <= loss).all()
    assert (y * (a[-1] @ fresh) <= 0).double().mean() <= error < 0.01


def test_bounds_refuse_a_labeled_set_of_one_class():
    setting = Setting(n_unlabeled=4, n_labeled=1, steps=0)
    engine = draw_trial(setting, 0, engine="reduced", device="cpu").pretrain().engine
    with pytest.raises(BadInput, match="both classes"):
        downstream_bounds(engine, torch.ones(1, 1), setting)
