"""Time and peak memory of a dense run, with n and d each ten times apart."""

import resource
import time
from multiprocessing import get_context

from ssl_book import Setting, simulate
from ssl_book.experiments.table1 import table1


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def run(d: int, n: int) -> tuple[float, float]:
    """Seconds, and memory beyond that of a tiny run, which loads all the code."""
    options = {"steps": 10, "n_test": 100, "labeler": "flip"}
    for size in ({"d": 200, "n_unlabeled": 200}, {"d": d, "n_unlabeled": n}):
        before, start = peak_gb(), time.perf_counter()
        setting = Setting.appendix_b(**size, **options)
        simulate(setting, engine="dense", precision="float32", device="cpu")
    return time.perf_counter() - start, peak_gb() - before


def whole_table(precision: str) -> tuple[float, float]:
    start = time.perf_counter()
    table1(2, precision=precision, device="cpu")
    return (time.perf_counter() - start) / 2, peak_gb()


if __name__ == "__main__":
    # A process remembers its peak, so each measurement gets a new one.
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        full = pool.apply(run, (20_000, 20_000))
        for name, size in {"d": (2_000, 20_000), "n": (20_000, 2_000)}.items():
            seconds, gb = pool.apply(run, size)
            slower, larger = full[0] / seconds, full[1] / gb
            print(f"10 × {name}: {slower:.1f} × time, {larger:.1f} × memory")
        for precision in ("float32", "bfloat16"):
            seconds, gb = pool.apply(whole_table, (precision,))
            print(f"table1 in {precision}: {seconds:.0f} s a seed, peak {gb:.2f} GB")
