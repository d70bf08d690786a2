"""The rules that every page's source follows, and a page that breaks each."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from IPython.core.inputtransformer2 import TransformerManager
from nbformat.v4 import new_code_cell as code
from nbformat.v4 import new_markdown_cell as prose
from nbformat.v4 import new_notebook, new_output
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tools import pages

TIME_LINE = re.compile(r"^\*Runs in about .+\*$", re.MULTILINE)
MYST = re.compile(r"^[\s>]*(`{3,}\{|:{3,}|\(\S+\)=$)|(^|\s)\{[\w:-]+\}`", re.MULTILINE)
TEX_LABEL = re.compile(r"\\(label|eqref|ref|newcommand|def)\b")
CHAPTERS = [name for name in pages.toc_pages() if name.startswith("nbs/")]


def imports(notebook):
    for cell in pages.sources(notebook, "code") + pages.solutions(notebook):
        for node in ast.walk(ast.parse(TransformerManager().transform_cell(cell))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def importable():
    """What a reader can import after installing the package beside IPython."""
    project = tomllib.loads((pages.ROOT / "pyproject.toml").read_text())["project"]
    required = project["dependencies"] + project["optional-dependencies"]["dask"]
    names = {canonicalize_name(Requirement(line).name) for line in required}
    return {"ssl_book", "IPython", "distributed", *sys.stdlib_module_names} | {
        module
        for module, providers in packages_distributions().items()
        if names & set(map(canonicalize_name, providers))
    }


def broken_in_notebook(name, notebook, importable):
    module = "ssl_book." + name.removeprefix("nbs/").replace("/", ".")
    imported = list(imports(notebook))
    exported = re.findall(
        r"#\| default_exp (\S+)", "\n".join(pages.sources(notebook, "code"))
    )
    text = "\n".join(pages.sources(notebook, "markdown"))
    if any(c.get("outputs") or c.get("execution_count") for c in notebook.cells):
        yield "is stored with outputs"
    if any(f"{path}.".startswith(f"{module}.") for path in imported):
        yield "imports its own module"
    if any(f"ssl_book.{target}" != module for target in exported):
        yield "exports to another path"
    for library in sorted({path.split(".")[0] for path in imported} - importable):
        yield f"imports {library}, which the package does not install"
    if MYST.search(text):
        yield "uses a MyST directive or role"
    if TEX_LABEL.search(text):
        yield "uses a TeX label or macro"


def broken_in_chapter(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    settings = [
        place
        for place, cell in enumerate(cells)
        if "parameters" in cell.metadata.get("tags", [])
    ]
    shown = [cell.source for cell in cells if "#| export" not in cell.source]
    if cells and not TIME_LINE.search(notebook.cells[0].source):
        yield "does not say how long it takes"
    if len(settings) > 1:
        yield "has more than one parameters cell"
    elif settings and settings[0] >= 6:
        yield "has its parameters cell after its sixth code cell"
    uses_torch = any(path.split(".")[0] == "torch" for path in imports(notebook))
    # A NumPy page names `torch.device` only in the signature of its checks.
    computes = re.search(r"\btorch\.(?!device\b)\w", "\n".join(c.source for c in cells))
    if uses_torch and computes and not any("device_name(" in cell for cell in shown):
        yield "uses torch without saying on which device"


@pytest.mark.parametrize("name", pages.notebooks())
def test_notebook_follows_the_rules(name, importable):
    assert list(broken_in_notebook(name, pages.read(name), importable)) == []


@pytest.mark.parametrize("name", CHAPTERS)
def test_chapter_follows_the_rules(name):
    assert list(broken_in_chapter(pages.read(name))) == []


def test_no_chapter_is_left_out_of_the_contents():
    left_out = set(pages.notebooks()) - set(CHAPTERS)
    # Plumbing does not say how long it takes.
    assert not [n for n in left_out if TIME_LINE.search(pages.read(n).cells[0].source)]


TITLE = prose("# Title\n\n*Runs in about 5 seconds on two CPU cores.*")
SETTINGS = code("seed = 0", metadata={"tags": ["parameters"]})


@pytest.mark.parametrize(
    ("cells", "rule"),
    [
        ([TITLE, code("1", outputs=[new_output("stream", text="1")])], "with outputs"),
        ([TITLE, code("from ssl_book.part.page import f")], "its own module"),
        ([TITLE, code("from ssl_book.part import page")], "its own module"),
        ([TITLE, code("#| default_exp part.other")], "another path"),
        ([TITLE, code("import nbdev")], "imports nbdev"),
        ([TITLE, prose("```{note}\nText\n```")], "MyST"),
        ([TITLE, prose(":::{note}\nText\n:::")], "MyST"),
        ([TITLE, prose("See {ref}`there`.")], "MyST"),
        ([TITLE, prose(r"By $\eqref{a}$.")], "TeX label"),
        ([prose("# Title"), code("1")], "how long"),
        ([TITLE, SETTINGS, SETTINGS], "more than one"),
        ([TITLE, *[code("1") for _ in range(6)], SETTINGS], "sixth"),
        ([TITLE, code("import torch\ntorch.ones(1)")], "which device"),
    ],
)
def test_each_rule_can_be_broken(cells, rule, importable):
    notebook = new_notebook()
    notebook.cells = cells
    (broken,) = (
        *broken_in_notebook("nbs/part/page", notebook, importable),
        *broken_in_chapter(notebook),
    )
    assert rule in broken
