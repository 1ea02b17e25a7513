"""Effects on studies with a published answer, and the time of inference beside that of a fit."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import nnstat
from benchmarks.inference_designs import draw
from benchmarks.timing import machine, print_table

_TABLES = (
    *("small/penguins", "uci/concrete", "tabular/credit_data", "stat/pension_401k"),
    *("tabular/california_housing", "tabular/adult"),
)


def read(data: Path, name: str) -> pl.DataFrame:
    return pl.read_csv(data / f"{name}.csv.gz", infer_schema_length=None)


def effect(rows: pl.DataFrame, target: str, treatment: str, on_treated: bool = False) -> dict:
    model = nnstat.TabularRegressor(random_state=0).fit(rows, target)
    effects = nnstat.infer(model, rows, target).average_effects(
        by=treatment if on_treated else None
    )
    return effects.filter(variable=treatment).row(-1, named=True)


def shown(found: dict) -> list[str]:
    figures = (found[name] for name in ("model_estimate", "estimate", "std_error"))
    return [*(f"{each:,.0f}" for each in figures), found["note"]]


def print_effects(data: Path) -> None:
    errors = []
    for _, rows in read(data, "stat/ihdp").group_by("replication", maintain_order=True):
        truth = (rows["mu1"] - rows["mu0"]).mean()
        rows = rows.drop("replication", "mu0", "mu1", "y_counterfactual")
        found = effect(rows, "y", "treatment")
        misses = (abs(found[name] - truth) for name in ("model_estimate", "estimate"))
        errors.append([*misses, found["lower"] <= truth <= found["upper"]])
    own, corrected, covered = np.mean(errors, axis=0)
    print(f"IHDP: mean error {corrected:.3f}, the model's own {own:.3f}; {covered:.0%} cover")
    jobs = read(data, "stat/lalonde")
    observed = jobs.filter((pl.col("sample") == "cps") | (pl.col("treat") == 1))
    studies = {
        "LaLonde's experiment": effect(jobs.filter(sample="nsw").drop("sample"), "re78", "treat"),
        "LaLonde, on the treated": effect(observed.drop("sample"), "re78", "treat", True),
        "LaLonde, on everyone": effect(observed.drop("sample"), "re78", "treat"),
        "401(k)": effect(read(data, "stat/pension_401k").drop("p401"), "net_tfa", "e401"),
    }
    rows = [[name, *shown(found)] for name, found in studies.items()]
    print_table(["study", "model's estimate", "estimate", "standard error", "note"], rows)


def timed(title: str, X: pl.DataFrame, y, classifies: bool) -> list[str]:
    family = nnstat.TabularClassifier if classifies else nnstat.TabularRegressor
    began, model = time.perf_counter(), family(random_state=0).fit(X, y)
    fitted, inference = time.perf_counter(), nnstat.infer(model, X, y)
    inference.average_effects(), inference.variable_tests()
    fit, inferring = fitted - began, time.perf_counter() - fitted
    figures = fit, inferring, inferring / fit
    return [title, f"{X.height:,} × {X.width}", *(f"{each:.1f}" for each in figures)]


def print_times(data: Path, most_rows: int) -> None:
    timed("compiling", *draw("smooth", 300, 0)[:2], False)
    timed("compiling", *draw("logit", 300, 0)[:2], True)
    rows = []
    for name in _TABLES:
        table = read(data, name)
        table = table.drop_nulls(table.columns[-1])
        X, y = table[:, :-1], table[:, -1]
        rows.append(timed(name.split("/")[1], X, y, y.n_unique() < 3))
    made_up = [("100 columns", 2000), ("panel", 20_000), ("smooth", 100_000), ("smooth", 10**6)]
    for name, n_rows in made_up:
        if n_rows <= most_rows:
            rows.append(timed(name, *draw(name, n_rows, 0)[:2], False))
    print(machine())
    print_table(["table", "size", "fit, s", "effects and tests, s", "ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", default=["effects", "times"])
    parser.add_argument("--most-rows", type=int, default=10**6)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if "effects" in options.parts:
        print_effects(options.data)
    if "times" in options.parts:
        print_times(options.data, options.most_rows)


if __name__ == "__main__":
    main()
