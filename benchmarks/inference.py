"""Error rates, power and coverage of `nnstat.infer`, on tables with a known truth.

python -m benchmarks.inference [--data FOLDER] [--only fast:300] [--share 0.1] [--check]
"""

import argparse
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import statsmodels.api as sm
from joblib import Parallel, delayed

import nnstat
from benchmarks.inference_designs import DESIGNS, FAINT, REAL, Table, draw
from benchmarks.timing import print_table


class Run(NamedTuple):
    designs: list[str]
    trials: int
    """Of each design."""


_USUAL = [name for name in DESIGNS if name != "100 columns"]
_SINGLE = [name for name in _USUAL if not name.endswith(("panel", "columns", "rare class"))]
_LINEAR = ["linear", "unequal", "clustered", "logit", "three classes", "poisson"]
_LARGE = ["linear", "smooth", "logit", "poisson", "treatment"]
RUNS = {
    "fast:100": Run(_SINGLE, 50),
    "fast:300": Run(_USUAL, 50),
    "fast:2000": Run(list(DESIGNS), 25),
    "fast:20000": Run([*_LARGE, "survey", "panel"], 50),
    "fast:100000": Run(_LARGE, 30),
    "balanced:300": Run(_USUAL, 25),
    "mlp:300": Run(_SINGLE, 30),
    "linear:300": Run([*_LINEAR, "panel", "short panel", "clustered panel"], 100),
    "real:1000": Run(list(REAL), 70),
}
"""By model and rows. The efforts are the ensemble's, and "real" is "fast" on real columns."""
AIMS = {
    "rejects": (0, 0.07, 0.07),
    "covers useful": (0.92, 0.98, 0.88),
    "covers useless": (0.92, 0.98, 0.88),
    "covers on link": (0.92, 0.98, 0.88),
    "band covers": (0.9, 1, 0.88),
}
"""The least and the most of a pooled rate, and the limit for one design."""
POOLED = "**pooled**"
_BAND_ROWS, _MOST_CONTRASTS = 200, 5


def fitted(kind: str, table: Table, seed: int):
    classifies, settings = table.loss == "classes", {"random_state": seed, "n_jobs": 1}
    if not classifies:
        exposure = "exposure" if "exposure" in table.X.columns else None
        settings |= {"loss": table.loss, "exposure": exposure}
    if kind in ("mlp", "linear"):
        settings |= {"hidden_layer_sizes": (), "alpha": 0.0} if kind == "linear" else {}
        model = (nnstat.MLPClassifier if classifies else nnstat.MLPRegressor)(**settings)
    else:
        family = nnstat.TabularClassifier if classifies else nnstat.TabularRegressor
        model = family(effort=kind.replace("real", "fast"), **settings)
    return model.fit(table.X, table.y, table.weights, groups=table.groups)


def least_squares_width(table: Table, name: str) -> float:
    """Of the 95% interval for one slope, with errors that suit the design."""
    others = table.X.drop(name)
    others = others.to_dummies(others.select(pl.col(pl.String)).columns or [], drop_first=True)
    terms = sm.add_constant(np.column_stack([table.X[name], others.to_numpy()]).astype(float))
    errors = {"cov_type": "HC1"}
    if table.groups is not None:
        errors = {"cov_type": "cluster", "cov_kwds": {"groups": table.groups}}
    return float(np.diff(sm.OLS(table.y, terms).fit(**errors).conf_int()[1])[0])


def coverage(table: Table, effects: pl.DataFrame, on_link: bool = False) -> dict[str, float]:
    """By variable: the share of its contrasts' intervals that cover. A truth but 0 is costly."""
    found = {}
    for (name,), own in effects.drop_nulls("lower").group_by("variable"):
        rows = (own if name in table.useless else own.head(_MOST_CONTRASTS)).to_dicts()
        truth = [table.effect(name, row["contrast"], row.get("by"), on_link) for row in rows]
        found[name] = np.mean(
            [row["lower"] <= each <= row["upper"] for row, each in zip(rows, truth, strict=True)]
        )
    return found


