import pytest
import torch

from ssl_book.common.errors import BadInput
from ssl_book.common.recorded import load_recorded
from ssl_book.experiments.labeler_quality import NoiseLabeler, _jobs, two_rounds
from ssl_book.pseudo_labels.model.data import Source
from ssl_book.pseudo_labels.model.setting import Setting


def test_the_noise_labeler_has_its_accuracy_and_follows_the_noise():
    source = Source(Setting(d=5, sigma_p=2), 0, "cpu")
    sample = source.sample(40_000)
    labels = NoiseLabeler(0.8).pseudo_label(sample, source)
    # Each tolerance is five standard errors. The drift is 2 φ(μ) σ_p.
    assert float((labels == sample.y).float().mean()) == pytest.approx(0.8, abs=0.01)
    drift = (labels[:, None] * sample.noise).mean(0).norm()
    assert float(drift) == pytest.approx(2 * 0.27996 * 2, abs=0.05)


@pytest.mark.parametrize("accuracy", [0, 1, float("nan")])
def test_the_noise_labeler_refuses_a_bad_accuracy(accuracy):
    with pytest.raises(BadInput, match="between 0 and 1"):
        NoiseLabeler(accuracy)


def test_a_student_that_memorises_hands_on_its_labels_and_nothing_more():
    s = Setting(n_unlabeled=20, sigma_p=30, m=10, labeler_accuracy=1)
    errors = two_rounds(s.replace(n_test=100), device="cpu")
    assert errors["labels_same"] == 0 < errors["labels_fresh"]


@pytest.mark.parametrize("change", [{"labelers": 2}, {"n_unlabeled": 0}])
def test_two_rounds_refuses_what_it_would_ignore(change):
    with pytest.raises(BadInput, match="use one"):
        two_rounds(Setting(**change), device="cpu")


CHEAP = [("biased", 0.4), ("high_dimension", "noise"), ("rounds", 160)]


@pytest.mark.parametrize(("name", "case"), CHEAP)
def test_a_recorded_run_can_be_recomputed(name, case):
    recorded = load_recorded("labeler_quality")
    old = next(row for row in recorded.data[name] if row["case"] == case)
    jobs = _jobs(old["seed"], torch.device("cpu"))
    new = next(job for *key, job in jobs if key == [name, case])()
    assert new.keys() == old["result"].keys()
    for key, value in new.items():
        assert value == pytest.approx(old["result"][key], rel=1e-4)
