import pytest
import torch

from ssl_book.common.errors import BadInput
from ssl_book.common.seeds import numpy_rng
from ssl_book.pseudo_labels.model.network import logistic_loss
from ssl_book.pseudo_labels.model.probe import train_probe
from ssl_book.pseudo_labels.model.setting import Setting
from ssl_book.pseudo_labels.model.simulation import draw_trial, simulate
from ssl_book.pseudo_labels.theorems.probe_growth import fit_probe, probe_bounds


@pytest.mark.parametrize("lr", [0.01, 1, 100])
@pytest.mark.parametrize("K", [1, 3])
def test_bounds_hold_for_any_step_and_positive_margins(lr, K):
    margins = torch.as_tensor(10 ** numpy_rng(K).uniform(-1.5, 0.5, (K, 7)))
    a = train_probe(margins, margins.new_ones(7), lr, 300)
    bounds = probe_bounds(margins, lr, 300)
    assert (bounds.norm_low <= a.sum(1)).all()
    assert (a.sum(1) <= bounds.norm_high).all()
    assert (logistic_loss(a @ margins).mean(1) <= bounds.loss).all()
    assert (a.diff(dim=0).sum(1) / lr <= bounds.gradient[:-1]).all()


@pytest.mark.parametrize(
    ("margin", "lr", "steps"), [(0.0, 1, 5), (-1.0, 1, 5), (1.0, 0, 5), (1.0, 1, -1)]
)
def test_bounds_refuse_what_the_lemma_excludes(margin, lr, steps):
    with pytest.raises(BadInput):
        probe_bounds(torch.tensor([[margin, 2.0]]), lr, steps)


def test_fit_probe_is_the_probe_of_simulate():
    setting = Setting(n_unlabeled=60, sigma_p=1, m=10, labelers=2, probe_steps=20)
    trial = draw_trial(setting, 0, device="cpu")
    a, margins = fit_probe(trial, trial.pretrain())
    assert margins.shape == (2, setting.n_labeled)
    assert (margins > 0).all()
    expected = simulate(setting, 0, device="cpu").probe_weights
    assert a[-1].tolist() == pytest.approx(expected)
