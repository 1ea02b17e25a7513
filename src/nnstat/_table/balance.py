"""Keeping the predictions of a bounded target within its bounds, and unbiased.

Training ignores the bounds. Clipping its means would move their total off that of the targets, as
would a likelihood that neglects a long tail, so their distances from the bound are rescaled.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._errors import warn
from nnstat._files.records import require, require_array, storable
from nnstat.distributions._gaussian import Bounds

_MARGIN = 1e-3
"""Of a target's deviation or of its mean's distance from a bound, whichever is less."""
_NEGLIGIBLE = 0.01
"""A bias that is left alone, as a share of that distance."""
_MATERIAL = 0.05
"""One that is told, where it cannot be mended."""
_MOST_LOG_FACTOR = 3.0
_RECENT_ROWS = 200


@storable("balance")
@dataclass(frozen=True, eq=False)
class Balance:
    factors: np.ndarray
    """For each target. They multiply the distance from a single bound, or the odds between two."""
    margins: np.ndarray | None = None
    """How near a mean may come to a bound, since one on it would rule out every other value.

    With margins, distributions are moved to have the predicted means. Without, they stay as
    trained, as they must if their calibration saw them so.
    """
    pulls: np.ndarray | None = None
    """How hard each target's distribution is drawn onto the bounds before it is moved."""
    clipping: np.ndarray | None = None
    """After batches, fading sums of the weights, the clipped means, and what clipping added."""

    @classmethod
    def neutral(cls, n_targets: int) -> "Balance":
        """Only clips."""
        return cls(np.ones(n_targets))

    @classmethod
    def learn(
        cls, means: np.ndarray, y: np.ndarray, weights: np.ndarray, bounds: Bounds
    ) -> "Balance":
        """So that the training rows' `means` add up to their `y`. Both are (rows, targets)."""
        from scipy.optimize import brentq  # slow to import, and not needed to predict

        shares = weights / weights.sum()
        centres = shares @ y
        room = np.minimum(centres - bounds[0], bounds[1] - centres).clip(0)
        margins = _MARGIN * np.minimum(np.sqrt(shares @ (y - centres) ** 2), room)

        def excess(log: float, k: int) -> float:
            trial = cls(np.exp([log]), margins[k : k + 1])
            return float(shares @ trial.applied(means[:, k], bounds) - centres[k])

        ends, logs = (-_MOST_LOG_FACTOR, _MOST_LOG_FACTOR), np.zeros(len(centres))
        for k in range(len(logs)):
            is_biased = abs(excess(0.0, k)) > _NEGLIGIBLE * room[k]
            if is_biased and excess(ends[0], k) * excess(ends[1], k) < 0:
                logs[k] = brentq(excess, *ends, args=(k,))
        return cls(np.exp(logs), margins)

    def after_batch(self, means: np.ndarray, weights: np.ndarray, bounds: Bounds) -> "Balance":
        """One batch may be unlike the table, so the result only clips, and notes the effect."""
        clipped = means.clip(*bounds)
        sums = weights @ np.stack([np.ones_like(means), clipped, clipped - means])
        if self.clipping is not None:
            sums += self.clipping * math.exp(-len(means) / _RECENT_ROWS)
        return Balance(np.ones(means.shape[1]), clipping=sums)

    def warn_if_biased(self, bounds: Bounds, titles: Sequence[str]) -> None:
        if self.clipping is None:
            return
        for title, (mass, total, added) in zip(titles, self.clipping.T.tolist(), strict=True):
            room = min(total - mass * bounds[0], mass * bounds[1] - total)
            if added and abs(added) > _MATERIAL * room:
                warn(
                    f"partial_fit only clips the predictions of {title!r} at target_bounds, and so "
                    "many of the latest lay beyond a bound that their mean is biased. End with "
                    "fit under warm_start=True on a fair sample of the rows, or pass the whole "
                    "table to fit, which streams a large file.",
                    kind="clipped_mean",
                    column=title,
                )

    def applied(self, means: Any, bounds: Bounds) -> Any:
        """For arrays or ONNX tensors in the user's units, whose last axis is the targets'."""
        (low, high), means = bounds, means.clip(*bounds)
        if self.margins is None:
            return means
        if math.isfinite(high - low):
            odds = self.factors * (means - low)
            means = low + (high - low) * odds / (odds + (high - means))
        else:
            bound = low if math.isfinite(low) else high
            means = bound + self.factors * (means - bound)
        return means.clip(low + self.margins, high - self.margins)

    def check(self, n_targets: int) -> None:
        """Raise ValueError unless it suits so many targets."""
        require_array(self.factors, (n_targets,), "d", "balance")
        require((self.factors > 0).all(), "balance")
        if self.clipping is not None:
            require_array(self.clipping, (3, n_targets), "d", "balance")
        for each in (self.margins, self.pulls):
            if each is not None:
                require_array(each, (n_targets,), "d", "balance")
                require((each >= 0).all(), "balance")
