"""A regression on the terms, in which the evidence decides each term's decay or leaves it out.

Straight lines are always in, and free. The choice needs only the columns' products and no pass over
the rows, which lets every variable's test have regressions of its own.
"""

from typing import NamedTuple

import numpy as np

from nnstat.inference._design import Design, inverse_root
from nnstat.inference._terms import Terms

_ROUNDS, _UPDATES, _ENTRANTS = 10, 3, 8
_LEAST_GAIN = 1.5
"""In log evidence, for a term to enter. Pairs need more, since there are more of them."""
_IDLE = 0.05
"""A term with fewer well-determined parameters than this leaves."""


class Selected(NamedTuple):
    precisions: np.ndarray
    """Of each term's weights, in units of the noise: 0 for a line, and infinite if it is out."""
    coefficients: np.ndarray
    """(all columns, targets)"""
    n_determined: float
    noise: np.ndarray


class Selector:
    """`without` is a variable to do without."""

    def __init__(self, terms: Terms, design: Design, without: int | None = None) -> None:
        if without is not None and without == terms.study.absorbed:
            design = design.pooled()
        self._terms, self.design, self._jitter = terms, design, design.jitter
        is_line = np.arange(len(terms.terms)) < len(terms.bases)
        self._allowed = ~terms.owned_by(without) & ~is_line
        self._lines = lines = np.flatnonzero((~terms.owned_by(without) & is_line)[terms.term_of])
        self._root = inverse_root(design.gram[np.ix_(lines, lines)] + np.diag(self._jitter[lines]))
        self._along = self._root.T @ design.gram[lines]
        self.sizes = np.maximum(np.diag(design.gram) - (self._along**2).sum(axis=0), self._jitter)
        """Of each column, beyond the lines."""
        self._n_free = len(design.masses) + len(lines)

    def select(
        self, targets: np.ndarray, noise: float | None = None, start: np.ndarray | None = None
    ) -> Selected:
        """The columns of `targets` share the decays. Their `noise` is estimated unless given."""
        terms, design = self._terms, self.design
        cross = design.cross(targets)
        on_lines = self._root.T @ cross[self._lines]
        self._cross = cross - self._along.T @ on_lines
        whole = design.curvature @ design.within(targets) ** 2
        self._squares, self._least = whole - (on_lines**2).sum(axis=0), 1e-14 * whole + 1e-300
        self._known_noise, self._columns = noise, np.array([-1])
        precisions = np.where(self._allowed, np.inf if start is None else start, np.inf)
        untried = self._allowed & (precisions == np.inf)
        pairs = np.array([len(term.owners) == 2 for term in terms.terms])
        hurdles = _LEAST_GAIN + pairs * np.log1p(pairs.sum()) / 2
        for _ in range(_ROUNDS):
            precisions = self._tuned(precisions)
            gains, offers = self._screened()
            excess = np.where(untried, gains - hurdles, -1)
            # Among related columns a pair can mimic a curve, so a curve nearly as good goes first.
            if excess[~pairs].max() > max(0, excess.max() / 8):
                excess[pairs] = -1
            # Weak entrants wait, since a strong one may explain what they would.
            best = np.argsort(-excess, kind="stable")[: _ENTRANTS + len(terms.bases) // 2]
            if not len(best := best[excess[best] > max(0, excess.max() / 8)]):
                break
            precisions[best], untried[best] = offers[best], False
        else:
            precisions = self._tuned(precisions)
        coefficients = np.zeros(cross.shape)
        coefficients[self._columns] = self._coefficients
        coefficients[self._lines] = self._root @ (on_lines - self._along @ coefficients)
        precisions[: len(terms.bases)] = 0
        return Selected(
            precisions, coefficients, self._n_free + self._determined.sum(), self._noise
        )

    def _tuned(self, precisions: np.ndarray) -> np.ndarray:
        """By MacKay's updates. The fit is left at the result."""
        self._solve(precisions)
        for _ in range(_UPDATES):
            determined = self._terms.by_term(self._determined, self._columns)
            squares = (self._coefficients**2 / self._noise).mean(axis=1)
            wanted = determined / (self._terms.by_term(squares, self._columns) + 1e-300)
            wanted = np.where(determined < _IDLE, np.inf, np.maximum(wanted, 1e-9))
            if np.allclose(precisions, wanted, rtol=0.25, atol=0):
                break
            self._solve(precisions := wanted)
        return precisions

    def _solve(self, precisions: np.ndarray) -> None:
        study, decay = self._terms.study, precisions[self._terms.term_of]
        if not np.array_equal(columns := np.flatnonzero(decay < np.inf), self._columns):
            self._columns = columns
            self._gram = self.design.gram[columns] - self._along[:, columns].T @ self._along
        decay, cross = decay[columns], self._cross[columns]
        self._inverse = inverse_root(
            self._gram[:, columns] + np.diag(decay + self._jitter[columns])
        )
        self._coefficients = found = self._inverse @ (self._inverse.T @ cross)
        self._determined = (1 - decay * (self._inverse**2).sum(axis=1)).clip(0, 1)
        squares = self._squares - (found * (cross + decay[:, None] * found)).sum(axis=0)
        left = max(study.size - self._n_free - self._determined.sum(), 1.0) / study.size
        noise = np.maximum(squares, self._least) / (left * study.weights.sum())
        self._noise = noise if self._known_noise is None else 0 * noise + self._known_noise

    def _screened(self) -> tuple[np.ndarray, np.ndarray]:
        """About what each term that is out would add to the log evidence, and at what precision."""
        by_term, gram = self._terms.by_term, self._gram
        fresh = np.maximum(
            self.sizes - ((self._inverse.T @ gram) ** 2).sum(axis=0), 100 * self._jitter
        )
        scores, expected = self._cross - gram.T @ self._coefficients, by_term(fresh) + 1e-300
        ratio = np.maximum(by_term((scores**2 / self._noise).mean(axis=1)) / expected, 1)
        freedom = 1 / np.maximum(by_term((fresh / expected[self._terms.term_of]) ** 2), 1e-9)
        gains = freedom * len(self._noise) / 2 * (ratio - 1 - np.log(ratio))
        return gains, expected / freedom / np.maximum(ratio - 1, 1e-9)
