"""What the other variables tell about each variable, and whether that is all of it."""

from typing import NamedTuple

import numpy as np

from nnstat._errors import listing
from nnstat._table.parsed import Parsed
from nnstat.inference._design import Design
from nnstat.inference._selection import Selected, Selector
from nnstat.inference._terms import BEND, CURVE, LINE, Terms

_PROBE_CURVES = 5
_EXACT = 1e-10
"""A share of variance this small is rounding."""
_FEW_PLACES, _SUSPECTS = 10, 6
_LEAST_ROWS = 20
"""Among fewer, two columns may follow each other's order by chance."""
_STRAYS, _ROWS_PER_STRAY, _LEAST_LACKING, _LEAST_EXPECTED = 0.002, 20, 0.05, 8


class Probe(NamedTuple):
    """The regression of a variable's features on the other variables."""

    terms: Terms
    j: int
    design: Design
    fit: Selected
    n_lines: int
    """The first features are its straight lines. Then come its parabola and its curves."""
    explained: float
    """The share of the variable's variance that the others account for."""

    def residuals(self) -> np.ndarray:
        return self.design.residuals(_features(self.terms, self.j), self.fit.coefficients)

    def propensities(self, lines: np.ndarray) -> np.ndarray:
        """For the levels that have these `lines`: scores that rise with each row's chance of them.

        A row's own pull on its score is taken out.
        """
        own, left = _features(self.terms, self.j), self.residuals()
        fitted = own - left / max(1 - self.fit.n_determined / len(own), 0.1)
        return fitted[:, : self.n_lines] @ np.linalg.pinv(lines - lines.mean(axis=0), rcond=1e-9)


def _features(terms: Terms, j: int) -> np.ndarray:
    basis, rows = terms.bases[j], terms.study.parsed
    curves = [basis.features(kind, rows) for kind in (BEND, CURVE) if kind in basis.kinds]
    return np.hstack([basis.features(LINE, rows), *(each[:, :_PROBE_CURVES] for each in curves)])


def probe(terms: Terms, j: int) -> Probe:
    features, n_lines, design = _features(terms, j), terms.bases[j].width(LINE), terms.design
    fit, lines = Selector(terms, design, without=j).select(features), features[:, :n_lines]
    left = design.residuals(lines, fit.coefficients[:, :n_lines])
    squares = [(design.curvature @ each**2).sum() for each in (left, lines)]
    return Probe(terms, j, design, fit, n_lines, 1 - squares[0] / max(squares[1], 1e-300))


def lacking(scores: np.ndarray, is_level: np.ndarray, shares: np.ndarray) -> float:
    """The share of some rows that are less like a level than all its own rows, if it is marked."""
    beyond = float(shares @ (scores < np.quantile(scores[is_level], _STRAYS) - 1e-9) / shares.sum())
    count = beyond * np.count_nonzero(shares)
    is_marked = beyond > _LEAST_LACKING and count * is_level.mean() > _LEAST_EXPECTED
    # The strays of a very common level are enough to compare a few rows with.
    return beyond if is_marked and count > _ROWS_PER_STRAY * _STRAYS * is_level.sum() else 0.0


class Collinearity:
    """The exact linear relations among the variables' straight lines and indicators."""

    def __init__(self, terms: Terms) -> None:
        self._terms, count, design = terms, terms.n_lines, terms.design
        self._owners, mass = terms.term_of[:count], terms.study.weights.sum()
        self._means = design.means[:, :count]
        self._gram = design.pooled().gram[:count, :count] / mass
        values, vectors = np.linalg.eigh(design.gram[:count, :count] / mass)
        self._null = vectors[:, values < _EXACT]

    def blocks(self, j: int, settings: Parsed) -> list[str]:
        """For each later setting of variable j, a note if its change leaves the rows' span."""
        if j == self._terms.study.absorbed:
            lines, null = self._means[self._terms.levels_of(settings)], self._null
        else:
            lines = self._terms.bases[j].features(LINE, settings)
            null = self._null[self._owners == j]
        changes = lines[1:] - lines[0]
        parts, sizes = changes @ null, np.abs(changes).max(axis=1, initial=1e-3)
        is_blocked = np.abs(parts).max(axis=1, initial=0) > 1e-6 * sizes
        note = (
            self._note(j, np.cos(np.arange(len(parts))) * is_blocked @ parts)
            if is_blocked.any()
            else ""
        )
        return [note * blocked for blocked in is_blocked.tolist()]

    def determine(self, j: int) -> str:
        """A note if variable j adds nothing to the span of the others."""
        own = self._owners == j
        values, vectors = np.linalg.eigh(self._gram[np.ix_(own, own)])
        seen = vectors[:, values >= _EXACT].T @ self._null[own]
        if not seen.size or np.linalg.matrix_rank(seen, tol=1e-6) < len(seen):
            return ""
        return self._note(j, np.cos(np.arange(len(seen))) @ seen)

    def _note(self, j: int, mixture: np.ndarray) -> str:
        relation, absorbed = self._null @ mixture, self._terms.study.absorbed
        sizes = np.zeros(len(self._terms.bases))
        for k in range(len(sizes)):
            part = relation if k == absorbed else relation * (self._owners == k)
            sizes[k] = part @ self._gram @ part
        involved = np.flatnonzero(sizes > 1e-8 * sizes.max()).tolist()
        return determined_by(self._terms, [k for k in involved if k != j])


def sources(found: Probe) -> list[int]:
    """The variables that the probe's is a function of, linear or not, if there are any."""
    terms, j, design = found.terms, found.j, found.design
    if found.explained < 0.5:
        return []
    study, coefficients = terms.study, found.fit.coefficients[:, : found.n_lines]
    alike = design.gram * (terms.term_of[:, None] == terms.term_of)
    strengths = terms.by_term((coefficients * (alike @ coefficients)).sum(1)) / study.weights.sum()
    suspects = {k for t in np.argsort(-strengths)[:_SUSPECTS] for k in terms.terms[t].owners}
    own = study.variables[j]
    for k in sorted({*suspects, j if study.absorbed is None else study.absorbed} - {j}):
        other, rows = study.variables[k], study.parsed
        if _follows(own.values(rows), other.values(rows), own.code is None, other.code is None):
            return [k]
    left, n_rows = 1 - found.explained, len(study.y)
    if (
        own.code is not None
        or found.n_lines > 1
        or left > 1e-3
        or n_rows < 2 * found.fit.n_determined
    ):
        return []
    straight = Selector(terms, design, without=j).sizes[terms.term_of == j][0]
    if left > 0.01 * straight / study.weights.sum():
        return []  # A near copy still has noise of its own.
    return sorted({k for t in np.flatnonzero(strengths > 1e-3) for k in terms.terms[t].owners})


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
