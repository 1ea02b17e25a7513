"""Seeded data for the cases."""

import datetime as dt
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse

N_NEW = 24
STREAMED_ROWS = 105_000
"""A narrow table is streamed only if it has more rows than its sample of 100,000."""


class Problem(NamedTuple):
    """Rows to fit, and new rows to ask about."""

    X: Any
    y: Any
    new_X: Any
    new_y: Any

    @property
    def weights(self) -> np.ndarray:
        """Frequencies, of which some are zero and some are fractions."""
        return np.random.default_rng(1).choice([0, 0.5, 1, 1, 2, 3], len(self.y))

    @property
    def groups(self) -> np.ndarray:
        return np.arange(len(self.y)) // 4


def problem(layout: str, target: str, rows: int = 90, seed: int = 0) -> Problem:
    """The layout is array, float32, sparse, polars or pandas. `targets` has the targets' names."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(rows + N_NEW, 4))
    if layout == "sparse":
        numbers[random.random(numbers.shape) < 0.5] = 0
    y = targets(numbers, random)[target]
    X: Any
    if layout in ("polars", "pandas"):
        X = mixed_table(numbers, random)
        X = X.to_pandas() if layout == "pandas" else X
    elif layout == "sparse":
        X = scipy.sparse.csr_matrix(numbers)
    else:
        X = numbers.astype({"array": np.float64, "float32": np.float32}[layout])
    return Problem(X[:rows], y[:rows], X[rows:], y[rows:])


def targets(numbers: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
    first, second, third, _ = numbers.T
    signal = first + np.sin(2 * second) + 0.5 * first * third + (third > 0.5)
    noisy = signal + random.normal(0, 0.3, len(signal))
    return {
        "amount": 10 + 3 * noisy,
        "amounts": np.column_stack([noisy, 100 * (second + random.normal(0, 0.3, len(signal)))]),
        "positive": np.maximum(noisy, 0).round(1),
        "count": random.poisson(np.exp(0.5 * signal.clip(-3, 3))),
        "binary": np.where(noisy > 0.6, "yes", "no"),
        "boolean": noisy > 0,
        "separable": np.where(first + second > 0, 1, -1),
        "classes": np.array(["low", "middle", "top"])[np.digitize(noisy, [-0.3, 0.9])],
        "codes": 10 * np.digitize(noisy, [-0.6, 0.3, 1.2]),
        "labels": np.column_stack([noisy > 0, second > 0, third > 0.5]).astype(int),
    }


def mixed_table(numbers: np.ndarray, random: np.random.Generator) -> pl.DataFrame:
    """A column of each kind. The last rows have an unseen level and an unforeseen missing value."""
    rows = len(numbers)
    region = np.array(["east", "north", "west"])[np.digitize(numbers[:, 2], [-0.5, 0.5])]
    days = random.integers(0, 900, rows).tolist()
    return pl.DataFrame(
        {
            "price": pl.Series(50 + 20 * numbers[:, 0]).scatter([rows - 2], None),
            "size": pl.Series(numbers[:, 1]).scatter(np.arange(3, rows, 17), None),
            "region": pl.Series(region).scatter([5, 6, 40], None).scatter([rows - 1], "isles"),
            "shop": [f"s{k}" for k in random.integers(0, 10, rows)],
            "flag": numbers[:, 3] > 0,
            "day": [dt.date(2021, 1, 1) + dt.timedelta(day) for day in days],
            "same": 1.0,
        }
    )


def sales(rows: int, seed: int = 0) -> pl.DataFrame:
    """A narrow table that holds its targets, amount and sold, with a weight and a group."""
    random = np.random.default_rng(seed)
    price, size = random.normal(size=(2, rows)).round(3)
    region = random.choice(["east", "north", "west"], rows)
    amount = 2 * price - size**2 + 1.5 * (region == "east") + random.normal(0, 0.3, rows)
    return pl.DataFrame(
        {
            "price": price,
            "size": pl.Series(size).scatter(np.arange(7, rows, 41), None),
            "region": region,
            "count": random.integers(1, 4, rows),
            "shop": random.integers(0, 30, rows),
            "amount": amount.round(3),
            "sold": np.where(amount + random.normal(0, 1, rows) > 0, "yes", "no"),
        }
    )
