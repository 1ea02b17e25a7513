"""The ensemble's speed: two cores, time limits, quantiles and many levels; and pure noise."""

import argparse
import functools
import time

import numpy as np
import polars as pl
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from benchmarks.timing import interleaved, machine, print_table
from benchmarks.training import make_data
from benchmarks.training_peers import Case
from nnstat import TabularRegressor

_NOISY_TABLES = 15


def two_cores(X: np.ndarray, y: np.ndarray) -> None:
    """Beside BLAS on the same threads, which shows what this machine's second core can give."""
    matrix = np.ones((4000, 4000), np.float32)

    def fit(threads: int) -> float:
        wall, cpu = time.perf_counter(), time.process_time()
        TabularRegressor(n_jobs=threads, random_state=0).fit(X[:10_000], y[:10_000])
        return (time.process_time() - cpu) / (time.perf_counter() - wall)

    def sgemm(threads: int) -> None:
        with threadpool_limits(threads):
            matrix @ matrix

    runs = {f"{f.__name__} {n}": functools.partial(f, n) for f in (fit, sgemm) for n in (1, 2)}
    (one, _), (two, busy), (blas_one, _), (blas_two, _) = interleaved(runs, 3).values()
    print(
        f"10,000 rows: {one:.1f} s on one core and {two:.1f} s on two, {one / two:.2f} times as "
        f"fast, with {busy:.2f} cores busy. sgemm gains {blas_one / blas_two:.2f}."
    )


def time_limits(X: np.ndarray, y: np.ndarray) -> None:
    rows = []
    for n_rows, limit in ((20_000, 1), (100_000, 5), (1_000_000, 15)):
        began = time.perf_counter()
        hurried = TabularRegressor(time_limit=limit, random_state=0).fit(X[:n_rows], y[:n_rows])
        seconds, r2 = time.perf_counter() - began, hurried.score(X[-5000:], y[-5000:])
        rows.append([f"{n_rows:,}", limit, f"{seconds:.1f}", hurried.stopped_by_time_, f"{r2:.3f}"])
    print_table(["rows", "time_limit", "seconds", "stopped", "R²"], rows)


def quantiles(X: np.ndarray, y: np.ndarray) -> None:
    model = TabularRegressor(random_state=0).fit(X[:10_000], y[:10_000])
    distribution = model.predict_distribution(X)
    distribution[:9].ppf(0.1)
    seconds, found = interleaved({"ppf": lambda: distribution.ppf(0.05)}, 1)["ppf"]
    print(f"One quantile for {len(X):,} rows: {seconds:.1f} s; {np.mean(y < found):.3f} below.")


def levels(X: np.ndarray, y: np.ndarray) -> None:
    """Eight numbers and a category that matters, in 200,000 rows."""
    runs, random, numbers = {}, np.random.default_rng(0), pl.DataFrame(X[:200_000, :8])
    for count in (10, 60_000):
        codes = random.integers(count, size=len(numbers))
        table = numbers.with_columns(level=np.char.mod("l%d", codes))
        target = y[: len(codes)] + random.normal(0, y.std() / 2, count)[codes]
        runs[count] = functools.partial(TabularRegressor(random_state=0).fit, table, target)
        TabularRegressor(effort="fast", random_state=0).fit(table, target)  # compiles
    (few, _), (many, _) = interleaved(runs, 1).values()
    print(f"10 levels: {few:.1f} s. 60,000 levels: {many:.1f} s, {many / few:.2f} times as long.")


def noise(*_: np.ndarray) -> None:
    """Held-out R², which should not be positive, and the coverage of 90% intervals on new rows."""
    for name, width, size in (("300 columns", 300, 1), ("groups of 10 rows", 16, 10)):
        found, groups = [], np.arange(3300) // size
        for seed in range(_NOISY_TABLES):
            own, shared = np.random.default_rng(seed).normal(size=(2, len(groups), 1 + width))
            table = shared[groups] + 0.3 * own
            rows, y, new, new_y = table[:300, 1:], table[:300, 0], table[300:, 1:], table[300:, 0]
            model = TabularRegressor(random_state=seed)
            model.fit(rows, y, groups=groups[:300] if size > 1 else None)
            lower, upper = model.predict_interval(new).T
            covered = (lower <= new_y) & (new_y <= upper)
            found.append((r2_score(y, model.oof_prediction_), covered.mean()))
        (score, share), errors = np.mean(found, 0), np.std(found, 0) / len(found) ** 0.5
        print(f"Noise, {name}: R² {score:.3f} ± {errors[0]:.3f}; {share:.1%} ± {errors[1]:.1%}.")


def main() -> None:
    parts = {part.__name__: part for part in (two_cores, time_limits, quantiles, levels, noise)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    options = parser.parse_args()
    X, y = make_data(Case((16, 1), 0, 0), 1_000_000)
    TabularRegressor(random_state=0).fit(X[:300], y[:300])  # compiles
    print(machine())
    for name in options.parts:
        parts[name](X, y)


if __name__ == "__main__":
    main()
