"""Time `read_table` beside polars alone: python benchmarks/reading.py [ROWS ...]"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from nnstat import read_table


def tables(rows: int) -> dict[str, pl.DataFrame]:
    random = np.random.default_rng(0)
    floats = {f"x{i}": random.normal(size=rows).round(5) for i in range(10)}
    integers = {f"n{i}": random.integers(0, 5000, rows) for i in range(10)}
    words = ["north", "south", "east", "west", "far west"]
    labels = {f"c{i}": pl.Series(words)[random.integers(0, 5, rows)] for i in range(10)}
    mixed = [*list(floats.items())[:4], *list(integers.items())[:3], *list(labels.items())[:3]]
    columns = {"floats": floats, "integers": integers, "labels": labels, "mixed": dict(mixed)}
    return {name: pl.DataFrame(content) for name, content in columns.items()}


def timed(read: Callable[[Path], pl.DataFrame], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main() -> None:
    print("| rows | ten columns of | polars (s) | read_table (s) | ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows in map(int, sys.argv[1:] or (100_000, 1_000_000)):
            examples = tables(rows)
            for name, table in examples.items():
                table.write_csv(path)
                turns = [(timed(pl.read_csv, path), timed(read_table, path)) for _ in range(7)]
                alone, ours = map(min, zip(*turns, strict=True))
                print(f"| {rows:,} | {name} | {alone:.3f} | {ours:.3f} | {ours / alone:.2f} |")
            awkward = examples["mixed"].write_csv(separator=";", decimal_comma=True)
            path.write_text(f"A title\n\n{awkward}\nSource: a simulation\n")
            ours = timed(read_table, path)
            print(f"| {rows:,} | mixed, with a title and decimal commas | | {ours:.3f} | |")


if __name__ == "__main__":
    main()
