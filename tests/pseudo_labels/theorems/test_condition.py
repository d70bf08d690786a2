import math

import pytest
from scipy.stats import norm

from ssl_book.pseudo_labels.model.setting import Setting
from ssl_book.pseudo_labels.theorems.condition import Hypothesis, condition_report


def test_the_default_setting_is_in_the_regime():
    report = condition_report(Setting())
    assert report.holds
    assert (report.to_frame().room > 1).all()


def test_the_published_experiment_is_not():
    report = condition_report(Setting.appendix_b())
    assert {"no noise along v", "size: n_u < d"} < set(report.missed)
    assert "signal wins: ρ < 1" not in report.missed
    assert "assume independent flips" in repr(report)


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"q": 2}, "power: q > 2"),
        ({"sigma_p": 1}, "ε > 0: σ_p > 1"),
        ({"sigma_p": 40}, "ε < 1/8: σ_p < d^(1/8)"),
        ({"n_unlabeled": 80}, "size: n_u ≥ σ_p^4"),
        ({"labeler_accuracy": 0.5}, "accuracy: p > 1/2"),
        ({"weight_decay": 2e9}, "decay: λ < d^(3/4)"),
        ({"lr": 1e-13}, "step: η ≤ d^(-1.1)"),
        ({"lr": 2e-13}, "step: η ≤ 1/(σ_p² d)"),
        ({"sigma_0": 1e-7}, "small start: Γ(0) ≤ 1/m"),
        ({"sigma_0": 1e-12}, "σ_0 not too small"),
        ({"m": 5}, "enough filters m"),
        ({"labeler_accuracy": (0.95, 0.37)}, "p > 1/2 in each class"),
        ({"q": 6}, "signal wins: ρ < 1"),
        ({"d": 1e4}, "signal beats cross-talk"),
        ({"q": 5, "weight_decay": 1e6}, "signal outgrows λ"),
        ({"n_labeled": 60}, "labels alone: ρ > 1"),
        ({"n_labeled": 1}, "chance of one labeled class"),
        ({"n_labeled": 5, "balanced": False}, "chance of one labeled class"),
    ],
)
def test_each_hypothesis_can_be_missed(changes, name):
    report = condition_report(Setting(**changes))
    assert name in report.missed
    assert report.to_frame().room[name] <= 1


def test_the_ratio_is_the_formula_at_the_median_starts():
    starts = norm.ppf(0.5 ** (1 / (20 * 1006))) / norm.ppf(0.5 ** (1 / 20))
    rho = condition_report(Setting(q=4)).to_frame().value["signal wins: ρ < 1"]
    assert rho == pytest.approx(3**4 * starts**2 / (1000 * 0.3 + 6 * 0.5))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "changes",
    [
        {"m": 1},
        {"m": 1, "q": 1, "n_unlabeled": 0, "n_labeled": 1, "d": 2},
        {"q": 1000, "sigma_p": 1e100, "sigma_0": 1e100},
        {"sigma_p": 1e-300, "sigma_0": 1e-300, "q": 1.5},
        {"d": 1e100, "m": 1e100, "n_unlabeled": 1e100, "n_labeled": 1e100},
        {"n_labeled": 1e100, "balanced": False, "labeler_accuracy": 0},
    ],
)
def test_extreme_settings_get_a_verdict(changes):
    report = condition_report(Setting(**changes))
    assert not report.holds
    assert repr(report).count("NO") == len(report.missed)
    assert report._repr_html_().count("<td>NO") == len(report.missed)
    assert len(report.to_frame()) == len(report.printed + report.needed)


def test_room_is_the_factor_to_spare():
    assert Hypothesis("", 2, "≤", 10).room == Hypothesis("", 10, ">", 2).room == 5
    assert Hypothesis("", 0, "≤", 0).room == math.inf
    assert Hypothesis("", 3, "≤", 0).room == 0
