"""R² of the default regressor on tables with free text, with and without `text_features`."""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

import nnstat
from benchmarks.timing import machine, print_table

TEXT = {
    "wine_dot_com_prices": ["Names", "rater", "Grapes", "Region"],
    "wine_vivino_price": ["Name", "Region", "Winery"],
    "wine_pl": ["name", "region", "appellation", "vineyard", "grapes"],
    "employee_salaries": ["division", "employee_position_title"],
}


def splits_of(name: str, n_rows: int, draws: int) -> list[Any]:
    """Training and test rows, in the manner of each table's published figure."""
    if name == "employee_salaries":
        return list(KFold(5, shuffle=True, random_state=0).split(np.arange(n_rows)))
    orders = (np.random.default_rng(draw).permutation(n_rows) for draw in range(draws))
    return [np.split(order, [1024]) for order in orders]


def measure(model: nnstat.TabularRegressor, table: pl.DataFrame, splits: list[Any]) -> list[str]:
    """R² in the mean and for each split, the coverage of 90% intervals, and a fit's seconds."""
    target, results = table.columns[-1], []
    for training, testing in splits:
        began = time.perf_counter()
        model.fit(table[training], target)
        seconds, rest = time.perf_counter() - began, table[testing]
        (lower, upper), y = model.predict_interval(rest, 0.9).T, rest[target].to_numpy()
        results.append([model.score(rest, target), np.mean((lower <= y) & (y <= upper)), seconds])
    (r2, coverage, seconds), each = np.mean(results, axis=0), (f"{r[0]:.3f}" for r in results)
    return [f"{r2:.3f}", ", ".join(each), f"{coverage:.3f}", f"{seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds the folder stat")
    parser.add_argument("--tables", nargs="+", choices=list(TEXT), default=list(TEXT))
    parser.add_argument("--draws", type=int, default=3, help="samples of 1,024 wines to train on")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    model, rows = nnstat.TabularRegressor(n_jobs=options.threads, random_state=0), []
    model.fit(nnstat.datasets.load_penguins().drop_nulls(), "body_mass_g")  # compiles
    with threadpool_limits(options.threads):
        for name in options.tables:
            table = nnstat.read_table(options.data / "stat" / f"{name}.csv.gz")
            for text in (None, TEXT[name]):
                model.set_params(text_features=text)
                figures = measure(model, table, splits_of(name, table.height, options.draws))
                rows.append([name, "yes" if text else "no", *figures])
    print(machine())
    print_table(["table", "text", "R²", "by split", "90% coverage", "seconds a fit"], rows)


if __name__ == "__main__":
    main()
