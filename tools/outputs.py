"""Keep what nbval saw, so that one run of a notebook serves the tests and the site.

Outputs are reused only while the notebook's code, every file of the package and the
version of every installed library are what they were.
"""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from tools import pages

STORE = pages.BUILD / "outputs"
PACKAGE = pages.ROOT / "ssl_book"


@cache
def fingerprint() -> str:
    """A hash of the package and the libraries, as this process first saw them."""
    libraries = sorted({f"{d.name}=={d.version}" for d in distributions()})
    digest = hashlib.sha256(f"{sys.version} {libraries}".encode())
    for path in sorted(PACKAGE.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(bytes(path.relative_to(PACKAGE)) + path.read_bytes())
    return digest.hexdigest()


def _file(name: str) -> Path:
    return STORE / f"{name}.json"


def _code(notebook: NotebookNode) -> list[str]:
    return pages.sources(notebook, "code") + pages.solutions(notebook)


def forget(name: str) -> None:
    """Drop the outputs of `name`."""
    _file(name).unlink(missing_ok=True)


def save(name: str, notebook: NotebookNode, outputs: Sequence[Any]) -> None:
    """Keep one list of outputs for each code cell of `notebook`."""
    run = {"fingerprint": fingerprint(), "code": _code(notebook), "outputs": outputs}
    draft = _file(name).with_suffix(f".{os.getpid()}")
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(json.dumps(run))
    draft.replace(_file(name))


def is_current(name: str, notebook: NotebookNode) -> bool:
    """Whether the kept outputs came from this very code."""
    if not _file(name).exists():
        return False
    run = json.loads(_file(name).read_text())
    return bool(run["fingerprint"] == fingerprint() and run["code"] == _code(notebook))


def attach(name: str, notebook: NotebookNode) -> None:
    """Put the kept outputs into the cells of `notebook`."""
    run = json.loads(_file(name).read_text())
    if run["code"] != _code(notebook):
        raise SystemExit(f"{name} changed while the book was building; build again")
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell, outputs in zip(cells, run["outputs"], strict=True):
        cell.outputs = nbformat.from_dict(outputs)


def execute(names: Sequence[str]) -> None:
    """Run notebooks under nbval, one to a core, and exit if a cell fails."""
    command = [sys.executable, "-m", "pytest", "-q", "--nbval-lax"]
    if len(names) > 1:
        command += ["--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile"]
    command += [f"{name}.ipynb" for name in names]
    if subprocess.run(command, cwd=pages.ROOT).returncode:
        raise SystemExit("A notebook failed; its traceback is above")


def refresh(names: Iterable[str]) -> None:
    """Run those of `names` whose outputs are missing or out of date."""
    notebooks = {name: pages.read(name) for name in names}
    stale = []
    for name, notebook in notebooks.items():
        if not pages.sources(notebook, "code"):
            save(name, notebook, [])
        elif not is_current(name, notebook):
            stale.append(name)
    if stale:
        print(f"\nRunning {len(stale)} of {len(notebooks)} notebooks", flush=True)
        execute(stale)


if __name__ == "__main__":
    execute([pages.find_page(given) for given in sys.argv[1:] or [""]])
