"""Time and peak memory of a dense run, with n and d each ten times apart."""

import os
import resource
import time
from multiprocessing import get_context

import numpy as np

from ssl_book import Setting, simulate
from ssl_book.experiments.table1 import table1


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def usage() -> np.ndarray:
    return np.array([time.perf_counter(), os.times().user, peak_gb()])


def run(d: int, n: int) -> list[float]:
    """Seconds, processor seconds outside the kernel, and memory beyond a tiny run's."""
    options = {"steps": 10, "n_test": 100, "labeler": "flip"}
    for size in ({"d": 200, "n_unlabeled": 200}, {"d": d, "n_unlabeled": n}):
        before = usage()
        setting = Setting.appendix_b(**size, **options)
        simulate(setting, engine="dense", precision="float32", device="cpu")
    return list(usage() - before)


def whole_table(precision: str) -> tuple[float, float]:
    start = time.perf_counter()
    table1(2, precision=precision, device="cpu")
    return (time.perf_counter() - start) / 2, peak_gb()


if __name__ == "__main__":
    # A process remembers its peak, so each measurement gets a new one.
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        sizes = [(20_000, 20_000), (2_000, 20_000), (20_000, 2_000)]
        rounds = [[pool.apply(run, size) for size in sizes] for _ in range(3)]
        full, *smaller = np.median(rounds, axis=0)
        for name, (wall, user, gb) in zip("dn", full / smaller, strict=True):
            print(f"10 × {name}: time {wall:.1f}×, user {user:.1f}×, memory {gb:.1f}×")
        for precision in ("float32", "bfloat16"):
            seconds, gb = pool.apply(whole_table, (precision,))
            print(f"table1 in {precision}: {seconds:.0f} s a seed, peak {gb:.2f} GB")
