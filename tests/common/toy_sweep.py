"""A cheap sweep as a command, for tests that interrupt it from outside.

Usage: toy_sweep.py OUT SIZE JOBS [GATE]. Runs from number 6 on wait until the file
GATE exists, and say so by making GATE.<process id>.
"""

import json
import os
import sys
import time
from pathlib import Path

from ssl_book.common.errors import BadInput
from ssl_book.common.grid import run_grid


def main(out, size, jobs, gate=None):
    def square(setting, seed):
        if gate and setting["x"] >= 6:
            Path(f"{gate}.{os.getpid()}").touch()
            while not Path(gate).exists():
                time.sleep(0.02)
        return {"square": setting["x"] ** 2, "padding": "." * 1000}

    settings = [{"x": x} for x in range(int(size))]
    try:
        done = run_grid(square, settings, [0], out, name="square", jobs=int(jobs))
    except BadInput as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    print(json.dumps(done.counts))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
