"""The default model on TabArena's tables, against the errors that TabArena publishes.

Settings may be chosen on the training rows of the `tune` half only, and `--tune` runs that half
alone. The `judge` half is for reporting.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.suite import MODELS, compile_kernels, read_log
from benchmarks.suite_tables import Fitted, Split
from benchmarks.timing import machine, print_table

REFERENCE = "CAT (default)"
"""CatBoost's defaults, bagged over 8 folds with early stopping: stronger than one plain fit."""


def published_split(folder: Path, name: str, facts: dict[str, Any]) -> Split:
    """The split behind the published errors: fold 0 of the first repeat is the test set."""
    table = pd.read_csv(
        folder / f"{name}.csv.gz",
        keep_default_na=False,
        na_values=[""],
        dtype=dict.fromkeys(facts["categorical"], str),
    )
    tested = pd.read_csv(folder / "folds" / f"{name}.csv.gz")["repeat0"] == 0
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    return Split(X[~tested], X[tested], y[~tested], y[tested], facts["task"] == "classification")


def error(data: Split, fitted: Fitted) -> float:
    """TabArena's measure: 1 - AUC for two classes, and otherwise log-loss or RMSE."""
    model, prepare = fitted
    if data.classifies and len(model.classes_) == 2:
        chances = model.predict_proba(prepare(data.X_test))[:, 1]
        return 1 - roc_auc_score(data.y_test == model.classes_[1], chances)
    return data.error(model, prepare)


def measure(tables: dict[str, Any], options: argparse.Namespace) -> None:
    """Append one line to the log for each fit that it lacks, so that a run can be resumed."""
    done = {tuple(entry[:2]) for entry in read_log(options.log)}
    compile_kernels()
    for name, facts in tables.items():
        data = published_split(options.data / "tabarena", name, facts)
        for model in options.models:
            if (name, model) not in done:
                began = time.perf_counter()
                fitted = MODELS[model](data, options.threads)
                seconds = time.perf_counter() - began
                with options.log.open("a") as log:
                    print(json.dumps([name, model, error(data, fitted), seconds]), file=log)


def report(tables: dict[str, Any], options: argparse.Namespace) -> None:
    log = pd.DataFrame(read_log(options.log), columns=["table", "model", "error", "seconds"])
    errors, seconds = (
        log.pivot(index="table", columns="model", values=v).loc[list(tables), options.models]
        for v in ("error", "seconds")
    )
    published = pd.Series({name: t["published_errors"][REFERENCE] for name, t in tables.items()})
    halves = pd.Series({name: facts["role"] for name, facts in tables.items()})
    ratios = errors.div(published, axis=0)

    def row(title: str, values: pd.Series, form: str = ".3f") -> list[str]:
        return [title, "", "", *(format(value, form) for value in values)]

    rows = [
        [name, halves[name], f"{published[name]:.4g}", *(f"{r:.3f}" for r in ratios.loc[name])]
        for name in sorted(tables, key=lambda name: (halves[name] != "tune", name.lower()))
    ]
    logs = np.log(ratios)
    rows += [row(f"**{half} half**", np.exp(part.mean())) for half, part in logs.groupby(halves)]
    rows += [
        row("**geometric mean**", np.exp(logs.mean())),
        row("median", ratios.median()),
        row("worst", ratios.max()),
        row(f"tables won, of {len(tables)}", (ratios < 1).sum(), "d"),
        row("seconds of fitting", seconds.sum(), ".0f"),
    ]
    print("Errors as multiples of the published default CatBoost's:")
    print_table(["table", "half", "published error", *options.models], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds the folder tabarena")
    parser.add_argument("--tune", action="store_true", help="run the tuning half alone")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=["nnstat"])
    parser.add_argument("--log", type=Path, default=Path("tabarena.jsonl"))
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    suite = json.loads((options.data / "tabarena" / "suite.json").read_text())
    tables = {
        name: facts
        for name, facts in suite.items()
        if name in (options.tables or suite) and (facts["role"] == "tune" or not options.tune)
    }
    warnings.simplefilter("ignore")
    with threadpool_limits(options.threads):
        measure(tables, options)
    print(machine())
    report(tables, options)


if __name__ == "__main__":
    main()
