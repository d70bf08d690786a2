import ast

import pytest

from tools import api

MODULES = api.modules()


def undocumented(scope):
    if not ast.get_docstring(scope):
        yield getattr(scope, "name", "the module")
    if not isinstance(scope, ast.FunctionDef):
        for node in api.definitions(scope):
            yield from undocumented(node)


@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_has_a_docstring(name):
    assert list(undocumented(MODULES[name])) == []


def test_a_missing_docstring_is_noticed():
    source = (
        '"Doc."\ndef f(): ...\ndef _g(): ...\nclass C:\n "Doc."\n def method(self): ...'
    )
    assert list(undocumented(ast.parse(source))) == ["f", "method"]


def test_an_entry_has_its_signature_its_docstring_and_its_chapter():
    entries = "\n".join(api.reference()).split("\n### ")
    (entry,) = (entry for entry in entries if entry.startswith("`numpy_rng`"))
    assert "def numpy_rng(seed: int" in entry
    assert "A NumPy generator" in entry
    assert "(../nbs/common/seeds.ipynb)" in entry
