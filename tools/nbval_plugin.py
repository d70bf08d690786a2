"""Fit nbval to the book: run solutions too, stop at a failure, keep the outputs."""

import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path

import nbformat
import pytest
from nbval.plugin import IPyNbCell, IPyNbFile

from tools import outputs, pages

_CELLS = pytest.StashKey[list[IPyNbCell]]()
_PASSED = pytest.StashKey[int]()
_FAILED = pytest.StashKey[bool]()


def pytest_configure(config: pytest.Config) -> None:
    """Run notebooks in this environment, whichever kernels the user has installed."""
    if config.option.nbval_lax or config.option.nbval:
        config.option.nbval_current_env = not config.option.nbval_kernel_name
        os.environ["PATH"] = (
            f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        )
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        outputs.fingerprint()


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """Add a notebook's folded solutions after its last cell."""
    report = yield
    if isinstance(collector, IPyNbFile) and report.passed:
        for number, code in enumerate(pages.solutions(collector.nb), start=1):
            solution = IPyNbCell.from_parent(
                collector,
                name=f"Solution {number}",
                cell_num=len(report.result),
                cell=nbformat.v4.new_code_cell(code),
                options=defaultdict(bool),
            )
            report.result.append(solution)
        collector.stash[_CELLS] = list(report.result)
        for cell in collector.stash[_CELLS]:
            # nbdev-clean leaves cells without this key.
            cell.cell.setdefault("outputs", [])
            # nbval's five seconds are too few for a large figure on a busy machine.
            cell.output_timeout = 60
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Run a cell, and keep the notebook's outputs once all its cells have passed."""
    if not isinstance(item, IPyNbCell) or not item.path.is_relative_to(pages.ROOT):
        return (yield)
    file = item.parent
    name = item.path.relative_to(pages.ROOT).with_suffix("").as_posix()
    cells = file.stash[_CELLS]
    if item is cells[0]:
        outputs.forget(name)
        # As on Colab, a page starts in an empty folder.
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        file.addfinalizer(folder.cleanup)
        file.kernel.execute_cell_input(f"__import__('os').chdir({folder.name!r})")

    file.stash[_FAILED] = True
    yield
    file.stash[_FAILED] = False
    file.stash[_PASSED] = file.stash.get(_PASSED, 0) + 1

    if file.stash[_PASSED] == len(cells):
        shown = cells[: len(pages.sources(file.nb, "code"))]
        outputs.save(name, file.nb, [cell.test_outputs for cell in shown])


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Skip the cells after a failed one: their errors would only bury its own."""
    if isinstance(item, IPyNbCell) and item.parent.stash.get(_FAILED, False):
        pytest.skip("an earlier cell failed")
