"""TabularRegressor's distributions and prediction intervals: UCI splits, growing noise, time."""

import argparse
import gzip
import json
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import TimeSeriesSplit

from benchmarks.timing import print_table
from nnstat import TabularRegressor

TABLES = ("concrete", "energy", "kin8nm", "naval", "power", "protein", "wine-red", "yacht")


def inside(model: TabularRegressor, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    lower, upper = model.predict_interval(X, 0.9).T
    return (lower <= y) & (y <= upper)


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    values = pl.read_csv(path, infer_schema_length=None).to_numpy().astype(float)
    return values[:, :-1], values[:, -1]


def scores(model: TabularRegressor, X: np.ndarray, y: np.ndarray, rounded: bool) -> list[float]:
    """NLL, RMSE, CRPS and coverage. A `rounded` target is scored by the mass that rounds to it."""
    distribution = model.predict_distribution(X)
    if rounded:
        logs = np.log(distribution.cdf(y + 0.5) - distribution.cdf(y - 0.5))
    else:
        logs = distribution.logpdf(y)
    rmse = np.sqrt(np.mean((model.predict(X) - y) ** 2))
    return [-logs.mean(), rmse, distribution.crps(y).mean(), inside(model, X, y).mean()]


def published_splits(data: Path, name: str, most: int) -> list[object]:
    X, y = read(data / "uci" / f"{name}.csv.gz")
    tests = json.loads(gzip.decompress((data / "uci" / f"{name}.splits.json.gz").read_bytes()))
    results, began = [], time.perf_counter()
    for seed, test in enumerate(tests[:most]):
        train = np.setdiff1d(np.arange(len(y)), test)
        model = TabularRegressor(random_state=seed).fit(X[train], y[train])
        results.append(scores(model, X[test], y[test], rounded=name == "wine-red"))
    nll, rmse, crps, coverage = np.mean(results, axis=0)
    error = np.std(results, axis=0, ddof=1)[0] / np.sqrt(len(results))
    seconds = (time.perf_counter() - began) / len(results)
    row = [f"{nll:.3f} ± {error:.3f}", f"{rmse:.3g}", f"{crps:.3g}", f"{coverage:.1%}"]
    return [name, len(results), *row, f"{seconds:.1f}"]


def growing_noise() -> None:
    generator, shares = np.random.default_rng(0), []
    for seed in range(5):
        x = generator.uniform(size=11_000)
        y = np.sin(6 * x) + (0.1 + 0.4 * x) * generator.normal(size=len(x))
        model = TabularRegressor(random_state=seed).fit(x[:1000, None], y[:1000])
        thirds = (3 * x[1000:]).astype(int)
        shares.append(
            np.bincount(thirds, inside(model, x[1000:, None], y[1000:])) / np.bincount(thirds)
        )
    print("Noise growing fivefold, coverage in each third:", np.mean(shares, axis=0).round(3))


def split_in_time(data: Path) -> None:
    X, y = read(data / "tabular" / "bike_sharing.csv.gz")
    cut = len(y) * 4 // 5
    for name, cv in (("random", 5), ("time-ordered", TimeSeriesSplit(5))):
        model = TabularRegressor(cv=cv, random_state=0).fit(X[:cut], y[:cut])
        _, rmse, _, coverage = scores(model, X[cut:], y[cut:], rounded=False)
        expected = np.sqrt(np.nanmean((model.oof_prediction_ - y[:cut]) ** 2))
        print(
            f"bike_sharing, last fifth, {name} folds: coverage {coverage:.1%}, RMSE {rmse:.1f} "
            f"(out of fold {expected:.1f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=[*TABLES, "noise", "time"])
    parser.add_argument("--splits", type=int, default=20, help="the most splits of each table")
    options = parser.parse_args()
    parts = options.parts or [*TABLES, "noise", "time"]
    if rows := [published_splits(options.data, t, options.splits) for t in parts if t in TABLES]:
        print_table(["table", "splits", "NLL", "RMSE", "CRPS", "90% covers", "seconds"], rows)
    if "noise" in parts:
        growing_noise()
    if "time" in parts:
        split_in_time(options.data)


if __name__ == "__main__":
    main()
