"""Write a copy of each page that runs alone on Colab, and give the page its button.

A file cannot name its own commit, so only these copies have an install cell.
"""

import os
import posixpath
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from sphinx.application import Sphinx

from tools import pages

BRANCH = "gh-pages"

_INSTALL = """\
# Install the book's package if it is missing, and keep this torch and numpy.
from importlib import invalidate_caches, metadata, util

if not util.find_spec("ssl_book"):
    present = [name for name in ("torch", "numpy") if util.find_spec(name)]
    keep = " ".join(f"{{name}}=={{metadata.version(name)}}" for name in present)
    %pip install --quiet "git+{url}@{commit}" {{keep}}
    invalidate_caches()"""

_LINK = re.compile(
    r"(?<=\]\()([\w./-]*?)(?:\.ipynb|\.md|(?<=\()(?=#))(?:#([^)]*))?(?=\))"
)


@dataclass(frozen=True)
class Repository:
    """Where the book's source lives, and the commit that is being built."""

    url: str
    commit: str

    @property
    def github(self) -> str | None:
        """`owner/name` on GitHub, the one host from which Colab opens notebooks."""
        match = re.fullmatch(r"https://github\.com/([^/]+/[^/]+?)(\.git)?", self.url)
        return match[1] if match else None

    @property
    def colab_root(self) -> str:
        """The address under which Colab opens the files of the published site."""
        return f"https://colab.research.google.com/github/{self.github}/blob/{BRANCH}/"

    @property
    def site_root(self) -> str:
        """The address at which GitHub Pages serves the book."""
        owner, name = str(self.github).split("/")
        host = f"{owner.lower()}.github.io"
        return f"https://{host}/" + ("" if name.lower() == host else f"{name}/")


def repository() -> Repository | None:
    """The repository that `REPOSITORY_URL` names, if it is set."""
    url = os.environ.get("REPOSITORY_URL", "").strip().rstrip("/")
    if not url:
        return None
    if not re.fullmatch(r"(https|file)://[^\s\"'{}$]+", url):
        raise SystemExit(f"REPOSITORY_URL={url!r}: use https://github.com/OWNER/NAME")
    head = subprocess.run(
        ["git", "rev-parse", "HEAD"], cwd=pages.ROOT, capture_output=True, text=True
    )
    if head.returncode:
        raise SystemExit("REPOSITORY_URL is set, but this is not a git checkout")
    return Repository(url, head.stdout.strip())


def colab_copy(
    name: str, source: Repository, anchor: Callable[[str, str], str]
) -> NotebookNode:
    """The notebook `name` for Colab. `anchor` maps a page and a slug to an HTML id."""

    def to_site(link: re.Match[str]) -> str:
        target = name
        if link[1]:
            target = posixpath.normpath(f"{posixpath.dirname(name)}/{link[1]}")
        fragment = f"#{anchor(target, link[2])}" if link[2] else ""
        return f"{source.site_root}{target}.html{fragment}"

    notebook = pages.read(name)
    pages.drop_nbdev_lines(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and source.github:
            cell.source = _LINK.sub(to_site, cell.source)
        elif cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    install = _INSTALL.format(url=source.url, commit=source.commit)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(install, id="install"))
    return notebook


def runs_on_colab(name: str) -> bool:
    """Whether the page `name` is a notebook with code."""
    return name.startswith("nbs/") and bool(pages.sources(pages.read(name), "code"))


def _write_copy(
    app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    source = repository()
    if source is None or not runs_on_colab(name):
        return

    def anchor(page: str, slug: str) -> str:
        slugs = app.env.metadata.get(page, {}).get("myst_slugs", {})
        return str(slugs[slug][1]) if slug in slugs else slug

    path = f"colab/{name.removeprefix('nbs/')}.ipynb"
    Path(app.outdir, path).parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(colab_copy(name, source, anchor), Path(app.outdir, path))
    if source.github:
        button = {
            "type": "link",
            "url": source.colab_root + path,
            "text": "Run on Colab",
            "tooltip": "Open this page as a notebook",
            "icon": "fas fa-play",
            "label": "colab-button",
        }
        context["header_buttons"].insert(0, button)


def setup(app: Sphinx) -> dict[str, bool]:
    repository()  # Refuse a bad address before the notebooks run.
    # The theme makes its list of buttons at priority 501.
    app.connect("html-page-context", _write_copy, priority=600)
    return {"parallel_read_safe": True}
