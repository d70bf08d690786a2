"""A real scheduler and two workers on loopback, each in a folder of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ssl_book.common.errors import BadInput
from ssl_book.common.grid import run_grid
from ssl_book.experiments.sweep import sweep

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

SPEC = {
    "seeds": 2,
    "setting": {"m": 5, "n_test": 200, "probe_steps": 20, "steps": 20},
    "grid": {"d": [300, 1e12], "n_unlabeled": [20, 200]},
}
# Without this, each node's HTTP routes would listen on every interface.
LOOPBACK = [
    "--host",
    "127.0.0.1",
    "--no-dashboard",
    "--dashboard-address",
    "127.0.0.1:0",
]


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the processes by the name of their folder."""
    nodes = {}

    def start(name, *arguments):
        (folder := tmp_path / name).mkdir()
        nodes[name] = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
            cwd=folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)},
        )

    try:
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", "at.json")
        file = tmp_path / "scheduler/at.json"
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for name in ("first", "second"):
            start(name, "worker", address, "--nthreads", "1", "--no-nanny")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
        yield address, nodes
    finally:
        for node in nodes.values():
            node.kill()
            node.wait()


def held_sweep(address, out):
    """Twelve runs. A worker's third waits, until a file in its own folder frees it."""

    def run(setting, seed):
        import os
        import time

        with open("begun", "a") as file:
            file.write(".")
        while os.path.getsize("begun") > 2 and not os.path.exists("go"):
            time.sleep(0.02)
        return {"square": seed**2, "pid": os.getpid()}

    return run_grid(run, [{}], range(12), out, name="held", scheduler=address)


def wait_until_held(tmp_path):
    files = [tmp_path / name / "begun" for name in ("first", "second")]
    wait_for(lambda: all(f.exists() and f.stat().st_size == 3 for f in files))


@pytest.mark.slow
def test_a_worker_killed_midway_loses_nothing(cluster, tmp_path):
    address, nodes = cluster
    with ThreadPoolExecutor() as thread:
        pending = thread.submit(held_sweep, address, tmp_path / "out")
        try:
            wait_until_held(tmp_path)
            nodes["first"].kill()
        finally:
            (tmp_path / "second/go").touch()
        done = pending.result(180)
    assert done.counts == {"total": 12, "computed": 12, "reused": 0, "failed": 0}
    assert done.table.square.tolist() == [seed**2 for seed in range(12)]
    assert (done.table.pid == nodes["second"].pid).sum() >= 10


@pytest.mark.slow
def test_a_lost_scheduler_is_explained(cluster, tmp_path):
    address, nodes = cluster
    with ThreadPoolExecutor() as thread:
        with dask.config.set({"distributed.comm.timeouts.connect": "5s"}):
            pending = thread.submit(held_sweep, address, tmp_path / "out")
            wait_until_held(tmp_path)
        nodes["scheduler"].kill()
        with pytest.raises(BadInput, match="finished runs are kept"):
            pending.result(180)


@pytest.mark.slow
def test_every_back_end_writes_the_same_file(cluster, tmp_path):
    ways = {"one": {"jobs": 1}, "two": {"jobs": 2}, "dask": {"scheduler": cluster[0]}}
    for name, way in ways.items():
        counts = sweep(SPEC, tmp_path / name, device="cpu", **way).counts
        assert counts == {"total": 8, "computed": 8, "reused": 0, "failed": 0}
    assert len({(tmp_path / name / "results.csv").read_bytes() for name in ways}) == 1
    assert len(list(tmp_path.rglob("runs.sqlite"))) == 3  # the workers stored nothing


def test_an_address_where_nothing_listens(tmp_path):
    quick = {"distributed.comm.timeouts.connect": "0.2s"}
    with socket.socket() as held, dask.config.set(quick):
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(BadInput, match="cannot be reached"):
            sweep(SPEC, tmp_path, scheduler=address)


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(BadInput, match="pip install 'dask"):
        sweep(SPEC, tmp_path, scheduler="unused")
