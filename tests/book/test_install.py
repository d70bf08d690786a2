"""Install the last commit as a user would, away from the checkout."""

import json
import os
import subprocess
import sys
import venv

import pytest

from tools.pages import ROOT

pytestmark = pytest.mark.slow

IMPORT_EVERYTHING = """
import importlib, importlib.resources, importlib.util, pkgutil, sys
import ssl_book

for tool in ("nbdev", "fastcore", "IPython", "jupyter_core"):
    assert importlib.util.find_spec(tool) is None, tool
assert ssl_book.__file__.startswith(sys.prefix), ssl_book.__file__
assert importlib.resources.files(ssl_book).joinpath("py.typed").is_file()
for module in pkgutil.walk_packages(ssl_book.__path__, "ssl_book."):
    importlib.import_module(module.name)
for name in ssl_book.__all__:
    getattr(ssl_book, name)
ssl_book.common.recorded.load_recorded("table1")
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_runs_table1(source, tmp_path):
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("git", "clone", "--quiet", ROOT, "clone")
        run(sys.executable, "-m", "build", "--outdir", "dist", "clone")
        (package,) = (tmp_path / "dist").glob("*.whl")
    venv.create(tmp_path / "clean", with_pip=True, symlinks=True)
    run("clean/bin/pip", "install", "--quiet", "-c", ROOT / "constraints.txt", package)

    run("clean/bin/python", "-c", IMPORT_EVERYTHING)
    table = json.loads(run("clean/bin/ssl-book", "table1", "--seeds", "1", "--json"))
    assert table["pretrain"]["test_error"]["mean"] < 0.05
    assert table["supervised"]["test_error"]["mean"] > 0.4
