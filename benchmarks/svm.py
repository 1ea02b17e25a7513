"""The margin models against scikit-learn and oneDAL.

    python -m benchmarks.svm --data FOLDER [--parts PART ...] [--tables NAME ...] [--rows N]

Contestants take turns within one process, after a warm-up that loads their code. A time is the
shortest of up to five rounds; a contestant sits out further rounds once it has used two seconds.
"""

import argparse
import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import nnstat
from benchmarks.svm_tables import CLASSIFICATION, REGRESSION, generate, load, read_a9a


def race(contestants: dict[str, Callable[[], object]]) -> dict[str, float]:
    times = {name: [] for name in contestants}
    for _ in range(5):
        for name, run in contestants.items():
            if sum(times[name]) < 2:
                start = time.perf_counter()
                run()
                times[name].append(time.perf_counter() - start)
    return {name: min(spent) for name, spent in times.items()}


def show(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def heading(*titles: str) -> None:
    print()
    show(*titles)
    print("|---" * len(titles) + "|")


def race_machines(options: argparse.Namespace, makers: dict[str, Callable]):
    """For each table and C: the times to fit and to predict, and the test scores."""
    for name in options.tables:
        split = load(options.data, name, options.rows, options.test_rows)
        for C in (1, 10):
            fits, predictions, scores = {}, {}, {}
            for who, make in makers.items():
                model = make(
                    "SVR" if name in REGRESSION else "SVC", C=C, gamma=1 / split.X.shape[1]
                )
                dtype = np.float32 if who == "oneDAL" else np.float64
                X, X_test = split.X.astype(dtype), split.X_test.astype(dtype)
                some = slice(None if isinstance(model, nnstat.SVC | nnstat.SVR) else 200)
                model.fit(X[some], split.y[some]).predict(X_test[:10])
                fits[who] = partial(model.fit, X, split.y)
                predictions[who] = partial(model.predict, X_test)
                scores[who] = partial(model.score, X_test, split.y_test)
            times = race(fits), race(predictions)
            yield name, split.X.shape, C, *times, [f"{score():.4f}" for score in scores.values()]


def maker(library: object, **fixed: object) -> Callable:
    return lambda kind, **settings: getattr(library, kind)(**settings, **fixed)


def show_means(ratios: dict[tuple[str, int], tuple[float, float]]) -> None:
    for kind, names in (("SVC", CLASSIFICATION), ("SVR", REGRESSION)):
        if chosen := [pair for (name, _), pair in ratios.items() if name in names]:
            fit, predict = np.exp(np.log(chosen).mean(axis=0))
            print(f"\n{kind}, geometric means: fit {fit:.3g}, predict {predict:.3g}")


def kernel(options: argparse.Namespace) -> None:
    from sklearnex import svm as onedal

    makers = {
        "nnstat": maker(nnstat, n_jobs=1),
        "sklearn": maker(svm),
        "oneDAL": maker(onedal, n_jobs=1),
    }
    heading(
        "table", "shape", "C", "fit, s", "× scikit-learn", "× oneDAL", "predict, s",
        "× scikit-learn", "× oneDAL", "score: ours, scikit-learn, oneDAL",
    )  # fmt: skip
    ratios = {}
    for name, shape, C, fit, predict, scores in race_machines(options, makers):
        cells = [
            [times["nnstat"], *(times[peer] / times["nnstat"] for peer in ("sklearn", "oneDAL"))]
            for times in (fit, predict)
        ]
        show(name, "{} × {}".format(*shape), C, *cells[0], *cells[1], ", ".join(scores))
        ratios[name, C] = cells[0][1], cells[1][1]
    show_means(ratios)


def nu(options: argparse.Namespace) -> None:
    """At ν = 0.2 and 0.5, or a fifth and a half of the largest ν that the classes allow."""
    heading("machine", "table", "ν", "fit, s", "× scikit-learn", "gap", "scikit-learn's spread")
    ratios = {}
    for name in options.tables:
        split = load(options.data, name, options.rows, options.test_rows)
        for kind in ("NuSVR" if name in REGRESSION else "NuSVC", "OneClassSVM"):
            counts = np.unique(split.y, return_counts=True)[1]
            most = 2 * counts.min() / (counts.min() + counts.max()) if kind == "NuSVC" else 1
            for share in (0.2, 0.5):
                settings = {"nu": share * most, "gamma": 1 / split.X.shape[1]}
                settings |= {"decision_function_shape": "ovo"} if kind == "NuSVC" else {}
                models = maker(nnstat, n_jobs=1)(kind, **settings), maker(svm)(kind, **settings)
                fits = [partial(model.fit, split.X, split.y) for model in models]
                fits[0]()
                ours, theirs = race(dict(enumerate(fits))).values()
                ratios.setdefault(kind, []).append(theirs / ours)
                method = "predict" if kind == "NuSVR" else "decision_function"
                values = [getattr(model, method)(split.X_test[:500]) for model in models]
                gap, spread = np.median(np.abs(np.subtract(*values))), values[1].std()
                show(kind, name, settings["nu"], ours, theirs / ours, gap, spread)
    for kind, found in ratios.items():
        print(
            f"\n{kind}: geometric mean {np.exp(np.log(found).mean()):.3g}, least {min(found):.3g}"
        )


def threads(options: argparse.Namespace) -> None:
    makers = {"one": maker(nnstat, n_jobs=1), "two": maker(nnstat, n_jobs=2)}
    heading("table", "rows", "C", "fit on one thread, s", "gain from two", "gain in prediction")
    ratios = {}
    for name, shape, C, fit, predict, _ in race_machines(options, makers):
        ratios[name, C] = fit["one"] / fit["two"], predict["one"] / predict["two"]
        show(name, shape[0], C, fit["one"], *ratios[name, C])
    show_means(ratios)


def race_planes(options: argparse.Namespace, ours, theirs, what: str, measure: Callable) -> None:
    heading(type(ours).__name__, "fit, s", "× scikit-learn", what, "scikit-learn's")
    for name, (X, y) in (("a9a", read_a9a(options.data, "train")), ("generated", generate(10**6))):
        for model in (ours, theirs):
            model.fit(X[:200], y[:200])
        times = race({"ours": partial(ours.fit, X, y), "theirs": partial(theirs.fit, X, y)})
        results = (f"{measure(model, X, y):.4f}" for model in (ours, theirs))
        show(
            "{}, {} × {}".format(name, *X.shape),
            times["ours"],
            times["theirs"] / times["ours"],
            *results,
        )


def linear(options: argparse.Namespace) -> None:
    def objective(model, X, y) -> float:
        slack = np.maximum(1 - y * model.decision_function(X), 0)
        return np.square(model.coef_).sum() / 2 + model.C * slack.sum()

    models = (library.LinearSVC(loss="hinge", random_state=0) for library in (nnstat, svm))
    race_planes(options, *models, "objective", objective)


def perceptron(options: argparse.Namespace) -> None:
    ours = nnstat.Perceptron(max_iter=20)
    theirs = linear_model.Perceptron(max_iter=20, tol=None, shuffle=False)
    race_planes(options, ours, theirs, "training accuracy", lambda model, X, y: model.score(X, y))


def _peak_of_a_large_fit() -> tuple[float, float, int]:
    X, y = generate(100_000)
    start = time.perf_counter()
    model = nnstat.SVC(cache_size=200, n_jobs=2).fit(X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return megabytes, time.perf_counter() - start, len(model.support_)


def memory(options: argparse.Namespace) -> None:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        megabytes, seconds, vectors = pool.apply(_peak_of_a_large_fit)
    print(
        f"\n100,000 rows, cache_size=200, two threads: the process peaked at {megabytes:.0f} MB "
        f"({seconds:.1f} s, {vectors} support vectors)"
    )


def mixture(options: argparse.Namespace) -> None:
    rows, grid = (
        pl.read_csv(options.data / "small" / f"esl_mixture{s}.csv.gz") for s in ("", "_grid")
    )
    said = nnstat.SVC(C=1, gamma=1).fit(rows, "y").predict(grid)
    chance, density = grid["prob"].to_numpy(), grid["marginal"].to_numpy()
    error = density @ np.where(said == 1, 1 - chance, chance)
    bayes = density @ np.minimum(chance, 1 - chance)
    print(f"\nMixture: test error {error:.3f}, Bayes error {bayes:.3f}")


PARTS = {part.__name__: part for part in (memory, mixture, kernel, nu, threads, linear, perceptron)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    tables = (*CLASSIFICATION, *REGRESSION)
    parser.add_argument("--data", type=Path, required=True, help="holds tabular/ and small/")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--rows", type=int, default=12_000, help="the most rows to train on")
    parser.add_argument("--test-rows", type=int, default=3000, help="the most rows to predict")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.simplefilter("ignore", nnstat.NnstatWarning)
    with threadpool_limits(1):
        for part in options.parts:
            PARTS[part](options)


if __name__ == "__main__":
    main()
