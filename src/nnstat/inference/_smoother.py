"""A regression on the terms, in which the evidence decides each term's decay or leaves it out.

Straight lines are always in, and all but free. The fit is convex, has no random start, and takes
milliseconds, which lets every variable's test have regressions of its own.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from nnstat._families import ExponentialFamily
from nnstat._families.links import IDENTITY, LOG
from nnstat.inference._terms import LINE, Terms

_ROUNDS, _UPDATES, _ENTRANTS = 16, 5, 8
_FEW_LEVELS = 12
"""The levels of a category with more than this are shrunk toward each other."""
_LEAST_GAIN = 1.5
"""In log evidence, for a term to enter. Pairs need more, since there are more of them."""
_IDLE = 0.05
"""A term with fewer well-determined parameters than this leaves."""


class Smooth(NamedTuple):
    precisions: np.ndarray
    """Of each term's weights, in units of the noise; infinite for a term that is out."""
    columns: np.ndarray
    coefficients: np.ndarray
    predictor: np.ndarray
    """One column for each target."""
    root: np.ndarray
    """W with W·Wᵀ the inverse of the penalised curvature."""


def smooth(
    terms: Terms, targets: np.ndarray, family: ExponentialFamily, without: int | None = None
) -> Smooth:
    """Fit columns of targets with shared decays. `without` is a variable to do without."""
    fit = _Fit(terms, targets, family)
    allowed = np.array([without not in term.owners for term in terms.terms])
    lines = np.array([term.kind == LINE for term in terms.terms])
    tuned = ~lines | (fit.widths > _FEW_LEVELS)
    pairs = np.array([len(term.owners) == 2 for term in terms.terms])
    hurdles = _LEAST_GAIN + pairs * np.log1p(pairs.sum()) / 2
    precisions = np.where(allowed & lines, 0.01 if family.link is IDENTITY else 0.1, np.inf)
    untried = allowed & ~lines
    for _ in range(_ROUNDS):
        for _ in range(_UPDATES):
            fit.solve(precisions)
            wanted, determined = fit.retuned()
            wanted = np.where(lines, np.minimum(wanted, 1e3), wanted)
            wanted[~lines & (determined < _IDLE)] = np.inf
            before = precisions
            precisions = np.where(tuned & (before < np.inf), wanted, before)
            if fit.settled and np.allclose(before, precisions, rtol=0.25, atol=0):
                break
        fit.solve(precisions)
        gains, offers = fit.screened()
        excess = np.where(untried, gains - hurdles, -1)
        # Among related columns a pair can mimic a curve, so a curve nearly as good goes first.
        if excess[~pairs].max() > max(0, excess.max() / 8):
            excess[pairs] = -1
        # Weak entrants wait, since a strong one may explain what they would.
        best = np.argsort(-excess, kind="stable")[: _ENTRANTS + len(terms.bases) // 2]
        best = best[excess[best] > max(0, excess.max() / 8)]
        if not len(best):
            break
        precisions[best], untried[best] = offers[best], False
    return fit.finish(precisions)


def refit(
    terms: Terms, targets: np.ndarray, family: ExponentialFamily, precisions: np.ndarray
) -> Smooth:
    return _Fit(terms, targets, family).finish(precisions)


class _Fit:
    """Penalised least squares on working responses: each `solve` is one step of Fisher scoring."""

    def __init__(self, terms: Terms, targets: np.ndarray, family: ExponentialFamily) -> None:
        self._terms, self._family, self._weights = terms, family, terms.study.weights
        self._targets = targets.reshape(len(targets), -1)
        mean = np.average(self._targets, axis=0, weights=self._weights)
        # Only the target has an exposure, and no regression of a column has its link.
        is_exposed = family.link is LOG
        self._exposed = terms.study.offsets(terms.study.parsed)[:, None] * is_exposed
        self._level = family.link.inverse(mean / terms.study.mean_exposure**is_exposed)
        self._offset = self._level + self._exposed
        self._predictor = self._offset.copy()
        unit = family.variance(mean) if family.has_dispersion else 1.0
        squares = np.average((self._targets - mean) ** 2, 0, self._weights)
        self._least_noise = 1e-14 * squares / unit + 1e-300
        self.widths = self._by_term(np.ones(len(terms.term_of)))
        self.settled, self._columns = family.is_least_squares, np.empty(0, int)

    def solve(self, precisions: np.ndarray) -> None:
        terms, family = self._terms, self._family
        per_column = np.append(precisions, 1e-9)[terms.term_of]
        columns = np.flatnonzero(per_column < np.inf)
        if not np.array_equal(columns, self._columns):
            self._columns, self._features = columns, terms.matrix.T[columns].T
            self._cross = terms.gram[columns] if family.is_least_squares else None
        self._decay, features = per_column[columns], self._features
        mean = family.link.mean(self._predictor)
        self._curvature = self._weights * family.information(mean[:, 0])
        if self._cross is not None:
            gram = self._cross.take(columns, axis=1)
        else:
            gram = (features.T * self._curvature) @ features
        gram[np.diag_indices_from(gram)] += self._decay + 1e-11 * np.diag(gram)
        factor = scipy.linalg.cholesky(gram.T, overwrite_a=True, check_finite=False)
        self._root = scipy.linalg.lapack.dtrtri(factor, overwrite_c=1)[0]
        working = self._curvature[:, None] * (self._predictor - self._offset)
        working += self._weights[:, None] * family.score(self._targets, mean)
        self._coefficients = self._root @ (self._root.T @ (features.T @ working))
        step = self._offset + features @ self._coefficients - self._predictor
        change = 0.0 if family.is_least_squares else float(np.abs(step).max())
        self._predictor = self._predictor + step * min(1.0, 4 / max(change, 1e-9))
        self.settled, self._change = change < 0.1, change

        self._determined = (1 - self._decay * (self._root**2).sum(axis=1)).clip(0, 1)
        mean = family.link.mean(self._predictor)
        self._residuals = family.score(self._targets, mean)
        left = max(self._weights.sum() - self._determined.sum(), 1.0)
        noise = self._weights @ (self._residuals**2 / family.information(mean)) / left
        self._noise = np.ones(1) if family.classifies else np.maximum(noise, self._least_noise)

    def retuned(self) -> tuple[np.ndarray, np.ndarray]:
        """MacKay's update of each term's precision, and its well-determined parameters."""
        determined = self._by_term(self._determined, self._columns)
        squares = self._by_term((self._coefficients**2 / self._noise).mean(axis=1), self._columns)
        return np.maximum(determined / (squares + 1e-300), 1e-9), determined

    def screened(self) -> tuple[np.ndarray, np.ndarray]:
        """About what each term that is out would add to the log evidence, and at what precision."""
        terms, matrix = self._terms, self._terms.matrix
        if self._cross is not None:
            cross, own = self._cross, np.diag(terms.gram)
        else:
            cross = (self._features.T * self._curvature) @ matrix
            own = np.einsum("i,ij,ij->j", self._curvature, matrix, matrix)
        fresh = np.maximum(own - ((self._root.T @ cross) ** 2).sum(axis=0), 1e-9 * own + 1e-300)
        scores = matrix.T @ (self._weights[:, None] * self._residuals)
        expected = self._by_term(fresh)
        ratio = np.maximum(self._by_term((scores**2 / self._noise).mean(axis=1)) / expected, 1)
        freedom = 1 / self._by_term((fresh / np.append(expected, np.inf)[terms.term_of]) ** 2)
        gains = freedom * len(self._noise) / 2 * (ratio - 1 - np.log(ratio))
        return gains, expected / freedom / np.maximum(ratio - 1, 1e-9)

    def finish(self, precisions: np.ndarray) -> Smooth:
        for _ in range(25):
            self.solve(precisions)
            if self._change < 1e-4:
                break
        coefficients = self._coefficients.copy()
        coefficients[0] += self._level
        predictor = self._features @ coefficients + self._exposed
        return Smooth(precisions, self._columns, coefficients, predictor, self._root)

    def _by_term(self, values: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self._terms.term_of[columns] + 1, values, len(self._terms.terms) + 1)[1:]
