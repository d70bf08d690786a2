import math

import pytest

from ssl_book.common.claims import Claim, at_most, run_claims, verify


def claim(checked, controlled):
    return Claim(
        id="I.0.0",
        title="At most one",
        check=lambda seed, device: [at_most("x", x, 1) for x in checked],
        control=lambda seed, device: [at_most("x", x, 1) for x in controlled],
        control_is="too large",
    )


def test_a_claim_passes_when_it_holds_and_its_control_fails():
    assert verify([claim([0, 1], [0, 2])]).holds.tolist() == ["yes", "yes", "no"]


@pytest.mark.parametrize(
    ("checked", "controlled"),
    [([0, 2], [2]), ([0], [1]), ([math.nan], [2]), ([0], [math.nan]), ([0], [])],
)
def test_anything_else_is_an_error(checked, controlled):
    with pytest.raises(AssertionError, match=r"I\.0\.0"):
        verify([claim(checked, controlled)])


def test_the_headline_is_the_comparison_that_failed():
    (verdict,) = run_claims([claim([0, 3], [2])])
    assert verdict.to_dict()["measured"] == 3
