"""Break the real engine on purpose: a named claim must notice each break."""

import inspect
import textwrap
from collections.abc import Callable
from types import CodeType
from typing import Any

import pytest
import torch

from ssl_book.pseudo_labels.model import flow, gradient, reduced_engine, training
from ssl_book.pseudo_labels.theorems import (
    feature_growth,
    noise_control,
    pretraining_time,
)

MODULES = (gradient, reduced_engine, feature_growth, noise_control, pretraining_time)
CLAIMS = {claim.id: claim for module in MODULES for claim in module.CLAIMS}

# Each break: the function, its text before and after, and the claims that catch it.
BREAKS: dict[str, tuple[Callable[..., Any], str, str, list[str]]] = {
    "the second bank loses its sign": (
        gradient.slopes,
        ".neg_()",
        ".abs_()",
        ["I.C.7", "I.C.15", "I.C.17"],
    ),
    "the pull is doubled": (
        gradient.pulls,
        "return torch.sigmoid",
        "return 2 * torch.sigmoid",
        ["I.C.7", "I.C.19", "I.C.20"],
    ),
    "the exponent is one too high": (
        gradient.slopes,
        "pow_(q - 1)",
        "pow_(q)",
        ["I.C.7", "I.C.17", "I.C.19"],
    ),
    "the noise term is dropped": (
        training.descent_step,
        "beta.mul_(eta)",
        "beta.mul_(0)",
        ["I.C.8", "I.C.17"],
    ),
    "the noise term is summed, not averaged": (
        gradient.gradient_weights,
        "mul_(pull[:, None])",
        "mul_(len(y) * pull[:, None])",
        ["I.C.7", "I.C.17"],
    ),
    "descent forgets the decay": (
        training.descent_step,
        "1 - eta * setting.weight_decay",
        "1.0",
        ["I.C.8", "I.C.17", "I.C.19"],
    ),
    "the flow halves the decay": (
        flow._try_step,
        "-patches.decay * h",
        "-patches.decay * h / 2",
        ["I.C.20"],
    ),
}
CASES = [(name, id_) for name, (*_, ids) in BREAKS.items() for id_ in ids]


def _edited(function: Callable[..., Any], old: str, new: str) -> CodeType:
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(old) == 1, f"{function.__name__} has changed: update BREAKS"
    namespace = dict(function.__globals__)
    exec(source.replace(old, new), namespace)
    code: CodeType = namespace[function.__name__].__code__
    return code


@pytest.mark.parametrize(("name", "id_"), CASES)
def test_the_claim_catches_the_break(
    name: str, id_: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    function, old, new, _ = BREAKS[name]
    # Swapping the code reaches every module that has imported the function by name.
    monkeypatch.setattr(function, "__code__", _edited(function, old, new))
    assert any(c.fails for c in CLAIMS[id_].check(0, torch.device("cpu")))


@pytest.mark.parametrize("id_", sorted({id_ for _, id_ in CASES}))
def test_the_claim_holds_when_the_edit_changes_nothing(
    id_: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    same = {f: _edited(f, old, old) for f, old, _, _ in BREAKS.values()}
    for function, code in same.items():
        monkeypatch.setattr(function, "__code__", code)
    assert all(c.holds for c in CLAIMS[id_].check(0, torch.device("cpu")))
