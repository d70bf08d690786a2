import math

import pytest

from ssl_book.pseudo_labels.model.network import logistic_loss
from ssl_book.pseudo_labels.model.setting import Setting
from ssl_book.pseudo_labels.model.simulation import draw_trial
from ssl_book.pseudo_labels.theorems.supervised import chance_gap_bound


@pytest.mark.parametrize(("sigma_p", "memorises"), [(0.1, False), (10, True)])
def test_bound_holds_and_is_small_only_when_the_noise_wins(sigma_p, memorises):
    setting = Setting(d=1e14, n_unlabeled=0, n_labeled=4, sigma_p=sigma_p)
    trial = draw_trial(setting, 0, engine="reduced", device="cpu")
    run = trial.supervise()
    fresh, y = trial.test(run)
    bound = chance_gap_bound(run.engine, setting)
    assert (logistic_loss(y * fresh) - math.log(2)).abs().mean() <= bound
    assert (bound < 1e-4) == memorises
