"""The defaults against CatBoost, LightGBM and scikit-learn's MLP, on the suite's tables."""

import argparse
import functools
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import nnstat
from benchmarks import suite_tables as tables
from benchmarks.suite_tables import Fitted, Split
from benchmarks.timing import machine, print_table


def ensemble(data: Split, threads: int, effort: str = "balanced", seed: int = 0) -> Fitted:
    kind = nnstat.TabularClassifier if data.classifies else nnstat.TabularRegressor
    return kind(effort=effort, n_jobs=threads, random_state=seed).fit(data.X, data.y), lambda X: X


MODELS = {
    "nnstat": ensemble,
    "CatBoost": tables.catboost,
    "LightGBM": tables.lightgbm,
    "MLP": tables.sklearn_mlp,
    "fast": functools.partial(ensemble, effort="fast"),
    "best": functools.partial(ensemble, effort="best"),
    "reseeded": functools.partial(ensemble, seed=1),
}


def compile_kernels() -> None:
    """Fit each kind of target once, so that no timed fit compiles."""
    generated = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2))).round(1)
    for classes in (0, 2, 3):
        y = generated.index.to_series() % (classes or 60)
        ensemble(Split(generated, generated, y, y, classes > 0), 1, "best")


def measure(options: argparse.Namespace) -> None:
    """Append one line to the log for each fit that it lacks, so that a run can be resumed."""
    done = {tuple(entry[:3]) for entry in read_log(options.log)}
    compile_kernels()
    for seed in options.seeds:
        for name, classifies in tables.suite(options.data).items():
            table = pd.read_csv(options.data / "tabular" / f"{name}.csv.gz")
            data = tables.split(table, classifies, seed)
            for model in options.models:
                if name in (options.tables or [name]) and (name, seed, model) not in done:
                    began = time.perf_counter()
                    fitted = MODELS[model](data, options.threads)
                    seconds = time.perf_counter() - began
                    with options.log.open("a") as log:
                        print(
                            json.dumps([name, seed, model, data.error(*fitted), seconds]), file=log
                        )


def read_log(path: Path) -> list[list]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def report(path: Path) -> None:
    log = pd.DataFrame(read_log(path), columns=["table", "seed", "model", "error", "seconds"])
    errors, seconds = (
        log.pivot(index=["table", "seed"], columns="model", values=v) for v in ("error", "seconds")
    )
    models = [
        model for model in MODELS if model in errors and model not in ("CatBoost", "reseeded")
    ]

    def geometric(logs: pd.DataFrame) -> list[str]:
        return [f"{value:.3f}" for value in np.exp(logs[models].mean())]

    ratios = np.log(errors.div(errors["CatBoost"], axis=0)).groupby("table").mean()
    untuned = ratios.index.isin(tables.UNTUNED)
    rows = [
        [
            f"{name}{' *' * (name in tables.UNTUNED)}",
            f"{errors['CatBoost'][name].mean():.5g}",
            *geometric(ratios.loc[[name]]),
        ]
        for name in ratios.index
    ]
    for title, chosen in (
        ("tuned on", ~untuned),
        ("not tuned on (*)", untuned),
        ("all", untuned | True),
    ):
        rows.append([f"**{title}**", "", *geometric(ratios[chosen])])
    rows.append(["median", "", *(f"{value:.3f}" for value in np.exp(ratios[models]).median())])
    rows.append(["tables won", "", *(ratios[models] < 0).sum()])
    paired = [seconds[[model, "CatBoost"]].dropna().sum() for model in models]
    rows.append(
        ["total time", f"{seconds['CatBoost'].sum():.0f} s", *(f"{a / b:.2f}" for a, b in paired)]
    )
    rows.append(["splits", errors["CatBoost"].count(), *errors[models].count()])
    print("Errors and time as multiples of CatBoost's:")
    print_table(["table", "CatBoost's error", *models], rows)
    if "reseeded" in errors:
        pairs = errors[["nnstat", "reseeded"]].dropna()
        spread = (pairs.var(axis=1) / pairs.mean(axis=1) ** 2).groupby("table").mean() ** 0.5
        print(f"Standard deviation over random_state, median table: {spread.median():.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--log", type=Path, default=Path("suite.jsonl"))
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS)[:4])
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.seeds:
        with threadpool_limits(options.threads):
            measure(options)
    print(machine())
    report(options.log)


if __name__ == "__main__":
    main()
