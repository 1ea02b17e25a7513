"""Every warning that real tables give, and the checks' share of a fit's time.

python -m benchmarks.checks --data FOLDER [findings] [time]
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

import nnstat
from benchmarks.timing import interleaved, machine, print_table
from nnstat._checks import check
from nnstat._checks.rows import CheckedRows
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CLASSES, Targets
from nnstat._table.encoding import learn_encoding
from nnstat._table.extremes import find_extremes
from nnstat._table.targets import as_class_target
from nnstat.distributions._gaussian import UNBOUNDED

FOLDERS = ("tabarena", "tabular", "uci", "small")


def tables(data: Path) -> Iterator[tuple[str, pl.DataFrame, pl.Series, Any, bool]]:
    """Each table's name, X, y and declared categories, and whether y is a class."""
    for folder in FOLDERS:
        listed = data / folder / "suite.json"
        suite = json.loads(listed.read_text()) if listed.exists() else {}
        for path in sorted((data / folder).glob("*.gz")):
            name, kind = path.name.removesuffix(".gz").rsplit(".", 1)
            if kind == "json":
                continue
            if kind == "csv":
                table = pl.read_csv(path, infer_schema_length=None)
                target = table.columns[-1]
            else:
                table, target = nnstat.read_table(path), "label"
            table, facts = table.drop_nulls(target), suite.get(name, {})
            facts = facts if isinstance(facts, dict) else {"task": facts}
            y = table[target]
            guess = "classification" if y.dtype == pl.String or y.n_unique() <= 10 else ""
            classifies = facts.get("task", guess) == "classification"
            categorical = facts.get("categorical") or None
            yield f"{folder}/{name}", table.drop(target), y, categorical, classifies


def as_checked(X: Any, y: Any, categorical: Any, classifies: bool, standardize: bool = True) -> Any:
    """A call that does all that the checks add to a fit."""
    data = Dataset.of(X, y)
    with warnings.catch_warnings(action="ignore"):
        encoding, parsed = learn_encoding(data.table, data.weights, categorical, standardize)
    if classifies:
        classes, coded = as_class_target(y, len(y))
        targets = Targets(CLASSES, data.target_names, classes)
    else:
        targets = Targets.of_numbers(y, data.weights, data.target_names, UNBOUNDED, standardize)
        coded = targets.code(y, data.weights)[0]

    def run() -> None:
        if standardize:  # as the scaling does
            find_extremes(parsed.numbers, data.weights, *encoding.scaling.whole_range)
        check(CheckedRows.of(data, encoding, parsed, targets, coded))

    return run


def findings(data: Path) -> None:
    """Every warning of a whole fit, but that it was stopped early."""
    found, n_tables = [], 0
    for name, X, y, categorical, classifies in tables(data):
        network = nnstat.MLPClassifier if classifies else nnstat.MLPRegressor
        model = network(2, solver="adam", alpha=1.0, max_iter=1, categorical_features=categorical)
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.fit(X, y)
        told = [(getattr(each.message, "kind", None), str(each.message)) for each in caught]
        found += [[name, k, words.split(". ")[0]] for k, words in told if k != "not_converged"]
        n_tables += 1
    print_table(["table", "kind", "warning"], found)
    print(f"{len({row[0] for row in found})} of {n_tables} tables have a warning.")


def new_rows(data: Path) -> None:
    """Alarms of other units for a table's last third, as it stands and shuffled."""
    found = []
    for name, X, _, categorical, _ in tables(data):
        for rows in (X[:20_000], X[:20_000].sample(fraction=1, shuffle=True, seed=0)):
            cut = 2 * len(rows) // 3
            with warnings.catch_warnings(record=True, action="always") as caught:
                encoder = nnstat.TableEncoder(categorical_features=categorical).fit(rows[:cut])
                encoder.transform(rows[cut:])
            alarms = [w.message for w in caught if getattr(w.message, "kind", "") == "other_units"]
            found += [[name, str(alarm).split(". If")[0]] for alarm in alarms]
    print_table(["table", "alarm at prediction"], found)


def plain(n_rows: int, n_columns: int, copies: int = 1) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows // copies, n_columns))
    y = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * random.normal(size=len(X))
    return X.repeat(copies, axis=0), y.repeat(copies)


def shares() -> None:
    X, y = plain(300, 3)
    random = np.random.default_rng(0)
    flags = (random.random((300, 60)) < 0.05) * 1.0, random.integers(2, size=300)
    wide, label = plain(200, 8)
    cases = [
        (nnstat.SVC(), "normal", (wide, label > 0), 200),
        (nnstat.SVC(), "normal", (X, y > 0), 200),
        (nnstat.SVC(), "iris", load_iris(return_X_y=True), 200),
        (nnstat.SVC(), "breast cancer", load_breast_cancer(return_X_y=True), 200),
        (nnstat.SVC(), "digits", load_digits(return_X_y=True), 50),
        (nnstat.SVC(), "rare flags", flags, 200),
        (nnstat.SVR(), "normal", (X, y), 200),
        (nnstat.MLPRegressor(8, alpha=1.0, random_state=0), "normal", (X, y), 50),
        (nnstat.MLPRegressor(random_state=0), "normal", (X, y), 5),
        (nnstat.TabularRegressor(random_state=0), "normal", (X, y), 3),
    ]
    rows = []
    for model, name, table, rounds in cases:
        checks = as_checked(
            *table, None, isinstance(model, nnstat.SVC), getattr(model, "standardize", True)
        )
        times = interleaved({"fit": partial(model.fit, *table), "checks": checks}, rounds)
        fit, own = 1e3 * times["fit"][0], 1e3 * times["checks"][0]
        shape = "{}, {:,} × {}".format(name, *table[0].shape)
        rows.append([model, shape, f"{fit:.2f}", f"{own:.2f}", f"{own / (fit - own):.1%}"])
    print_table(["model", "table", "fit, ms", "checks, ms", "added"], rows)


def growth() -> None:
    rows = []
    for n_rows, n_columns in ((10_000, 20), (100_000, 20), (1_000_000, 20), (10_000, 2000)):
        runs = {f"{k}": as_checked(*plain(n_rows, n_columns, k), None, False) for k in (1, 4)}
        each = [1e9 * seconds / n_rows / n_columns for seconds, _ in interleaved(runs, 3).values()]
        rows.append([f"{n_rows:,} × {n_columns:,}", *(f"{value:.1f}" for value in each)])
    print_table(["table", "ns a cell", "with each row four times"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["findings", "time"])
    parser.add_argument("--data", type=Path, help=f"the folder that holds {', '.join(FOLDERS)}")
    arguments = parser.parse_args()
    if "findings" in arguments.parts:
        if arguments.data is None:
            parser.error("findings needs --data")
        findings(arguments.data)
        new_rows(arguments.data)
    if "time" in arguments.parts:
        print(machine())
        warnings.simplefilter("ignore")
        shares()
        growth()


if __name__ == "__main__":
    main()
