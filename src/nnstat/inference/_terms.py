"""Fixed hidden units in groups: for each variable, and for pairs of variables.

A number has its straight line, a parabola, and tanh units at its quantiles, both few and many. A
category has its indicators. A pair has the products of both variables' features.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from nnstat._schedule import cached_property
from nnstat._table.columns import UNSEEN
from nnstat._table.parsed import Parsed
from nnstat._table.variables import Variable
from nnstat.inference._study import Study

LINE, BEND, CURVE, DETAIL, PLAIN, ROUGH = "line", "bend", "curve", "detail", "plain", "rough"
"""The first four are a variable's own terms. Pairs multiply its PLAIN or its ROUGH features."""

_UNITS = {ROUGH: (3, 1.0), CURVE: (7, 2.0), DETAIL: (19, 2.3)}
"""How many units, and how many standard deviations of a normal variable they reach out to."""
_CLIP = 5.0
_MOST_PAIRED_LEVELS = 8
_MOST_COLUMNS = 1200


class Basis:
    """One variable's features of each kind, centred on the study's rows."""

    def __init__(self, variable: Variable, study: Study) -> None:
        if variable.column.basis:  # Most levels of text are too rare to give a test any power.
            variable = replace(variable, code=None)
        self.variable, self._shares = variable, study.frequencies / study.size
        values = variable.values(study.parsed)
        self._knots: dict[str, np.ndarray] = {}
        if variable.code is not None:
            mass = np.bincount(values, self._shares, len(variable.column.levels))
            self._levels = np.argsort(-mass, kind="stable")[: variable.column.most_indicators]
            self._level_shares = mass[self._levels]
            self.kinds = [LINE, PLAIN]
        else:
            known = ~np.isnan(values)
            self.distinct, which = np.unique(values[known], return_inverse=True)
            self._has_missing, weights = not known.all(), self._shares[known]
            numbers = study.parsed.numbers[known][:, variable.numbers]
            self._centre = np.average(numbers, axis=0, weights=weights)
            spread = np.sqrt(np.average((numbers - self._centre) ** 2, axis=0, weights=weights))
            self.spread = np.where(spread > 0, spread, 1.0)
            self._place_knots(np.bincount(which, weights))
            self.kinds = [LINE, PLAIN, *([BEND] if len(self.distinct) > 2 else []), *self._knots]
        self._maps = {kind: self._learn_map(kind, study.parsed) for kind in self.kinds}
        self._last: dict[str, tuple[bytes, np.ndarray]] = {}

    def features(self, kind: str, rows: Parsed) -> np.ndarray:
        """The last answer is kept, since an effect changes one variable at a time."""
        variable = self.variable
        key = variable.values(rows).tobytes() + rows.numbers[:, variable.numbers[1:]].tobytes()
        last = self._last.get(kind)
        if last is None or last[0] != key:
            self._last[kind] = last = key, self._with_base(kind, rows) @ self._maps[kind]
        return last[1]

    def width(self, kind: str) -> int:
        return self._maps[kind].shape[1]

    def _place_knots(self, mass: np.ndarray) -> None:
        # Counting a tied value as the root of its rows leaves knots for the values around it.
        reached = np.cumsum(np.sqrt(mass)) - np.sqrt(mass) / 2
        for kind, (count, reach) in _UNITS.items():
            if len(self.distinct) > (count if kind == DETAIL else 3):
                levels = ndtr(np.linspace(-reach, reach, count)) * np.sqrt(mass).sum()
                knots = np.unique(np.interp(levels, reached, self.distinct))
                if len(knots) > 1:
                    self._knots[kind] = knots

    def _raw(self, kind: str, rows: Parsed) -> np.ndarray:
        values = self.variable.values(rows)
        if self.variable.code is not None:
            count = len(self._levels) if kind == LINE else _MOST_PAIRED_LEVELS
            marks = (values[:, None] == self._levels[:count]).astype(float)
            marks[values == UNSEEN] = self._level_shares[:count]
            return marks
        missing = np.isnan(values)[:, None]
        if kind in self._knots:
            knots = self._knots[kind]
            filled = np.where(missing, self._centre[0], values[:, None])
            return np.tanh((filled - knots) / np.gradient(knots))
        numbers = rows.numbers[:, self.variable.numbers]
        scores = np.where(missing, 0, (numbers - self._centre) / self.spread)
        if kind == BEND:
            return scores[:, :1].clip(-_CLIP, _CLIP) ** 2
        scores = scores if kind == LINE else scores.clip(-_CLIP, _CLIP)
        return np.hstack([scores, missing]) if self._has_missing else scores

    def _with_base(self, kind: str, rows: Parsed) -> np.ndarray:
        """The raw features, then those that they are made orthogonal to."""
        line = [self._raw(LINE, rows)] if kind in (BEND, CURVE, DETAIL) else []
        return np.hstack([self._raw(kind, rows), *line, np.ones((len(rows.codes), 1))])

    def _learn_map(self, kind: str, rows: Parsed) -> np.ndarray:
        """Takes out the base. A curve comes as principal components, of total variance 1."""
        width, roots = self._raw(kind, rows.take(slice(0, 1))).shape[1], np.sqrt(self._shares)
        both = self._with_base(kind, rows) * roots[:, None]
        fitted = np.linalg.lstsq(both[:, width:], both[:, :width], rcond=1e-10)[0]
        plain = np.vstack([np.eye(width), -fitted])
        if kind in (LINE, PLAIN):
            return plain
        _, values, directions = np.linalg.svd(both @ plain, full_matrices=False)
        kept = values > max(1e-3 * values[0], 1e-8)
        return plain @ directions[kept].T / (np.linalg.norm(values) or 1)


