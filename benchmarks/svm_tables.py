"""The tables of the margin benchmark, as standardised matrices that every library gets alike."""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.datasets import load_svmlight_file

CLASSIFICATION = ("letter", "magic", "phoneme", "satimage", "shuttle", "zip", "a9a", "adult")
REGRESSION = ("california_housing", "diamonds")


class Split(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def read_a9a(folder: Path, part: str):
    with gzip.open(folder / "tabular" / f"a9a.{part}.libsvm.gz") as file:
        X, y = load_svmlight_file(file, n_features=123)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def generate(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Twenty normal columns, and labels ±1 from a noisy plane."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 20))
    return X, np.sign(X @ random.normal(size=20) + 2 * random.normal(size=n_rows) + 1)


def read_csv(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The columns, with categories as indicators and missing values at the mean, and the target."""
    table = pl.read_csv(path, infer_schema_length=None)
    X, y = table[:, :-1], table[:, -1]
    X = X.to_dummies([name for name, kind in X.schema.items() if kind == pl.String])
    y = y.rank("dense") if y.dtype == pl.String else y
    return X.cast(pl.Float64).fill_null(strategy="mean").to_numpy(), y.to_numpy()


def load(folder: Path, name: str, rows: int, test_rows: int) -> Split:
    """At most `rows` shuffled rows to train on, and at most `test_rows` others."""
    if name == "zip":
        parts = [read_csv(folder / "small" / f"zip_{part}.csv.gz") for part in ("train", "test")]
    elif name == "a9a":
        parts = [(X.toarray(), y) for X, y in (read_a9a(folder, p) for p in ("train", "test"))]
    else:
        X, y = read_csv(folder / "tabular" / f"{name}.csv.gz")
        order = np.random.default_rng(0).permutation(len(X))
        parts = [(X[part], y[part]) for part in np.split(order, [len(X) * 4 // 5])]
    (X, y), (X_test, y_test) = (
        (X[:most], y[:most]) for (X, y), most in zip(parts, (rows, test_rows), strict=True)
    )
    mean, spread = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    if name in REGRESSION:
        y, y_test = (y - y.mean()) / y.std(), (y_test - y.mean()) / y.std()
    X, X_test = (np.ascontiguousarray((part - mean) / spread) for part in (X, X_test))
    return Split(X, y, X_test, y_test)
