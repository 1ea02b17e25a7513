"""The dictionary: fixed hidden units in groups, for each variable and for pairs of variables.

A number has its straight line, a parabola, and tanh units at its quantiles, both few and many. A
category has its indicators. A pair has the products of both variables' features.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from nnstat._memory import require_memory
from nnstat._schedule import cached_property
from nnstat._table.columns import UNSEEN
from nnstat._table.parsed import Parsed
from nnstat._table.variables import Variable
from nnstat.inference._design import Design
from nnstat.inference._study import Study
from nnstat.inference._surface import Points, chunks

LINE, BEND, CURVE, DETAIL, PLAIN, ROUGH, SUBGROUPS = range(7)
"""The first four are a variable's own terms. Pairs multiply its PLAIN or its ROUGH features, and
the indicators of SUBGROUPS multiply the others' PLAIN ones."""

_UNITS = {ROUGH: (3, 1.0), CURVE: (7, 2.0), DETAIL: (19, 2.3)}
"""How many units, and how many standard deviations of a normal variable they reach out to."""
_CLIP = 5.0
_MOST_PAIRED_LEVELS = 8
_MOST_COLUMNS, _FEWEST_COLUMNS, _MOST_CELLS = 800, 150, 2**26
"""Beyond the straight lines."""
_SHAPING_ROWS = 8192