def trial(kind: str, name: str, n_rows: int, seed: int, data: Path | None = None) -> dict:
    """The rates on one table."""
    table = draw(name, n_rows, seed, data)
    given = {"sample_weight": table.weights, "groups": table.groups}
    given |= {"output": 1} if table.loss == "classes" else {}
    given |= {} if table.weights is None else {"weight_type": "sampling"}
    with warnings.catch_warnings(action="ignore"):
        inference = nnstat.infer(fitted(kind, table, seed), table.X, table.y, **given)
        effects = inference.average_effects(by=table.by)
        p_values = inference.variable_tests(table.useless)["p_value"].drop_nulls()
        rows = table.X.sample(min(_BAND_ROWS, len(table.X)), seed=seed)
        (lower, upper), truth = inference.mean_interval(rows).T, table.mean(rows)
    covered = coverage(table, effects)
    found = {
        "rejects": (p_values < 0.05).mean(),
        "covers useful": np.mean([v for k, v in covered.items() if k not in table.useless]),
        "covers useless": np.mean([v for k, v in covered.items() if k in table.useless]),
    }
    if name != "clustered panel":  # A unit's effect is not told from its shared noise; infer warns.
        found["band covers"] = np.mean((lower <= truth) & (truth <= upper))
    if table.loss not in ("classes", "squared_error"):
        on_link = coverage(table, inference.average_effects(scale="link"), on_link=True)
        found["covers on link"] = np.mean(list(on_link.values()))
    elif table.is_linear and table.loss != "classes" and (n_rows <= 2000 or name == "linear"):
        first = effects.row(0, named=True)
        found["width"] = (first["upper"] - first["lower"]) / least_squares_width(
            table, first["variable"]
        )
    return found


def finds(name: str, n_rows: int, seed: int) -> bool:
    """Whether the test finds a weak effect."""
    table = draw(name, n_rows, seed)
    inference = nnstat.infer(fitted("fast", table, seed), table.X, table.y)
    return inference.variable_tests("x2")["p_value"][0] < 0.05


def rate(values: list[float], percent: bool = True) -> str:
    if len(values) < 2:
        return ""
    mean, error = np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{100 * mean:.1f} ± {100 * error:.1f}" if percent else f"{mean:.2f}"


def measured(trials: dict[str, list[dict]], title: str) -> dict[str, list[float]]:
    """By design, and pooled."""
    found = {name: [each[title] for each in some if title in each] for name, some in trials.items()}
    return found | {POOLED: [each for some in found.values() for each in some]}


def misses(trials: dict[str, list[dict]]) -> list[str]:
    """The pooled figures outside their aims, and those of one design that are clearly so.

    A design has few tables, so its rates are allowed two binomial standard errors.
    """
    found = []
    for title, (least, most, limit) in AIMS.items():
        for name, values in measured(trials, title).items():
            low, high = least, most
            if name in trials and values:
                slack = 2 * np.sqrt(limit * (1 - limit) / len(values))
                low, high = (0, limit + slack) if limit < 0.5 else (limit - slack, 1)
            if values and not low <= np.mean(values) <= high:
                found.append(f"{name}, {title}: {np.mean(values):.3f}")
    return found


def print_rates(run: str, trials: dict[str, list[dict]]) -> None:
    columns = {title: measured(trials, title) for title in (*AIMS, "width")}
    rows = [
        [name, *(rate(each[name], title != "width") for title, each in columns.items())]
        for name in columns["width"]
    ]
    print_table([run, *columns], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds the real columns; without it, none run")
    parser.add_argument("--only", nargs="+", choices=[*RUNS, "power"], default=[*RUNS, "power"])
    parser.add_argument("--designs", nargs="+", choices=[*DESIGNS, *REAL])
    parser.add_argument("--share", type=float, default=1.0, help="of the tables to run")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--check", action="store_true", help="fail if a rate misses its aim")
    options = parser.parse_args()
    runs = [run for run in options.only if run in RUNS and (options.data or "real" not in run)]
    if options.check and not runs:
        parser.error(f"--check needs --only to name one of {', '.join(RUNS)}.")

    def seeds(count: int) -> range:
        return range(options.first_seed, options.first_seed + max(2, round(count * options.share)))

    missed = []
    with Parallel(options.jobs) as parallel:
        for run in runs:
            (kind, n_rows), (designs, count) = run.split(":"), RUNS[run]
            trials = {
                name: parallel(
                    delayed(trial)(kind, name, int(n_rows), s, options.data) for s in seeds(count)
                )
                for name in options.designs or designs
            }
            print_rates(run, trials)
            missed += [f"{run}, {miss}" for miss in misses(trials)]
        for name in FAINT if "power" in options.only else ():
            found = parallel(delayed(finds)(name, 100, seed) for seed in seeds(400))
            print(f"{name}: found in {rate(found)}%", flush=True)
    if options.check and missed:
        sys.exit("\n".join(["Missed:", *missed]))


if __name__ == "__main__":
    main()
