"""Simulated tables whose true mean, effects and useless columns are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

USELESS = ("noise", "twin", "square", "factor")
CLUSTER = 5
_LOGIT = np.pi / np.sqrt(6)
"""Makes x1 + x2 explain half the variance of the latent logistic variable."""


class Design(NamedTuple):
    basis: Callable
    """From x1 and x2 to the true parametric model's columns, whose sum is the mean."""
    noise: float
    kind: str = "plain"


def _linear(x1, x2):
    return [x1, x2]


DESIGNS = {
    "linear": Design(_linear, 2**0.5),
    "smooth": Design(lambda x1, x2: [np.sin(2 * x1), x2**2], 2.5**0.5),
    "product": Design(lambda x1, x2: [x1 * x2], 1.0),
    "unequal": Design(_linear, 1.0, "unequal"),
    "clustered": Design(_linear, 2**0.5, "clustered"),
    "logit": Design(_linear, 0.0, "logit"),
}
_WEAK = (0.85 / 0.15) ** 0.5
FAINT = {
    "faint linear": Design(lambda x1, x2: [x2], _WEAK),
    "faint quadratic": Design(lambda x1, x2: [x2**2 / 2**0.5], _WEAK),
    "faint interaction": Design(lambda x1, x2: [x1 * x2], _WEAK),
}
"""In each, x2 takes part in the only effect, which explains 15% of the variance."""


class Table(NamedTuple):
    design: Design
    X: pl.DataFrame
    y: np.ndarray
    groups: np.ndarray | None

    def mean(self, X: pl.DataFrame) -> np.ndarray:
        total = sum(self.design.basis(X["x1"].to_numpy(), X["x2"].to_numpy()))
        return expit(_LOGIT * total) if self.design.kind == "logit" else total

    def effect(self, name: str) -> float:
        """The true mean slope over the table's rows."""
        if name in USELESS:
            return 0.0
        up, down = (self.mean(self.X.with_columns(pl.col(name) + h)) for h in (1e-5, -1e-5))
        return float(np.mean(up - down) / 2e-5)


def draw(name: str, n_rows: int, seed: int) -> Table:
    every = DESIGNS | FAINT
    design = every[name]
    random = np.random.default_rng([list(every).index(name), n_rows, seed])
    groups = np.arange(n_rows) // CLUSTER if design.kind == "clustered" else None

    def normal() -> np.ndarray:
        """Standard normal. In clusters, half its variance is shared."""
        own = random.normal(size=n_rows)
        return own if groups is None else (own + random.normal(size=n_rows)[groups]) / 2**0.5

    x1, x2 = normal(), normal()
    X = pl.DataFrame(
        {
            "x1": x1,
            "x2": x2,
            "noise": normal(),
            "twin": 0.8 * x1 + 0.6 * normal(),
            "square": x1**2 + 0.5 * normal(),
            "factor": random.choice(list("abcde"), n_rows),
        }
    )
    mean = Table(design, X, x1, groups).mean(X)
    if design.kind == "logit":
        return Table(design, X, (random.random(n_rows) < mean).astype(int), groups)
    spread = np.exp(x1 / 2) if design.kind == "unequal" else design.noise
    return Table(design, X, mean + spread * normal(), groups)
