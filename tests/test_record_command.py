"""`ssl-book record`, from the command line to the file."""

import json
import shlex
from importlib import import_module
from inspect import signature
from typing import get_args, get_type_hints

import pytest

from ssl_book import cli
from ssl_book.common.recorded import Recorded
from ssl_book.experiments import cifar, explorer


def test_a_records_own_command_makes_it_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(explorer, "_SIZES", explorer._SIZES[:1])
    monkeypatch.setattr(explorer, "_ACCURACIES", explorer._ACCURACIES[-1:])
    assert cli.main(["record", "explorer", "--seed", "3", "--json"]) == 0
    first = Recorded.load(json.loads(capsys.readouterr().out)["file"])
    assert first.seeds == [3] and len(first.data["runs"]) == 1
    assert cli.main(shlex.split(first.command)[1:]) == 0
    assert Recorded.load("DIR/explorer.json") == first


@pytest.mark.parametrize("name", get_args(get_type_hints(cli._record)["name"]))
def test_every_name_reaches_a_function_that_takes_the_flags(
    name, tmp_path, monkeypatch
):
    file = "cifar" if hasattr(cifar, f"record_{name}") else name
    module, calls = import_module(f"ssl_book.experiments.{file}"), []
    bind = signature(getattr(module, f"record_{name}")).bind
    monkeypatch.setattr(
        module, f"record_{name}", lambda *a, **k: calls.append(bind(*a, **k).arguments)
    )
    assert cli.main(["record", name, "--seed", "3", "--out", str(tmp_path)]) == 0
    assert [(call["out"], call["seed"]) for call in calls] == [(tmp_path, 3)]
