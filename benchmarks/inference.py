"""Error rates, power, coverage and time of `nnstat.infer` on simulated tables.

python -m benchmarks.inference [--models FOLDER] [--share 0.1] [--only mlp:300] [--check]
"""

import argparse
import sys
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import statsmodels.api as sm
from joblib import Parallel, delayed

import nnstat
from benchmarks.inference_designs import DESIGNS, FAINT, USELESS, Table, draw

RUNS = {
    "mlp:300": 200,
    "mlp:80": 50,
    "mlp:2000": 50,
    "tabular:300": 50,
    "stated:300": 25,
    "wide:300": 40,
}
"""Data sets for each design. The MLP of "stated" has 8 units, and "wide" 14 more columns."""
_NEW_ROWS = 200
AIMS = {
    **{f"rejects {variable}": (0, 0.075) for variable in USELESS},
    "covers useful": (0.9, 0.98),
    "covers useless": (0.9, 0.98),
    "band covers": (0.9, 1),
    "band width": (0, 4),
}


def widened(X: pl.DataFrame, seed: int) -> pl.DataFrame:
    more = np.random.default_rng([seed, X.height]).normal(size=(X.height, 14))
    return X.hstack(pl.DataFrame(more, [f"more{j}" for j in range(14)]))


def fitted(kind: str, table: Table, seed: int, path: Path | None):
    if path and path.exists():
        return nnstat.load(path)
    classifies = table.design.kind == "logit"
    if kind == "tabular":
        family = nnstat.TabularClassifier if classifies else nnstat.TabularRegressor
        model = family(effort="fast", random_state=seed, n_jobs=1)
        model.fit(table.X, table.y, groups=table.groups)
    else:
        family = nnstat.MLPClassifier if classifies else nnstat.MLPRegressor
        hidden = (8,) if kind == "stated" else "auto"
        model = family(hidden, random_state=seed, n_jobs=1).fit(table.X, table.y)
    if path:
        nnstat.save(model, path)
    return model


def parametric_width(table: Table, new: pl.DataFrame) -> float:
    """The mean width of the 95% confidence band of the model with the true terms and no others."""

    def terms(X):
        basis = table.design.basis(X["x1"].to_numpy(), X["x2"].to_numpy())
        return sm.add_constant(np.column_stack(basis))

    errors = {
        "unequal": {"cov_type": "HC1"},
        "clustered": {"cov_type": "cluster", "cov_kwds": {"groups": table.groups}},
    }.get(table.design.kind, {})
    family = sm.families.Binomial() if table.design.kind == "logit" else None
    fit = sm.GLM(table.y, terms(table.X), family).fit(**errors)
    return float(np.diff(fit.get_prediction(terms(new)).conf_int()).mean())


def trial(kind: str, name: str, n_rows: int, seed: int, folder: Path | None = None) -> dict:
    """The rates on one data set."""
    table, new = draw(name, n_rows, seed), draw(name, _NEW_ROWS, seed + 10**6).X
    if kind == "wide":
        table, new = table._replace(X=widened(table.X, seed)), widened(new, seed + 10**6)
    with warnings.catch_warnings(action="ignore"):
        path = folder and folder / f"{kind}-{name}-{n_rows}-{seed}.nnstat"
        inference = nnstat.infer(
            fitted(kind, table, seed, path), table.X, table.y, groups=table.groups
        )
        tests = dict(inference.variable_tests(USELESS).select("variable", "p_value").rows())
        effects = inference.average_effects().select("variable", "lower", "upper").rows()
        band, truth = inference.mean_interval(new), table.mean(new)
        width = parametric_width(table, new)
    covered = {True: [], False: []}
    for variable, lower, upper in effects:
        useful = variable in ("x1", "x2")
        covered[useful].append(lower <= (table.effect(variable) if useful else 0) <= upper)
    return {
        **{f"rejects {variable}": p < 0.05 for variable, p in tests.items()},
        "rejects any kind": np.mean([p < 0.05 for p in tests.values()]),
        "covers useful": np.mean(covered[True]),
        "covers useless": np.mean(covered[False]),
        "band covers": np.mean((band[:, 0] <= truth) & (truth <= band[:, 1])),
        "band width": np.diff(band).mean() / width,
    }


