"""The defaults where data are few: the ensemble against linear models, and one network alone."""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks import suite_tables as tables
from benchmarks.suite import ensemble
from benchmarks.timing import print_table
from nnstat import MLPClassifier, MLPRegressor

Reader = Callable[[str], pd.DataFrame]


def against_linear(read: Reader, seeds: range) -> None:
    """Each is scored on a quarter of its table, however few rows it trains on."""
    cases = {
        "pima": (pd.concat([read("small/pima_train"), read("small/pima_test")]), True, None),
        "penguins": (read("small/penguins"), False, None),
        "german_credit": (read("tabular/german_credit"), True, None),
        "credit_data, 200 rows": (read("tabular/credit_data"), True, 200),
        "churn, 200 rows": (read("tabular/churn"), True, 200),
    }
    rows = []
    for name, (table, classifies, size) in cases.items():
        errors = []
        for seed in seeds:
            data = tables.split(table, classifies, seed, 8000)
            data = data._replace(X=data.X.iloc[:size], y=data.y.iloc[:size])
            errors.append([data.error(*fit(data, 2)) for fit in (ensemble, tables.linear)])
        ours, linear = np.mean(errors, axis=0)
        rows.append([name, f"{ours:.4g}", f"{linear:.4g}", f"{ours / linear:.3f}"])
    print_table(["table", "nnstat", "linear", "ratio"], rows)


def one_network(read: Reader, seeds: range) -> None:
    def pima(seed: int) -> float:
        model, test = MLPClassifier(random_state=seed), read("small/pima_test")
        return log_loss(
            test["type"], model.fit(read("small/pima_train"), "type").predict_proba(test)
        )

    def mixture(seed: int) -> float:
        model, grid = MLPClassifier(random_state=seed), read("small/esl_mixture_grid")
        says_one = model.fit(read("small/esl_mixture"), "y").predict(grid) == 1
        return grid["marginal"] @ np.where(says_one, 1 - grid["prob"], grid["prob"])

    def motorcycle(seed: int) -> float:
        table, folds = read("small/mcycle"), KFold(10, shuffle=True, random_state=seed)
        X, y = table.iloc[:, :1], table["accel"]
        return np.sqrt(
            np.mean((cross_val_predict(MLPRegressor(random_state=seed), X, y, cv=folds) - y) ** 2)
        )

    def digits(seed: int) -> float:
        model, test = MLPClassifier(random_state=seed), read("small/zip_test")
        return 1 - model.fit(read("small/zip_train"), "digit").score(test, test["digit"])

    cases = {
        "pima, log-loss": pima,
        "esl_mixture, error": mixture,
        "mcycle, ten-fold RMSE": motorcycle,
        "zip, error": digits,
    }
    rows = []
    for name, case in cases.items():
        began = time.perf_counter()
        values = [case(seed) for seed in seeds]
        seconds = (time.perf_counter() - began) / len(seeds)
        rows.append([name, f"{np.mean(values):.3g}", f"{max(values):.3g}", f"{seconds:.1f}"])
    print_table(["table", "mean", "worst", "seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument(
        "--parts", nargs="+", choices=["linear", "network"], default=["linear", "network"]
    )
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(options.data / f"{name}.csv.gz")

    if "linear" in options.parts:
        against_linear(read, range(options.first_seed, options.first_seed + 10))
    if "network" in options.parts:
        one_network(read, range(options.first_seed, options.first_seed + 5))


if __name__ == "__main__":
    main()
