"""Time `read_table` beside polars alone, and a fit: python benchmarks/reading.py [ROWS ...]"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from nnstat import MLPRegressor, TabularRegressor, read_table


def tables(rows: int) -> dict[str, pl.DataFrame]:
    random = np.random.default_rng(0)
    floats = {f"x{i}": random.normal(size=rows).round(5) for i in range(10)}
    integers = {f"n{i}": random.integers(0, 5000, rows) for i in range(10)}
    words = ["north", "south", "east", "west", "far west"]
    labels = {f"c{i}": pl.Series(words)[random.integers(0, 5, rows)] for i in range(10)}
    mixed = [*list(floats.items())[:4], *list(integers.items())[:3], *list(labels.items())[:3]]
    columns = {"floats": floats, "integers": integers, "labels": labels, "mixed": dict(mixed)}
    return {name: pl.DataFrame(content) for name, content in columns.items()}


def wide_tables() -> dict[str, pl.DataFrame]:
    random = np.random.default_rng(0)
    words = random.choice(["north", "south", "east"], (300, 500))
    floats = random.normal(size=(200, 2000)).round(5)
    return {"floats": pl.DataFrame(floats), "labels": pl.DataFrame(words)}


def timed(work: Callable[..., object], *given: object) -> float:
    start = time.perf_counter()
    work(*given)
    return time.perf_counter() - start


def compare(name: str, table: pl.DataFrame, path: Path) -> None:
    table.write_csv(path)
    turns = [(timed(pl.read_csv, path), timed(read_table, path)) for _ in range(7)]
    alone, ours = map(min, zip(*turns, strict=True))
    shape = f"{table.height:,} × {table.width:,}"
    print(f"| {shape} | {name} | {alone:.3f} | {ours:.3f} | {ours / alone:.2f} |")


def time_reading(counts: list[int], path: Path) -> None:
    print("| shape | columns of | polars (s) | read_table (s) | ratio |\n|---|---|---|---|---|")
    for rows in counts:
        examples = tables(rows)
        for name, table in examples.items():
            compare(name, table, path)
        awkward = examples["mixed"].write_csv(separator=";", decimal_comma=True)
        path.write_text(f"A title\n\n{awkward}\nSource: a simulation\n")
        ours = timed(read_table, path)
        print(f"| {rows:,} × 10 | mixed, with a title and decimal commas | | {ours:.3f} | |")
    for name, table in wide_tables().items():
        compare(name, table, path)


def time_fitting(counts: list[int]) -> None:
    models = {
        "64 units, 5 epochs": MLPRegressor(64, solver="adam", alpha=1, max_iter=5, random_state=0),
        'effort="fast"': TabularRegressor(effort="fast", random_state=0),
    }
    print("\n| model | " + " | ".join(f"{rows:,} rows (s)" for rows in counts) + " |")
    print("|---" * (len(counts) + 1) + "|")
    target = pl.col("x0").sin() * pl.col("x1") + (pl.col("c0") == "north") + pl.col("x2") / 2
    warm_up, *examples = (tables(n)["mixed"].with_columns(y=target) for n in (3000, *counts))
    for name, model in models.items():
        model.fit(warm_up.drop("x2"), "y")
        seconds = [timed(model.fit, table.drop("x2"), "y") for table in examples]
        print(f"| {name} | " + " | ".join(f"{each:.2f}" for each in seconds) + " |")


def main() -> None:
    counts = [int(rows) for rows in sys.argv[1:] or (100_000, 1_000_000)]
    with tempfile.TemporaryDirectory() as folder:
        time_reading(counts, Path(folder, "table.csv"))
    with warnings.catch_warnings(action="ignore"):  # Five epochs do not converge.
        time_fitting(counts)


if __name__ == "__main__":
    main()
