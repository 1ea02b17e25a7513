"""Seconds for each explanation, the error of contributions (both --data), and bands' coverage."""

import argparse
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import nnstat
from benchmarks.timing import interleaved, print_table
from nnstat import explain
from nnstat._estimators.base import fitted
from nnstat.explain._contributions import shapley_values
from nnstat.explain._subject import Subject

EXPLAINED_ROWS = 300
WIDE_TABLES = dict.fromkeys(["adult", "bank_marketing", "churn", "magic", "pendigits"], True)
WIDE_TABLES["diamonds"] = False
"""Of over 8 variables, and whether each has classes."""


def measure(name, model, table, target, variable, folder):
    rows = table.head(EXPLAINED_ROWS)
    calls = {
        "fit": lambda: model.fit(table, target),
        "importance": lambda: explain.importance(model, table, target),
        "effect": lambda: explain.effect(model, table, variable),
        "interactions": lambda: explain.interactions(model, table),
        f"contributions of {len(rows)} rows": lambda: explain.contributions(model, rows),
        "report": lambda: nnstat.report(model, table, target, folder / f"{name}.html"),
    }
    for title, call in calls.items():
        began = time.perf_counter()
        call()
        print(f"{name:10}{title:28}{time.perf_counter() - began:7.1f} s", flush=True)


def contribution_errors(table, classifies):
    """Rows a second, the error, and how often the largest value is the right variable's."""
    table = table.sample(min(len(table), 15_000), shuffle=True, seed=0)
    rows, training = table[:EXPLAINED_ROWS, :-1], table[EXPLAINED_ROWS:]
    X, y = training[:, :-1], training[:, -1]
    kind = nnstat.TabularClassifier if classifies else nnstat.TabularRegressor
    teacher = kind(random_state=0).fit(X, y)
    output = teacher.classes_[1] if classifies else None
    whole, small = (
        Subject(fitted(model.set_params(n_jobs=1)), output)
        for model in (teacher, nnstat.distill(teacher, X, random_state=0))
    )
    parsed, summary = whole.read(rows), whole.model.encoding.typical_rows()
    copies = 16 * max(1, 32 // X.width)  # each copy of a background row gets orders of its own
    _, close = shapley_values(whole, parsed, summary.take(np.arange(16 * copies) % 16))
    ways = (whole, parsed), (whole, parsed, summary), (small, parsed, summary)
    runs = {at: partial(shapley_values, *way) for at, way in enumerate(ways)}
    for seconds, (_, values) in interleaved(runs, 3).values():
        error = np.linalg.norm(values - close) / np.linalg.norm(close)
        same = np.mean(np.abs(values).argmax(axis=1) == np.abs(close).argmax(axis=1))
        yield f"{len(rows) / seconds:,.0f}; {error:.1%}; {same:.0%}"


def band_coverage(model, n_sets):
    """Of the true curves of sin 2x₀ + x₁² at R² = 0.5, on 300 rows, leaving out the end values."""
    terms, shares = (lambda x: np.sin(2 * x), np.square), []
    for seed in range(n_sets):
        random = np.random.default_rng(seed)
        X = random.normal(size=(300, 2))
        model.fit(X, terms[0](X[:, 0]) + terms[1](X[:, 1]) + random.normal(0, 2.5**0.5, 300))
        curves = [explain.effect(model, X, j)[1:-1].drop_nulls() for j in range(2)]
        truths = [f(curves[j]["value"]) - f(X[:, j]).mean() for j, f in enumerate(terms)]
        if len(curves[0]):
            pairs = zip(truths, curves, strict=True)
            shares.append([t.is_between(c["lower"], c["upper"]).mean() for t, c in pairs])
    each = np.mean(shares, axis=1)
    error = each.std(ddof=1) / len(each) ** 0.5
    print(f"{type(model).__name__:18}{each.mean():.1%} ± {error:.1%} on {len(each)} data sets")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds the folder tabular")
    parser.add_argument("--reports", type=Path, help="a folder to keep the reports in")
    arguments = parser.parse_args()
    if arguments.data is None:
        band_coverage(nnstat.MLPRegressor(random_state=0), 40)
        band_coverage(nnstat.TabularRegressor(effort="fast", random_state=0), 40)
        return
    penguins = nnstat.datasets.load_penguins().drop_nulls("body_mass_g")
    tables = arguments.data / "tabular"
    adult = nnstat.read_table(tables / "adult.csv.gz")
    regressor = nnstat.TabularRegressor(random_state=0)
    classifier = nnstat.TabularClassifier(random_state=0)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        folder = arguments.reports or Path(scratch)
        measure("penguins", regressor, penguins, "body_mass_g", "flipper_length_mm", folder)
        measure("adult", classifier, adult, "income", "age", folder)
        rows = [
            [name, *contribution_errors(nnstat.read_table(tables / f"{name}.csv.gz"), classifies)]
            for name, classifies in WIDE_TABLES.items()
        ]
    print_table(["table", "by default", "with `background=`", "distilled"], rows)


if __name__ == "__main__":
    main()
