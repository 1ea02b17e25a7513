"""Streaming against fitting in memory, and two workers against one.

python -m benchmarks.large {network,ensemble,growth,workers,tables} --folder SCRATCH [--data FOLDER]

Generated files, up to 5 GB, are kept in SCRATCH for the next run. Each fit has its own process, so
that its peak memory is its own. Seconds include reading the file, but not the imports.
"""

import argparse
import json
import multiprocessing
import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import nnstat
from benchmarks.timing import machine, print_table
from nnstat._progress import Listener, listening

LIMIT = "1GB"
PASSES = 2
MODELS = {
    "network": lambda **more: nnstat.MLPRegressor(
        (64, 64), solver="adam", alpha=0.01, max_iter=PASSES, random_state=0, **more
    ),
    "ensemble": lambda **more: nnstat.TabularRegressor(effort="fast", cv=2, random_state=0, **more),
}


def generated(rows: int, seed: int) -> pl.DataFrame:
    """Twenty float32 columns, of which eight matter. The noise has a standard deviation of 0.5."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((20, rows), dtype=np.float32)
    y = x[0] * x[1] + np.sin(2 * x[2]) + np.abs(x[3]) + np.tanh(x[4] + x[5] * x[6]) + 0.5 * x[7]
    y += 0.5 * random.standard_normal(rows, dtype=np.float32)
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(x)} | {"y": y})


def write(path: Path, rows: int, ordered: bool) -> None:
    table = generated(rows, 0)
    (table.sort("y") if ordered else table).write_parquet(path.with_suffix(".part"))
    path.with_suffix(".part").rename(path)


def apart(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(function, arguments)
    if isinstance(result, dict):
        print(*arguments, result, file=sys.stderr, flush=True)
    return result


def file_of(folder: Path, rows: int, ordered: bool = False) -> Path:
    path = folder / f"{rows}{'-sorted' * ordered}.parquet"
    if not path.exists():
        apart(write, path, rows, ordered)
    return path


class Clock(Listener):
    def __init__(self) -> None:
        self.training: list[float] = []

    def progress(self, task: str, done: float) -> None:
        if task == "Training" and done < 1:
            self.training.append(time.perf_counter())


def fit(kind: str, path: Path, streamed: bool) -> dict[str, float]:
    warnings.simplefilter("ignore")
    MODELS[kind]().fit(generated(40, 2), "y")  # loads the kernels
    began, model = time.perf_counter(), MODELS[kind](memory_limit=LIMIT)
    used = time.process_time()
    with listening(clock := Clock()):
        model.fit(pl.scan_parquet(path) if streamed else pl.read_parquet(path), "y")
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    test = generated(200_000, 1)
    return {
        "seconds": seconds,
        "processor": time.process_time() - used,
        "training": clock.training[-1] - clock.training[0],
        "peak": peak * 1024 / 1e6,
        "rmse": float(np.sqrt(np.mean((model.predict(test) - test["y"].to_numpy()) ** 2))),
    }


def compare(kind: str, folder: Path, rows: int) -> None:
    ways = {
        "in memory": (False, False),
        "streamed": (False, True),
        "streamed, sorted": (True, True),
    }
    found = {
        name: apart(fit, kind, file_of(folder, rows, ordered), streamed)
        for name, (ordered, streamed) in ways.items()
    }
    base = found["in memory"]
    print_table(
        [
            f"{kind}, {rows:,} rows",
            "peak MB",
            "whole fit",
            "speed",
            "passes alone",
            "speed",
            "RMSE",
        ],
        [
            [name, f"{own['peak']:,.0f}"]
            + [
                text
                for key in ("seconds", "training")
                for text in (f"{own[key]:.1f} s", f"{base[key] / own[key]:.0%}")
            ]
            + [f"{own['rmse']:.4f}"]
            for name, own in found.items()
        ],
    )


def growth(folder: Path, rows: int) -> None:
    lines = []
    for count in (rows // 10, rows // 4, rows // 2, rows):
        own = apart(fit, "network", file_of(folder, count), True)
        each = own["training"] / PASSES
        lines.append(
            [f"{count:,}", f"{each:.2f}", f"{each / count * 1e9:.0f}", f"{own['peak']:.0f}"]
        )
    print_table(["rows", "seconds a pass", "ns a row", "peak MB"], lines)


def workers(folder: Path, rows: int, effort: str) -> None:
    import distributed
    import joblib
    import psutil

    parts = folder / f"{rows}-parts"
    parts.mkdir(exist_ok=True)
    for number in range(8):
        generated(rows // 8, number).write_parquet(parts / f"{number}.parquet")
    tables, lines = {"in memory": generated(rows, 0), "folder": parts}, []
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    for count in (1, 2):
        with distributed.Client(n_workers=count, **settings):
            with joblib.parallel_config(backend="dask"):
                MODELS["ensemble"]().fit(generated(40, 2), "y")  # imports, and loads the kernels
            for name, table in tables.items():
                began, sent = time.perf_counter(), psutil.net_io_counters(True)["lo"].bytes_sent
                with joblib.parallel_config(backend="dask"), distributed.get_task_stream() as tasks:
                    nnstat.TabularRegressor(effort=effort, random_state=0).fit(table, "y")
                seconds = time.perf_counter() - began
                moved = psutil.net_io_counters(True)["lo"].bytes_sent - sent
                work = [task for task in tasks.data if task["key"].startswith("nnstat-work")]
                spans = [s["stop"] - s["start"] for t in work for s in t["startstops"][-1:]]
                figures = seconds, sum(spans), max(spans), moved / 1e6
                lines.append([name, count, len(work), *(f"{figure:.1f}" for figure in figures)])
    titles = ["table", "workers", "tasks", "seconds", "in all tasks", "longest task", "MB moved"]
    print_table(titles, sorted(lines, key=lambda line: line[:2]))


def command(*line: object) -> tuple[dict, float]:
    """The JSON that a command prints, and its peak memory."""
    run = subprocess.run(
        [sys.executable, "-m", "nnstat", *map(str, line), "--json"], capture_output=True, check=True
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    return json.loads(run.stdout), peak


def tables(folder: Path, data: Path) -> None:
    """A random fifth is the test table. The rest keep the file's order: by date, and by class."""
    lines, model = [], folder / "model.nnstat"
    for name, target, metric in (
        ("flights_large", "arr_delay", "rmse"),
        ("skin_large", "skin", "log_loss"),
    ):
        table = nnstat.read_table(data / "tabular" / f"{name}.csv.gz")
        held = np.random.default_rng(0).random(table.height) < 0.2
        table.filter(~held).write_csv(train := folder / "train.csv")
        table.filter(held).write_csv(test := folder / "test.csv")
        for way, flags in (("in memory", ()), ("streamed", ("--memory-limit", "400MB"))):
            line = "fit", train, "--target", target, "--effort", "fast", "--output", model
            fitted, peak = apart(command, *line, *flags)
            assert ("sample" in fitted["held_out"]["method"]) == bool(flags)
            scores = fitted, command("evaluate", model, test)[0]
            figures = [f"{each['metrics'][metric]:.4g}" for each in scores]
            print(name, way, peak, figures, file=sys.stderr, flush=True)
            lines.append([name, way, f"{peak:.0f}", metric, *figures])
    print_table(["table", "way", "peak MB", "metric", "printed by fit", "test"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*MODELS, "growth", "workers", "tables"])
    parser.add_argument("--folder", type=Path, required=True, help="for the generated files")
    parser.add_argument("--data", type=Path, help="holds tabular/flights_large.csv.gz")
    parser.add_argument("--rows", type=int, help="default: 20,000,000, or 120,000 for workers")
    parser.add_argument("--effort", default="balanced", help="of the ensemble, for workers")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    print(machine())
    if given.part in MODELS:
        compare(given.part, given.folder, given.rows or 20_000_000)
    elif given.part == "growth":
        growth(given.folder, given.rows or 20_000_000)
    elif given.part == "workers":
        workers(given.folder, given.rows or 120_000, given.effort)
    else:
        tables(given.folder, given.data)


if __name__ == "__main__":
    main()
