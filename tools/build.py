"""Build the site with Jupyter Book, with warnings as errors."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from tools.pages import BUILD, ROOT


def _options_for(names: Sequence[str], folder: Path) -> list[str]:
    """Write a table of contents and settings for a book of these pages alone."""
    toc: dict[str, object] = {"format": "jb-book", "root": names[0]}
    if names[1:]:
        toc["chapters"] = [{"file": name} for name in names[1:]]
    config = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))
    config["sphinx"]["local_extensions"] = {"tools.site": str(ROOT)}
    config["sphinx"]["config"]["include_patterns"] = [f"{name}.*" for name in names]
    config["sphinx"]["config"]["suppress_warnings"].append("myst.xref_missing")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "toc.yml").write_text(yaml.safe_dump(toc))
    (folder / "config.yml").write_text(yaml.safe_dump(config))
    return [f"--toc={folder / 'toc.yml'}", f"--config={folder / 'config.yml'}"]


def build(folder: Path = ROOT, names: Sequence[str] = ()) -> Path:
    """Build the book, or only the pages `names`, below `folder`; return the site."""
    site = folder / BUILD.name / "html"
    # Starting afresh drops the pages that no longer exist.
    for old in (site, site.with_name(".doctrees")):
        shutil.rmtree(old, ignore_errors=True)
    command = [str(Path(sys.executable).with_name("jupyter-book")), "build", str(ROOT)]
    command += [f"--path-output={folder}", "--warningiserror", "--keep-going", "-q"]
    command += _options_for(names, folder) if names else []
    if subprocess.run(command).returncode:
        raise SystemExit("The book did not build; the reason is above")
    return site


if __name__ == "__main__":
    build()
