"""Whole commands, from process start to exit, with their defaults."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import machine, print_table

TARGETS = {"adult": "income", "ames_housing": "Sale_Price", "letter": "letter"}


def timed(folder: str, *arguments: object, **environment: str) -> list[str]:
    """The wall time, and the cores that were busy in the mean."""
    before, began = os.times(), time.perf_counter()
    command = [sys.executable, "-m", "nnstat", *map(str, arguments)]
    subprocess.run(
        command, cwd=folder, env=os.environ | environment, check=True, capture_output=True
    )
    wall, after = time.perf_counter() - began, os.times()
    return [f"{wall:.1f}", f"{(sum(after[2:4]) - sum(before[2:4])) / wall:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds tabular/adult.csv.gz")
    data = parser.parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as folder:
        cache = {"NUMBA_CACHE_DIR": folder}
        rows = [["`demo`, the first time", *timed(folder, "demo", **cache)]]
        rows.append(["`demo`", *timed(folder, "demo", **cache)])
        rows.append(["`--help`", *timed(folder, "--help")])
        for name, target in TARGETS.items():
            fit = ("fit", data / "tabular" / f"{name}.csv.gz", "--target", target)
            timed(folder, *fit, "--time-limit", 0.1, **cache)  # compiles this table's head
            rows.append([f"`fit` on {name}", *timed(folder, *fit, **cache)])
        lines = ("predict", "adult.nnstat", data / "tabular" / "adult.csv.gz")
        rows.append(["`predict` on adult", *timed(folder, *lines, **cache)])
    print(machine())
    print_table(["command", "seconds", "cores busy"], rows)


if __name__ == "__main__":
    main()