def finds(name: str, seed: int) -> bool:
    """Whether the test finds a weak effect. It does not depend on the network, so one is quick."""
    table = draw(name, 300, seed)
    model = nnstat.MLPRegressor((), alpha=1.0, random_state=0).fit(table.X, table.y)
    return nnstat.infer(model, table.X, table.y).variable_tests("x2")["p_value"][0] < 0.05


def rate(values, percent: bool = True) -> str:
    mean, error = np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{100 * mean:.1f} ± {100 * error:.1f}" if percent else f"{mean:.2f}"


def pooled(trials: dict[str, list[dict]]) -> dict[str, list[dict]]:
    return trials | {"**pooled**": [each for some in trials.values() for each in some]}


def print_rates(title: str, trials: dict[str, list[dict]]) -> None:
    trials = pooled(trials)
    titles = list(trials["**pooled**"][0])
    print(f"\n| {title} | " + " | ".join(titles) + " |\n|" + "---|" * (len(titles) + 1))
    for name, some in trials.items():
        cells = [rate([each[t] for each in some], t != "band width") for t in titles]
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def misses(trials: dict[str, list[dict]]) -> list[str]:
    """The pooled figures outside their aims, and those of one design that are clearly so.

    A design has few data sets, so its rates are allowed two binomial standard errors.
    """
    found = []
    for name, some in pooled(trials).items():
        for title, aim in AIMS.items():
            mean, (low, high) = np.mean([each[title] for each in some]), aim
            if name in trials and title != "band width":
                low -= 2 * np.sqrt(low * (1 - low) / len(some))
                high += 2 * np.sqrt(high * (1 - high) / len(some))
            if not low <= mean <= high:
                found.append(f"{name}, {title}: {mean:.3f}, and the aim is {aim[0]} to {aim[1]}")
    return found


def print_times() -> None:
    for n_rows, n_columns in ((300, 6), (1000, 10)):
        X = np.random.default_rng(0).normal(size=(n_rows, n_columns + 1))
        X, y = X[:, 1:], np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + X[:, 0]
        for family in (nnstat.MLPRegressor, nnstat.TabularRegressor):
            model, began = family(random_state=0).fit(X, y), time.perf_counter()
            nnstat.infer(model, X, y).summary()
            spent = time.perf_counter() - began
            print(f"summary() of {family.__name__}, {n_rows} × {n_columns}: {spent:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="keep the fitted models here, for later runs")
    parser.add_argument("--share", type=float, default=1.0, help="of the data sets to run")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--only", nargs="+", default=[*RUNS, "power", "time"])
    parser.add_argument("--check", action="store_true", help="fail if a rate misses its aim")
    options = parser.parse_args()
    if options.check and not RUNS.keys() & options.only:
        parser.error(f"--check needs --only to name one of {', '.join(RUNS)}.")
    if options.models:
        options.models.mkdir(parents=True, exist_ok=True)

    def seeds(count: int) -> range:
        return range(options.first_seed, options.first_seed + max(2, round(count * options.share)))

    missed = []
    with Parallel(options.jobs) as parallel:
        for run in (run for run in RUNS if run in options.only):
            kind, n_rows = run.split(":")
            cases = [(name, seed) for name in DESIGNS for seed in seeds(RUNS[run])]
            jobs = (delayed(trial)(kind, name, int(n_rows), s, options.models) for name, s in cases)
            trials = defaultdict(list)
            for (name, _), result in zip(cases, parallel(jobs), strict=True):
                trials[name].append(result)
            print_rates(run, trials)
            missed += [f"{run}, {miss}" for miss in misses(trials)]
        for name in FAINT if "power" in options.only else ():
            print(
                f"{name}: found in {rate(parallel(delayed(finds)(name, s) for s in seeds(200)))}%"
            )
    if "time" in options.only:
        print_times()
    if options.check and missed:
        sys.exit("\n".join(["Missed:", *missed]))


if __name__ == "__main__":
    main()
