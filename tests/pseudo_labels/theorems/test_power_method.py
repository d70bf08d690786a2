import math

import pytest
from scipy.integrate import quad

from ssl_book.common.errors import BadInput
from ssl_book.pseudo_labels.theorems.power_method import flow_time, hitting_time


@pytest.mark.parametrize("q", [2 + 1e-12, 2.5, 3, 6])
def test_flow_time_is_the_integral(q):
    integral, _ = quad(lambda x: x ** (1 - q) / 3, 0.2, 1.5)
    assert flow_time(0.2, 1.5, 3, q) == pytest.approx(integral, rel=1e-8)


def test_the_flow_blows_up_in_finite_time():
    assert flow_time(0.1, math.inf, 2, 4) == pytest.approx(25)
    assert flow_time(1e-200, 1, 1, 6) == math.inf


def test_hitting_time_counts_the_steps():
    # 1, 2, 6, 42
    assert [hitting_time(1, A, 1, 1, 3) for A in (2, 2.1, 6, 42)] == [1, 2, 2, 3]


@pytest.mark.parametrize("q", [2.5, 3, 5])
@pytest.mark.parametrize("eta", [0.003, 0.3, 300])
def test_hitting_time_obeys_the_sharp_bounds(q, eta):
    lower = flow_time(0.2, 1, 2, q) / eta
    assert lower <= hitting_time(0.2, 1, eta, 2, q) <= lower + 1 + (q - 1) * math.log(5)


def test_a_start_at_or_past_the_goal_takes_no_time():
    assert flow_time(2, 1, 1, 3) == hitting_time(1, 1, 0.1, 1, 3) == 0


def test_steps_below_rounding_still_add_up():
    assert hitting_time(1, 1 + 2**-50, 2**-60, 1, 3) == pytest.approx(1024, abs=1)


@pytest.mark.parametrize(
    "change",
    [{"x0": 0}, {"A": math.nan}, {"A": math.inf}, {"eta": -1}, {"C": 0}, {"q": 2}],
)
def test_bad_input_is_named(change):
    good = {"x0": 0.1, "A": 1, "eta": 0.1, "C": 1, "q": 3}
    with pytest.raises(BadInput, match=f"^{next(iter(change))}="):
        hitting_time(**good | change)


def test_a_hopeless_count_is_refused():
    with pytest.raises(BadInput, match="use flow_time"):
        hitting_time(1e-6, 1, 1e-6, 1, 3)
