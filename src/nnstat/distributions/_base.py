"""The methods of a predictive distribution, and how their arguments broadcast."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from nnstat._errors import InputError

_CHUNK = 2048  # rows, so that the temporary arrays stay in the cache


class Distribution:
    """One distribution for each row, with the methods of a frozen SciPy distribution.

    Methods take a scalar or one value for each row, and return shape (rows,). With several targets
    the density is joint and the rest return (rows, targets). Further leading axes broadcast, so
    ``pdf(grid[:, None])`` and ``distribution[0].pdf(grid)`` both work.
    """

    # Subclasses define the private methods, on (rows, targets) arrays.
    _shape: tuple[int, int]

    def __len__(self) -> int:
        return self._shape[0]

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, slice):
            return self._take(rows)
        return self._take(np.atleast_1d(np.arange(len(self))[np.asarray(rows)]))

    def __iter__(self) -> Iterator[Self]:
        return (self[row : row + 1] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<predictive distribution: {len(self):,} rows, {self._shape[1]} target(s)>"

    def mean(self) -> np.ndarray:
        """Each row's mean."""
        return self._over(lambda part, _: part._moments()[0], 0)

    def var(self) -> np.ndarray:
        """Each row's variance."""
        return self._over(lambda part, _: part._moments()[1], 0)

    def std(self) -> np.ndarray:
        """Each row's standard deviation."""
        return np.sqrt(self.var())

    def median(self) -> np.ndarray:
        """Each row's median."""
        return self.ppf(0.5)

    def mode(self) -> np.ndarray:
        """The point of highest density; of the joint density if there are several targets."""
        return self._over(lambda part, _: part._mode(), 0)

    def logpdf(self, y: Any) -> np.ndarray:
        """The log density. On a bound, or for a count, it is the log probability of that value."""
        return self._over(type(self)._logpdf, y, joint=True)

    def pdf(self, y: Any) -> np.ndarray:
        """The density at `y`."""
        return np.exp(self.logpdf(y))

    def cdf(self, y: Any) -> np.ndarray:
        """The probability of a value at or below `y`."""
        return self._over(type(self)._cdf, y)

    def ppf(self, q: Any) -> np.ndarray:
        """The quantiles."""
        if not np.all((np.asarray(q) >= 0) & (np.asarray(q) <= 1)):
            raise InputError(f"A quantile's level must lie from 0 to 1, as 0.95 does. Got {q!r}.")
        return self._over(type(self)._ppf, q)

    def interval(self, confidence: Any = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper end of the central interval with this probability."""
        share = np.asarray(confidence, float)
        if not np.all((share >= 0) & (share <= 1)):
            raise InputError(f"confidence must lie from 0 to 1, as 0.9 does. Got {confidence!r}.")
        return self.ppf((1 - share) / 2), self.ppf((1 + share) / 2)

    def crps(self, y: Any) -> np.ndarray:
        """The continuous ranked probability score, in the target's units. Lower is better."""
        return self._over(type(self)._crps, y)

    def rvs(self, size: Any = None, random_state: Any = None) -> np.ndarray:
        """Random draws: one for each row, or with shape (size, rows).

        As in SciPy, a tuple that ends in the number of rows is the shape of the result.
        """
        generator = random_state
        if not isinstance(generator, np.random.Generator):
            from sklearn.utils import check_random_state

            generator = np.random.default_rng(check_random_state(generator).randint(2**31))
        lead = () if size is None else tuple(np.atleast_1d(size))
        if np.ndim(size) and lead[-1:] == (len(self),):
            lead = lead[:-1]
        blank = np.zeros((*lead, *self._shape[: 1 + (self._shape[1] > 1)]))
        return self._over(lambda part, _: part._draw(generator), blank)

    def _over(
        self, method: Callable[[Any, np.ndarray], np.ndarray], given: Any, joint: bool = False
    ) -> np.ndarray:
        """Apply a private method in chunks, with rows and values broadcast against each other."""
        n_rows, n_targets = self._shape
        values = np.asarray(given, float)
        if isinstance(given, np.ma.MaskedArray):
            values = np.where(given.mask, np.nan, values)
        per_row = values.shape == (n_rows,) and not (joint and n_rows == n_targets)
        values = values[..., None] if n_targets == 1 or per_row else values
        try:
            shape = np.broadcast_shapes(values.shape, self._shape)
        except ValueError:
            raise InputError(
                f"Values of shape {np.shape(given)} do not suit a distribution of {n_rows:,} rows "
                f"and {n_targets} target(s). Pass one value, or one for each row."
            ) from None
        values = np.broadcast_to(values, shape).reshape(-1, n_targets)
        out = np.empty((len(values), 1 if joint else n_targets))
        for start in range(0, len(values), _CHUNK):
            chunk = slice(start, min(start + _CHUNK, len(values)))
            rows = chunk if len(values) == n_rows else np.arange(start, chunk.stop) % n_rows
            with np.errstate(all="ignore"):
                out[chunk] = method(self._take(rows), values[chunk])
        return out.reshape(shape[:-1] if out.shape[1] == 1 else shape)

    def _take(self, rows: Any) -> Self:
        raise NotImplementedError

    def _marginal(self, target: int) -> Self:
        raise NotImplementedError

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance."""
        raise NotImplementedError

    def _mode(self) -> np.ndarray:
        raise NotImplementedError

    def _logpdf(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _cdf(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _ppf(self, q: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _crps(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _draw(self, generator: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def _reach(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _end(self, reach: np.ndarray) -> np.ndarray:
        """An interval's lower end for a negative `reach`, and its upper end for a positive one."""
        raise NotImplementedError
