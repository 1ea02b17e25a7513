"""What counts and amounts share: each output is the log of a mean, which an exposure multiplies."""

import numpy as np

from nnstat._errors import InputError, row_number
from nnstat._families.base import ExponentialFamily, HeadShape
from nnstat._families.links import LOG, TINY
from nnstat._table.coding import Targets
from nnstat.distributions._base import Distribution

LEAST_DISPERSION = 1e-10
"""That of a perfect fit, whose distribution still needs a width."""


class LogLinkFamily(ExponentialFamily):
    link, needs_positive_target, resting_range = LOG, True, (TINY, np.inf)
    title: str
    """Its name in a sentence."""
    allows_zero = True

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Of each value, in its usual units."""
        raise NotImplementedError

    def around(self, means: np.ndarray, dispersion: np.ndarray) -> Distribution:
        """The distribution with these means. `dispersion` is as `Family.dispersion` gives it."""
        raise NotImplementedError

    def suited_to(self, y: np.ndarray, means: np.ndarray, weights: np.ndarray) -> "LogLinkFamily":
        """With the parameters that these targets and a first guess of their means call for."""
        return self

    def with_dispersion(self, dispersion: np.ndarray) -> "LogLinkFamily":
        """Another, only if the dispersion shapes the loss."""
        return self

    def check(self, y: np.ndarray, targets: Targets) -> None:
        loss = f"loss={self.option!r}"
        if targets.bounds[0] > 0 or targets.bounds[1] < np.inf:
            raise InputError(f"{loss} is bounded by 0 and no more. Pass target_bounds=None.")
        if len(faults := np.argwhere(y < 0 if self.allows_zero else y <= 0)):
            name, is_zero = targets.titles[faults[0, 1]], y[*faults[0]] == 0
            fault, other = ("zero", "tweedie") if is_zero else ("negative", "squared_error")
            raise InputError(
                f"The target {name!r} is {fault} in row "
                + row_number(faults[0, 0] + 1, "d")
                + f", which {loss} cannot have. Correct it, or use loss={other!r}.",
                kind=f"{fault}_target",
                column=name,
                count=len(faults),
            )

    def mean(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        """Without the link's cap, which only keeps Newton's method finite."""
        return np.exp(a)

    def log_likelihood(self, y: np.ndarray, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        return self.around(np.exp(a), np.ones(1)).logpdf(y[:, 0] if y.shape[1] == 1 else y)

    def distribution(
        self, a: np.ndarray, shape: HeadShape, dispersion: np.ndarray, targets: Targets
    ) -> Distribution:
        return self.around(self.mean(a, shape), (dispersion**2).clip(LEAST_DISPERSION))


def constant_rate(y: np.ndarray, exposures: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each target's total, over that of the exposures."""
    return np.asarray(weights @ y / (weights @ exposures or 1))


def constant_means(y: np.ndarray, exposures: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's, if all have the same rate."""
    return np.outer(exposures, constant_rate(y, exposures, weights))
