"""The scores of counts and amounts: deviance, actual over expected, and the Gini index."""

import math
from typing import NamedTuple

import numpy as np

from nnstat._families.links import LOG
from nnstat._families.log_link import LogLinkFamily
from nnstat._scipy import expit


class Totals(NamedTuple):
    """Of each row, or of each of some sets of rows, with the weights applied."""

    exposure: np.ndarray
    actual: np.ndarray
    expected: np.ndarray
    variance: np.ndarray
    """Of the actual, as its squared errors tell it."""

    @classmethod
    def of(
        cls, truth: np.ndarray, means: np.ndarray, exposures: np.ndarray, weights: np.ndarray
    ) -> "Totals":
        return cls(*(weights * each for each in (exposures, truth, means, (truth - means) ** 2)))

    def by(self, sets: np.ndarray) -> "Totals":
        """`sets` numbers the rows' sets. Those without exposure are left out."""
        sums = np.array([np.bincount(sets, each) for each in self])
        return Totals(*sums[:, sums[0] > 0])

    @property
    def rates(self) -> np.ndarray:
        """Rounded, so that rows which differ only in their exposure are tied."""
        rates = self.expected / np.where(self.exposure > 0, self.exposure, 1)
        return rates.clip(max=1e38).astype(np.float32).astype(float)

    def ranked(self) -> np.ndarray:
        """Rows of a number from 0 to 1 that rises with the rate, the actual, and the exposure."""
        return np.column_stack([expit(LOG.inverse(self.rates)), self.actual, self.exposure])


def rate_metrics(
    family: LogLinkFamily,
    truth: np.ndarray,
    means: np.ndarray,
    exposures: np.ndarray,
    shares: np.ndarray,
) -> dict[str, float]:
    totals = Totals.of(truth, means, exposures, shares)
    return {
        "deviance": float(shares @ deviances(family, truth, means, shares)),
        "actual_over_expected": ratio_of(totals.actual.sum(), totals.expected.sum()),
        "gini": gini(totals.ranked()),
    }


def deviances(
    family: LogLinkFamily, truth: np.ndarray, means: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """0 for the rows without weight, whose means may be anything."""
    with np.errstate(all="ignore"):
        return np.where(weights > 0, family.deviance(truth, means), 0)


def ratio_of(actual: float, expected: float) -> float:
    return float(actual / expected) if expected else math.nan


def gini(ranked: np.ndarray) -> float:
    """Twice the area between the diagonal and the curve of outcomes against exposure."""
    which = np.unique(ranked[:, 0], return_inverse=True)[1]
    actual, exposure = (np.bincount(which, each) for each in ranked[:, 1:].T)
    area = ratio_of(exposure @ (actual.cumsum() - actual / 2), exposure.sum() * actual.sum())
    return 1 - 2 * area


def equal_parts(values: np.ndarray, exposures: np.ndarray, count: int) -> np.ndarray:
    """Each row's, by rising value, of up to `count` parts of like exposure. Ties stay together."""
    which = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(which, exposures)
    return ((mass.cumsum() - mass / 2) / mass.sum() * count).astype(int).clip(0, count - 1)[which]
