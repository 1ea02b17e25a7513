"""What the other variables tell about each variable, and whether that is all of it."""

from typing import NamedTuple

import numpy as np

from nnstat._errors import listing
from nnstat._families import GAUSSIAN
from nnstat.inference._smoother import Smooth, smooth
from nnstat.inference._terms import BEND, CURVE, LINE, Terms

_PROBE_CURVES = 5
_EXACT = 1e-10
"""A share of variance this small is rounding."""
_FEW_PLACES = 10
_LEAST_ROWS = 20
"""Among fewer, two columns may follow each other's order by chance."""


class Probe(NamedTuple):
    """A variable's features, and their regression on the others."""

    features: np.ndarray
    n_lines: int
    """The first features are its straight lines. Then come its parabola and its curves."""
    fit: Smooth

    @property
    def residuals(self) -> np.ndarray:
        return self.features - self.fit.predictor

    @property
    def explained(self) -> float:
        """The share of the variable's variance that the others account for."""
        left, whole = (each[:, : self.n_lines] for each in (self.residuals, self.features))
        return float(1 - (left**2).sum() / max((whole**2).sum(), 1e-300))


def probe(terms: Terms, j: int) -> Probe:
    basis, rows = terms.bases[j], terms.study.parsed
    blocks = [basis.features(kind, rows) for kind in (LINE, BEND) if kind in basis.kinds]
    if CURVE in basis.kinds:
        blocks.append(basis.features(CURVE, rows)[:, :_PROBE_CURVES])
    features = np.hstack(blocks)
    return Probe(features, blocks[0].shape[1], smooth(terms, features, GAUSSIAN, without=j))


class Collinearity:
    """The exact linear relations among the variables' straight lines and indicators."""

    def __init__(self, terms: Terms) -> None:
        self._terms, count = terms, len(terms.bases)
        columns = np.flatnonzero((terms.term_of >= 0) & (terms.term_of < count))
        self.owners = terms.term_of[columns]
        self._gram = terms.gram[np.ix_(columns, columns)] / terms.study.weights.sum()
        values, vectors = np.linalg.eigh(self._gram)
        self._null = vectors[:, values < _EXACT]

    def blocks(self, j: int, change: np.ndarray) -> str:
        """A note if this change in variable j's lines, all else fixed, leaves the rows' span."""
        relation = self._null @ (change @ self._null[self.owners == j])
        if np.abs(relation).max(initial=0) < 1e-6 * np.abs(change).max():
            return ""
        return determined_by(self._terms, [k for k in self._involved(relation) if k != j])

    def determine(self, j: int) -> str:
        """A note if variable j adds nothing to the span of the others."""
        own = self.owners == j
        values, vectors = np.linalg.eigh(self._gram[np.ix_(own, own)])
        varying = vectors[:, values >= _EXACT]
        seen = varying.T @ self._null[own]
        if not seen.size or np.linalg.matrix_rank(seen, tol=1e-6) < varying.shape[1]:
            return ""
        return self.blocks(j, varying @ np.cos(np.arange(varying.shape[1])))

    def _involved(self, relation: np.ndarray) -> list[int]:
        parts = [relation * (self.owners == k) for k in range(len(self._terms.bases))]
        sizes = np.array([part @ self._gram @ part for part in parts])
        return np.flatnonzero(sizes > 1e-8 * sizes.max()).tolist()


def sources(terms: Terms, j: int, found: Probe) -> list[int]:
    """The variables that variable j is a function of, linear or not, if there are any."""
    study = terms.study
    values = [variable.values(study.parsed) for variable in study.variables]
    numeric = [variable.code is None for variable in study.variables]
    for k in range(len(values)):
        if k != j and _follows(values[j], values[k], numeric[j], numeric[k]):
            return [k]
    if not numeric[j] or found.n_lines > 1:
        return []
    lines = (terms.term_of[found.fit.columns] < len(values)).nonzero()[0]
    features, line = terms.matrix[:, found.fit.columns], found.features[:, 0]
    left = np.mean(found.residuals[:, 0] ** 2)
    if left > 1e-3 or len(line) < 2 * features.shape[1]:
        return []
    straight = features[:, lines] @ np.linalg.lstsq(features[:, lines], line, rcond=1e-9)[0]
    if left > 0.01 * np.mean((line - straight) ** 2):  # A near copy still has noise of its own.
        return []
    term_of, parts = terms.term_of[found.fit.columns], features * found.fit.coefficients[:, 0]
    strong = [t for t in np.unique(term_of[1:]) if parts[:, term_of == t].sum(axis=1).var() > 1e-3]
    return sorted({k for t in strong for k in terms.terms[t].owners})


def _follows(ours: np.ndarray, theirs: np.ndarray, numeric: bool, ordered: bool) -> bool:
    """Whether `ours` is a function of `theirs`: a table, steps, or a curve of few turns."""
    known = ~(np.isnan(ours) | np.isnan(theirs))
    if known.sum() < max(_LEAST_ROWS, 0.99 * len(known)):
        return False
    ours, theirs = ours[known], theirs[known]
    places, first, which = np.unique(theirs, return_index=True, return_inverse=True)
    table = ours[first]
    if (table[which] != ours).any():
        return False
    values, counts = np.unique(ours, return_counts=True)
    # Any column is a table of one with a new value in each row, or in each group of rows.
    if not ordered or len(places) <= _FEW_PLACES:
        repeats = np.bincount(which)[table != values[counts.argmax()]] - 1
        return bool(repeats.sum() >= _LEAST_ROWS / 2)
    steps, spans = np.diff(table), np.unique(table, return_counts=True)[1]
    signs = np.sign(steps[steps != 0])
    if numeric and len(signs) >= _LEAST_ROWS:
        return int(np.count_nonzero(np.diff(signs))) <= 2
    broad = len(table) >= max(_LEAST_ROWS, 4 * len(values), spans.max() + 5)
    return broad and len(signs) == len(values) - 1


def determined_by(terms: Terms, others: list[int]) -> str:
    names = [terms.study.variables[k].name for k in others]
    return f"determined exactly by {listing(names, 4) if names else 'the other columns'}"