class Basis:
    """One variable's features of each kind, centred on the study's rows."""

    def __init__(self, variable: Variable, study: Study, is_absorbed: bool) -> None:
        if variable.column.basis:  # Most levels of text are too rare to give a test any power.
            variable = replace(variable, code=None)
        self.variable, self._is_absorbed = variable, is_absorbed
        values = variable.values(study.parsed)
        some = slice(0, None, 1 + len(study.y) // _SHAPING_ROWS)
        known = ~np.isnan(values)
        self.distinct, which = np.unique(values[known], return_inverse=True)
        self._has_missing, weights = not known.all(), study.shares[known]
        self.mass = np.bincount(which, weights)
        self._knots: dict[int, np.ndarray] = {}
        self.kinds = [LINE, PLAIN]
        if variable.code is None:
            numbers = study.parsed.numbers[:, variable.numbers][known]
            self._centre = np.average(numbers, axis=0, weights=weights)
            spread = np.sqrt(np.average((numbers - self._centre) ** 2, axis=0, weights=weights))
            self._spread = np.where(spread > 0, spread, 1.0)
            self._place_knots()
            self.kinds += [BEND] * (len(self.distinct) > 2) + list(self._knots)
        self._rows, self._roots = study.parsed.take(some), np.sqrt(study.shares[some, None])
        self._roots /= np.linalg.norm(self._roots)
        self._maps: dict[int, np.ndarray] = {}

    def features(self, kind: int, rows: Parsed) -> np.ndarray:
        if kind in (LINE, PLAIN, SUBGROUPS):
            return self._raw(kind, rows)
        if kind not in self._maps:
            self._maps[kind] = self._learn_map(kind)
        return self._with_base(kind, rows) @ self._maps[kind]

    def width(self, kind: int) -> int:
        return self.features(kind, self._rows.take(slice(0, 1))).shape[1]

    def _place_knots(self) -> None:
        # Counting a tied value as the root of its rows leaves knots for the values around it.
        roots = np.sqrt(self.mass)
        for kind, (count, reach) in _UNITS.items():
            if len(self.distinct) > (count if kind == DETAIL else 3):
                levels = ndtr(np.linspace(-reach, reach, count)) * roots.sum()
                knots = np.unique(np.interp(levels, np.cumsum(roots) - roots / 2, self.distinct))
                if len(knots) > 1:
                    self._knots[kind] = knots

    def _raw(self, kind: int, rows: Parsed) -> np.ndarray:
        values = self.variable.values(rows)[:, None]
        if self.variable.code is not None or kind == SUBGROUPS:
            count = _MOST_PAIRED_LEVELS if kind == PLAIN else len(self.mass)
            count *= not (kind == LINE and self._is_absorbed)
            chosen = np.argsort(-self.mass, kind="stable")[:count]
            marks = (values == self.distinct[chosen]) - self.mass[chosen]
            return marks if self.variable.code is None else marks * (values != UNSEEN)
        missing = np.isnan(values)
        if kind in self._knots:
            knots = self._knots[kind]
            return np.tanh(
                (np.where(missing, self._centre[0], values) - knots) / np.gradient(knots)
            )
        numbers = rows.numbers[:, self.variable.numbers.start : self.variable.numbers.stop]
        scores = np.where(missing, 0, (numbers - self._centre) / self._spread)
        if kind == BEND:
            return scores[:, :1].clip(-_CLIP, _CLIP) ** 2
        scores = scores if kind == LINE else scores.clip(-_CLIP, _CLIP)
        return np.hstack([scores, missing - 1 + self.mass.sum()]) if self._has_missing else scores

    def _with_base(self, kind: int, rows: Parsed) -> np.ndarray:
        """The raw features, then those that they are made orthogonal to."""
        line = [] if kind == ROUGH else [self._raw(LINE, rows)]
        return np.hstack([self._raw(kind, rows), *line, np.ones((len(rows.codes), 1))])

    def _learn_map(self, kind: int) -> np.ndarray:
        """Takes out the base, and gives principal components of total variance 1."""
        both = self._with_base(kind, self._rows) * self._roots
        width = 1 if kind == BEND else len(self._knots[kind])
        fitted = np.linalg.lstsq(both[:, width:], both[:, :width], rcond=1e-10)[0]
        plain = np.vstack([np.eye(width), -fitted])
        _, values, directions = np.linalg.svd(both @ plain, full_matrices=False)
        kept = values > max(1e-3 * values[0], 1e-8)
        return plain @ directions[kept].T / (np.linalg.norm(values) or 1)


class Term(NamedTuple):
    kind: int
    owners: tuple[int, ...]
    """Positions among the study's variables."""


class Terms:
    """All the terms that fit a budget of columns, and their values on the study's rows.

    Each variable's LINE comes first. That of the study's absorbed category has no columns.
    """

    def __init__(self, study: Study) -> None:
        self.study, n_rows = study, len(study.y)
        self.bases = [Basis(v, study, j == study.absorbed) for j, v in enumerate(study.variables)]
        self.levels = self.levels_of(study.parsed)
        self.terms: list[Term] = []
        self._widths = [{kind: basis.width(kind) for kind in (LINE, PLAIN)} for basis in self.bases]
        self.matrix = np.empty((n_rows, 0))
        self._extend(self._own(LINE))
        self.n_lines = self.matrix.shape[1]
        pairs = self._pairs()
        rough = [Term(ROUGH, pair) for pair in pairs if any(self._has(ROUGH, j) for j in pair)]
        plain, n_first = [Term(PLAIN, pair) for pair in pairs], 3 * len(self.bases)
        room, chosen = int(np.clip(_MOST_CELLS // n_rows, _FEWEST_COLUMNS, _MOST_COLUMNS)), []
        stages = (
            self._own(BEND),
            plain[: n_first // 3],
            self._own(CURVE),
            plain[n_first // 3 : n_first],
        )
        later = (rough[: n_first // 3], self._own(DETAIL), plain[n_first:], rough[n_first // 3 :])
        for term in chain(*stages, *later):
            if room and 0 < (width := self._width(term)) <= room:
                chosen.append(term)
                room -= width
        self._extend(chosen)

    def within_subgroups(self, by: int) -> "Terms":
        """With more terms at the end, by which each value of a variable has lines of its own."""
        other, rest = copy.copy(self), [j for j in range(len(self.bases)) if j != by]
        vars(other).pop("design", None)
        other._extend([Term(SUBGROUPS, (by,)), *(Term(SUBGROUPS, (by, j)) for j in rest)])  # noqa: SLF001
        return other

    @cached_property
    def design(self) -> Design:
        return Design.of(self.matrix, self.levels, self.study.weights)

    def levels_of(self, rows: Parsed) -> np.ndarray:
        """Of the absorbed category, or zeros. One that the study lacks is −1."""
        if self.study.absorbed is None:
            return np.zeros(len(rows.codes), int)
        basis = self.bases[self.study.absorbed]
        codes = basis.variable.values(rows)
        places = np.searchsorted(basis.distinct[:-1], codes)
        return np.where(basis.distinct[places] == codes, places, -1)

    def at(self, points: Points, width: int) -> np.ndarray:
        """The first `width` columns."""
        wanted = self.terms[: len(self.bases)] if width == self.n_lines else self.terms
        if points.origins is None:
            return self._values(points.parsed, wanted)
        values, own = self.matrix[points.origins, :width], self.owned_by(points.moved)
        changed = [term for term in wanted if points.moved in term.owners]
        values[:, own[self.term_of[:width]]] = self._values(points.parsed, changed)
        return values

    def owned_by(self, j: int | None) -> np.ndarray:
        return np.array([j in term.owners for term in self.terms])

    def by_term(self, values: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self.term_of[columns], values, len(self.terms))

    def _extend(self, terms: Sequence[Term]) -> None:
        self.terms, (n_rows, before) = [*self.terms, *terms], self.matrix.shape
        widths = [self._width(term) for term in self.terms]
        self.term_of = np.repeat(np.arange(len(widths)), widths)
        """For each column."""
        what = f"Inference on {n_rows:,} rows and {sum(widths):,} features"
        require_memory(28 * n_rows * sum(widths), what, "Leave out some columns or rows.")
        earlier, self.matrix = self.matrix, np.empty((n_rows, sum(widths)))
        self.matrix[:, :before] = earlier
        for part in chunks(n_rows):
            self.matrix[part, before:] = self._values(self.study.parsed.take(part), terms)

    def _values(self, rows: Parsed, terms: Sequence[Term]) -> np.ndarray:
        sides = [self._sides(term) for term in terms]
        known = {(j, kind): self.bases[j].features(kind, rows) for j, kind in set(chain(*sides))}
        blocks = [reduce(products, (known[side] for side in each)) for each in sides]
        return np.hstack([np.empty((len(rows.codes), 0)), *blocks])

    def _has(self, kind: int, j: int) -> bool:
        return kind in self.bases[j].kinds

    def _own(self, kind: int) -> list[Term]:
        return [Term(kind, (j,)) for j in range(len(self.bases)) if self._has(kind, j)]

    def _sides(self, term: Term) -> list[tuple[int, int]]:
        kind, (first, *rest) = term
        own = kind if kind == SUBGROUPS or self._has(kind, first) else PLAIN
        return [(first, own), *((j, kind if self._has(kind, j) else PLAIN) for j in rest)]

    def _width(self, term: Term) -> int:
        for j, kind in (sides := self._sides(term)):
            if kind not in self._widths[j]:
                self._widths[j][kind] = self.bases[j].width(kind)
        return int(np.prod([self._widths[j][kind] for j, kind in sides]))

    def _pairs(self) -> list[tuple[int, int]]:
        """The likeliest first: by how well their products follow a linear fit's residuals."""
        study, design = self.study, Design.of(self.matrix, self.levels, self.study.weights)
        exposures = np.exp(study.offsets(study.parsed))[:, None]
        centred = study.ys - exposures * (study.weights @ study.ys) / (study.weights @ exposures)
        coefficients = design.solve(centred, design.root(np.full(self.n_lines, 0.01)))[0]
        residuals = design.residuals(centred, coefficients) * study.weights[:, None]
        residuals /= np.abs(residuals).max() or 1
        plain = np.hstack([basis.features(PLAIN, study.parsed) for basis in self.bases])
        noise = (residuals**2).sum(axis=1)
        squares = (plain.T**2 * (noise + noise.mean())) @ plain**2
        strengths = sum(((plain.T * each) @ plain) ** 2 for each in residuals.T) / (
            squares + 1e-300
        )
        starts = np.cumsum([0, *(widths[PLAIN] for widths in self._widths[:-1])])
        best = np.maximum.reduceat(np.maximum.reduceat(strengths, starts, 0), starts, 1)
        pairs = combinations(range(len(self.bases)), 2)
        return sorted(pairs, key=lambda pair: -best[pair])[:_MOST_COLUMNS]


def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each column of one times each column of the other."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
