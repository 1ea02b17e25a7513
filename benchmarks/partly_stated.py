"""Networks with some of scikit-learn's settings stated, against scikit-learn with the same ones.

python -m benchmarks.partly_stated --data FOLDER [--subsets 40] [--first-seed 0]

Both get standardised inputs and targets. The error is 1 − R², or the share of wrong classes, on a
held-out third of the rows, and the mean of three splits. A large table is split once. To show
how many losses chance alone gives, scikit-learn also runs from a second seed.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from sklearn import datasets, neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

import nnstat
from benchmarks.timing import print_table

SETTINGS = {
    "hidden_layer_sizes": [(10,), (100,), (64, 32)],
    "activation": ["relu", "tanh", "logistic"],
    "solver": ["adam", "adam", "sgd", "lbfgs"],
    "alpha": [1e-4, 1e-2, 1.0],
    "max_iter": [50, 200, 500],
    "batch_size": [32, 200],
    "learning_rate_init": [0.001, 0.01],
    "early_stopping": [True, False],
    "learning_rate": ["constant", "adaptive", "invscaling"],
    "momentum": [0.5, 0.95],
    "tol": [1e-3, 1e-6],
}
BUILT_IN = {
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "made-up line": lambda: datasets.make_regression(200, 10, random_state=0),
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True),
    "breast cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
}
FILES = {
    "uci/concrete": 2400,
    "uci/wine-red": 2400,
    "tabular/phoneme": 2400,
    "tabular/pendigits": 2400,
    "uci/kin8nm": 6000,
    "tabular/magic": 6000,
}
"""With the most rows that are used."""
_SPLITS, _MANY_ROWS, _OTHER_SEED = 3, 3000, 10_000
NOTICEABLE = 0.02
"""A smaller excess of error, or one under a tenth of scikit-learn's error, is no loss."""


def table(name: str, data: Path | None) -> tuple[np.ndarray, np.ndarray]:
    if name in BUILT_IN:
        X, y = BUILT_IN[name]()
    else:
        rows = pl.read_csv(data / f"{name}.csv.gz", infer_schema_length=None)
        rows = rows.sample(min(len(rows), FILES[name]), seed=0)
        X, y = rows[:, :-1].to_numpy(), rows[:, -1].to_numpy()
    return scale(X), scale(y) if y.dtype.kind == "f" or name.startswith("uci") else y


def subset(seed: int) -> dict:
    """Each setting is stated in two of five scripts."""
    random = np.random.default_rng(seed)
    drawn = {name: values[random.integers(len(values))] for name, values in SETTINGS.items()}
    return {name: value for name, value in drawn.items() if random.random() < 0.4}


def errors(X: np.ndarray, y: np.ndarray, settings: dict, seed: int) -> list[float]:
    """nnstat's; scikit-learn's from two seeds; and whether nnstat warned of not converging."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed)
    kind = "MLPRegressor" if y.dtype.kind == "f" else "MLPClassifier"
    with warnings.catch_warnings(record=True, action="always") as seen:
        models = [getattr(nnstat, kind)(**settings, random_state=seed, n_jobs=1).fit(X, y)]
    with warnings.catch_warnings(action="ignore"):
        for state in (seed, seed + _OTHER_SEED):
            models.append(getattr(neural_network, kind)(**settings, random_state=state).fit(X, y))
    has_warned = any(issubclass(each.category, ConvergenceWarning) for each in seen)
    return [*(1 - model.score(X_test, y_test) for model in models), has_warned]


def compared(name: str, data: Path | None, seed: int) -> np.ndarray:
    X, y = table(name, data)
    splits = range(_SPLITS if len(y) < _MANY_ROWS else 1)
    return np.mean([errors(X, y, subset(seed), seed + at) for at in splits], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="without it, only scikit-learn's tables are used")
    parser.add_argument("--subsets", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds, rows, losses = range(options.first_seed, options.first_seed + options.subsets), [], []
    for name in (*BUILT_IN, *(FILES if options.data else ())):
        found = Parallel(-1)(delayed(compared)(name, options.data, seed) for seed in seeds)
        ours, theirs, again, warned = np.transpose(found)
        slack = np.maximum(NOTICEABLE, theirs / 10)
        wins, lost = theirs - ours > slack, ours - theirs > slack
        counts = wins.sum(), (~wins & ~lost).sum(), lost.sum(), (again - theirs > slack).sum()
        rows.append([name, f"{ours.mean():.3f}", f"{theirs.mean():.3f}", *map(str, counts)])
        for at in np.flatnonzero(lost):
            figures = f"{ours[at]:.3f}", f"{theirs[at]:.3f}", f"{warned[at]:.0%}"
            losses.append([name, str(subset(seeds[at])), *figures])
    verdicts = "better", "level", "worse", "scikit-learn worse than itself"
    print_table(["table", "error", "scikit-learn's", *verdicts], rows)
    print_table(["table", "settings", "error", "scikit-learn's", "warned"], losses)


if __name__ == "__main__":
    main()