class Term(NamedTuple):
    kind: str
    owners: tuple[int, ...]
    """Positions among the study's variables."""


class Terms:
    """All the terms that fit a budget of columns, and their values on the study's rows."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.bases = [Basis(variable, study) for variable in study.variables]
        self.terms = self._own(LINE)
        pairs = self._pairs()
        rough = [Term(ROUGH, pair) for pair in pairs if any(self._has(ROUGH, j) for j in pair)]
        plain = [Term(PLAIN, pair) for pair in pairs]
        room, n_first = _MOST_COLUMNS, 3 * len(self.bases)
        stages = (self._own(BEND), plain[:n_first], self._own(CURVE), rough[: n_first // 3])
        for term in chain(*stages, plain[n_first:], self._own(DETAIL), rough[n_first // 3 :]):
            if 0 < (width := self._width(term)) <= room:
                self.terms.append(term)
                room -= width
        self.matrix = np.asfortranarray(self.values(study.parsed, range(len(self.terms))))
        widths = [1, *map(self._width, self.terms)]
        self.term_of = np.repeat(np.arange(-1, len(self.terms)), widths)
        """For each column. The first is the constant, of term −1."""

    @cached_property
    def gram(self) -> np.ndarray:
        weighted = self.matrix * np.sqrt(self.study.weights)[:, None]
        return weighted.T @ weighted

    def values(self, rows: Parsed, chosen: Sequence[int] | np.ndarray) -> np.ndarray:
        """The constant, and then the chosen terms."""
        known: dict[tuple[int, str], np.ndarray] = {}
        blocks = [np.ones((len(rows.codes), 1))]
        for term in (self.terms[at] for at in chosen):
            for j, kind in (sides := self._sides(term)):
                if (j, kind) not in known:
                    known[j, kind] = self.bases[j].features(kind, rows)
            blocks.append(reduce(products, (known[side] for side in sides)))
        return np.hstack(blocks)

    def _has(self, kind: str, j: int) -> bool:
        return kind in self.bases[j].kinds

    def _own(self, kind: str) -> list[Term]:
        return [Term(kind, (j,)) for j in range(len(self.bases)) if self._has(kind, j)]

    def _sides(self, term: Term) -> list[tuple[int, str]]:
        return [(j, term.kind if self._has(term.kind, j) else PLAIN) for j in term.owners]

    def _width(self, term: Term) -> int:
        return int(np.prod([self.bases[j].width(kind) for j, kind in self._sides(term)]))

    def _pairs(self) -> list[tuple[int, int]]:
        """The likeliest first: by how well their products follow a linear fit's residuals."""
        study, count = self.study, len(self.bases)
        lines = self.values(study.parsed, range(count))
        weighted = lines.T * study.weights
        ridge = weighted @ lines + 0.01 * np.eye(len(weighted))
        exposures = np.exp(study.offsets(study.parsed)) / study.mean_exposure
        centred = study.y - exposures * np.average(study.y, weights=study.weights)
        scores = study.weights * (centred - lines @ np.linalg.solve(ridge, weighted @ centred))
        scores /= np.abs(scores).max() or 1
        plain = np.hstack([basis.features(PLAIN, study.parsed) for basis in self.bases])
        squares = (plain.T**2 * (scores**2 + np.mean(scores**2))) @ plain**2
        strengths = ((plain.T * scores) @ plain) ** 2 / (squares + 1e-300)
        starts = np.cumsum([0, *(basis.width(PLAIN) for basis in self.bases[:-1])])
        best = np.maximum.reduceat(np.maximum.reduceat(strengths, starts, 0), starts, 1)
        return sorted(combinations(range(count), 2), key=lambda pair: -best[pair])[:_MOST_COLUMNS]


def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each column of one times each column of the other."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
