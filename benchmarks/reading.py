"""Time `read_table` beside polars alone, its growth with the file, and a fit."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat
import xlsxwriter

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
        for name, table in tables(rows).items():
            compare(name, table, path)
    for name, table in wide_tables().items():
        compare(name, table, path)


def _lines(head: str, rows: list[str], path: Path) -> None:
    path.write_text("\n".join([head, *rows, ""]).lstrip())


def _texts(table: pl.DataFrame) -> list[str]:
    return table.write_csv(include_header=False).splitlines()


def _loose(table: pl.DataFrame, path: Path) -> None:
    """Cells with line breaks, and one quote in the middle of a cell."""
    rows = [f'{row},"a\nb"' for row in _texts(table[:, 1:])]
    rows[3] = rows[3].replace('"a\nb"', '12" pipe')
    _lines(",".join(table.columns), rows, path)


def _arff(table: pl.DataFrame, path: Path) -> None:
    head = ["@relation r", *(f"@attribute {name} numeric" for name in table.columns), "@data"]
    _lines("\n".join(head), _texts(table), path)


def _libsvm(table: pl.DataFrame, path: Path) -> None:
    pairs = (" ".join(f"{k}:{x}" for k, x in enumerate(row[1:], 1)) for row in table.iter_rows())
    _lines("", [f"1 {row}" for row in pairs], path)


def _sheet(table: pl.DataFrame, path: Path) -> None:
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([table.columns, *table.iter_rows()]):
            sheet.write_row(at, 0, row)


ROUTES = {
    "clean CSV": pl.DataFrame.write_csv,
    "title, semicolons, decimal commas": lambda table, path: _lines(
        "A title\n", [table.write_csv(separator=";", decimal_comma=True)], path
    ),
    "spaces": lambda table, path: table.write_csv(path, separator=" "),
    "a loose quote": _loose,
    "Parquet": pl.DataFrame.write_parquet,
    "Arrow": pl.DataFrame.write_ipc,
    "JSON Lines": pl.DataFrame.write_ndjson,
    "ARFF": _arff,
    "LIBSVM": _libsvm,
    "SPSS": pyreadstat.write_sav,
    "Stata": pyreadstat.write_dta,
    "SAS transport": pyreadstat.write_xport,
    "xlsx": _sheet,
}


def _measured(path: Path) -> tuple[tuple[int, int], float, float]:
    """The table's shape, the seconds, and the megabytes that reading adds to the peak."""
    read_table(b"a,b\n1,x\n")
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    shape, seconds = read_table(path).shape, time.perf_counter() - start
    rise = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return shape, seconds, rise / (2**20 if sys.platform == "darwin" else 2**10)


def time_growth(path: Path) -> None:
    """Each file is read by a process of its own. A sheet has room for 16,384 columns only."""
    shapes = [(20_000, 10), (200_000, 10), (20, 5_000), (20, 50_000)]
    print("\n| seconds, and MB | " + " | ".join(f"{n:,} × {p:,}" for n, p in shapes) + " |")
    print("|---" * (len(shapes) + 1) + "|")
    for name, write in ROUTES.items():
        cells = []
        for rows, columns in shapes:
            shape = rows, columns * 32 // 100 if name == "xlsx" and columns > rows else columns
            write(pl.DataFrame(np.random.default_rng(0).normal(size=shape).round(4)), path)
            with multiprocessing.get_context("forkserver").Pool(1) as pool:
                found, seconds, megabytes = pool.apply(_measured, (path,))
            if found != shape:
                raise SystemExit(f"{name}: {shape} was read as {found}.")
            cells.append(f"{seconds:.2f}, {megabytes:.0f}")
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--parts", nargs="+", default=["clean", "growth", "fit"])
    options = parser.parse_args()
    # Five epochs do not converge.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        if "clean" in options.parts:
            time_reading(options.rows, Path(folder, "table.csv"))
        if "growth" in options.parts:
            time_growth(Path(folder, "table.csv"))
        if "fit" in options.parts:
            time_fitting(options.rows)


if __name__ == "__main__":
    main()
