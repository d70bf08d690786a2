import pytest
import torch

from ssl_book.common.errors import BadInput
from ssl_book.pseudo_labels.model.setting import Setting
from ssl_book.pseudo_labels.model.simulation import draw_trial
from ssl_book.pseudo_labels.theorems.memorisation import (
    memorisation_times,
    own_bank_response,
)


def test_own_bank_response_ignores_the_other_bank():
    noise = torch.tensor([[1.0, 9.0], [2.0, 8.0], [7.0, -3.0], [6.0, -4.0]])
    assert own_bank_response(noise, torch.tensor([1.0, -1.0])).tolist() == [2, -3]


@pytest.mark.parametrize("q", [2.5, 4])
def test_each_example_is_memorised_at_its_predicted_time(q):
    setting = Setting(d=1e24, n_unlabeled=5, n_labeled=3, sigma_p=30, q=q)
    trial = draw_trial(setting, 0, device="cpu")

    def done(products):
        return own_bank_response(products.noise[0], trial.labeled.y) >= 0.5

    run = trial.supervise(until=lambda products: done(products).all(), watch=done)
    measured = run.trajectory.time[run.watched.int().argmax(0)]
    ratio = measured / memorisation_times(trial).numpy()
    assert ratio == pytest.approx(1, abs=setting.max_change)


def test_no_time_is_predicted_without_a_blow_up():
    with pytest.raises(BadInput, match="q > 2"):
        memorisation_times(draw_trial(Setting(n_unlabeled=0, q=2), 0, device="cpu"))
