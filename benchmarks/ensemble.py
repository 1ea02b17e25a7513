"""The ensemble's speed: two cores against one, the efforts, time limits, and quantiles."""

import functools
import time

import numpy as np

from benchmarks.timing import interleaved, machine, print_table
from benchmarks.training import make_data
from benchmarks.training_peers import Case
from nnstat import TabularRegressor


def main() -> None:
    X, y = make_data(Case((16, 1), 0, 0), 1_000_000)
    small = TabularRegressor(random_state=0).fit(X[:300], y[:300])
    small.predict_distribution(X[:9]).ppf(0.1)
    print(machine())

    settings = {"one core": {"n_jobs": 1}, "two cores": {"n_jobs": 2}}
    fits = {
        name: functools.partial(TabularRegressor(random_state=0, **s).fit, X[:10_000], y[:10_000])
        for name, s in settings.items()
    }
    (one, _), (two, model) = interleaved(fits, 3).values()
    print(
        f"10,000 rows: {one:.1f} s on one core, {two:.1f} s on two: {one / two:.2f} times as fast."
    )

    rows = []
    for n_rows, limit in ((20_000, 1), (100_000, 5), (1_000_000, 15)):
        began = time.perf_counter()
        hurried = TabularRegressor(time_limit=limit, random_state=0).fit(X[:n_rows], y[:n_rows])
        seconds, r2 = time.perf_counter() - began, hurried.score(X[-5000:], y[-5000:])
        rows.append([f"{n_rows:,}", limit, f"{seconds:.1f}", hurried.stopped_by_time_, f"{r2:.3f}"])
    print_table(["rows", "time_limit", "seconds", "stopped", "R²"], rows)

    distribution = model.predict_distribution(X)
    seconds, quantiles = interleaved({"ppf": lambda: distribution.ppf(0.05)}, 1)["ppf"]
    print(
        f"One quantile for {len(quantiles):,} rows: {seconds:.1f} s; {np.mean(y < quantiles):.3f} "
        "below."
    )


if __name__ == "__main__":
    main()
