"""Making a bounded target's distribution put as many rows on the bounds as lie there."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nnstat._errors import warn
from nnstat._table.coding import Targets
from nnstat.distributions._base import Distribution
from nnstat.distributions._internal import marginal

_PULLS = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 9, 16, 30, 60])
_MOST_ROWS = 2000
_WORTH_MENDING, _WORTH_TELLING = 0.02, 0.1
"""Shortfalls in the share of rows on a bound, beyond two standard errors."""


class Heaps:
    """The values on a bound in some `rows` of a scaled y.

    `under` gives the distribution of those rows under trial targets.
    """

    def __init__(self, targets: Targets, y: np.ndarray, weights: np.ndarray) -> None:
        self.rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MOST_ROWS]
        y, weights = y[self.rows], weights[self.rows]
        self._targets, self._shares = targets, weights / weights.sum()
        # Scaling rounds, so rows on a bound are found in its units, and put back on it exactly.
        on = [y == targets.scale.scaled(np.array(bound)) for bound in targets.bounds]
        values = targets.scale.restored(y).reshape(y.shape).clip(*targets.bounds)
        self._values = np.select(on, targets.bounds, values)
        self._seen = seen = (self._shares @ np.logical_or(*on)).clip(0, 1)
        self._least = seen - 2 * np.sqrt(seen * (1 - seen) * (self._shares @ self._shares))

    def are_understated(self, under: Callable[[Targets], Distribution]) -> np.ndarray:
        """For each target."""
        are_large = self._least > _WORTH_MENDING
        if not are_large.any():
            return are_large
        return self._least - self._masses(under(self._targets)) > _WORTH_MENDING

    def pulled(self, which: np.ndarray, under: Callable[[Targets], Distribution]) -> Targets:
        """With the likeliest pull for each target that `which` marks."""
        fits = []
        for pull in _PULLS:
            pairs = zip(self._each(under(self._with(pull * which))), self._values.T, strict=True)
            fits.append([self._shares @ one.logpdf(values) for one, values in pairs])
        return self._with(_PULLS[np.argmax(fits, axis=0)] * which)

    def tell_if_missed(self, distribution: Distribution) -> None:
        masses, titles = self._masses(distribution), self._targets.titles
        for k in np.flatnonzero(self._least - masses > _WORTH_TELLING):
            warn(
                f"{self._seen[k]:.0%} of the rows have {titles[k]!r} on a bound, but the model's "
                f"distribution puts only {masses[k]:.0%} there, so its quantiles near the bound "
                "are off. The means are unbiased. For the chance of a value on the bound, fit a "
                "classifier, or try TabularRegressor, or MDNRegressor with a lower min_scale.",
                kind="mass_on_bound",
                column=titles[k],
            )

    def _with(self, pulls: np.ndarray) -> Targets:
        assert self._targets.balance is not None
        return replace(self._targets, balance=replace(self._targets.balance, pulls=pulls))

    def _each(self, distribution: Distribution) -> list[Distribution]:
        return [marginal(distribution, k) for k in range(self._targets.count)]

    def _masses(self, distribution: Distribution) -> np.ndarray:
        bounds = self._targets.bounds
        return np.array(
            [self._shares @ sum(map(one.pdf, bounds)) for one in self._each(distribution)]
        )
