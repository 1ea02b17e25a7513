"""The kernel machines' view of a row: coordinates in which distances mean something."""

from dataclasses import dataclass

import numpy as np

from nnstat._ensemble.preparation import Preparation
from nnstat._files.records import require, require_array, storable

_FLAG, _INDICATOR = 2.0, 1.4
"""A change of level moves a row by two units, as far as two standard deviations of a number."""
_MEAN_FOLDS, _PRIOR_ROWS, _MOST_MEANS = 10, 10.0, 3
_MARKS, _MARK_LENGTH = 6, 2.5
"""A level's random direction, by which rows of the same level are near each other."""


@storable("coordinates")
@dataclass(frozen=True, eq=False)
class Coordinates:
    """Made from `Preparation.inputs`.

    A number's coordinate adds its scaled value to its rank. A category of few levels has its
    indicators, and another one the targets' means in each level, the log of its size, and a mark.
    """

    sources: np.ndarray
    """(2, coordinates): the two inputs that each adds up."""
    factors: np.ndarray
    """Their factors, and then the coordinate's offset."""
    tables: tuple[np.ndarray, ...]
    """For the last inputs, which are codes: the coordinates of each level, and of unseen ones."""

    def __post_init__(self) -> None:
        require_array(self.sources, (2, self.sources.shape[-1]), "q", "coordinates")
        require_array(self.factors, (3, self.sources.shape[1]), "f", "coordinates")
        for table in self.tables:
            require_array(table, (len(table), table.shape[-1]), "f", "coordinates")

    @property
    def count(self) -> int:
        return self.sources.shape[1] + sum(table.shape[1] for table in self.tables)

    def of(self, inputs: np.ndarray) -> np.ndarray:
        terms = inputs.take(self.sources, axis=1) * self.factors[:2]
        sums = terms[:, 0] + terms[:, 1] + self.factors[2]
        pairs = zip(self.tables, _codes(inputs, len(self.tables)), strict=True)
        return np.concatenate([sums, *(table.take(codes, 0) for table, codes in pairs)], axis=1)

    def by_input(self, scales: np.ndarray, n_inputs: int) -> np.ndarray:
        """For each input, the length of the `scales` of the coordinates that are made from it."""
        lengths, start = np.zeros(n_inputs), self.sources.shape[1]
        lengths[self.sources] = scales[:start] * self.factors[:2].any(axis=0)
        for at, table in enumerate(self.tables, -len(self.tables)):
            lengths[at] = np.linalg.norm(scales[start : (start := start + table.shape[1])])
        return lengths

    def check(self, preparation: Preparation) -> None:
        embeddings = preparation.embeddings(1, 1, 1)
        levels = [each.knots for each in embeddings if not each.ordered]
        require([len(table) for table in self.tables] == levels, "coordinates")
        n_inputs = preparation.n_direct + len(embeddings)
        require(((self.sources >= 0) & (self.sources < n_inputs)).all(), "coordinates")


def learn_coordinates(
    preparation: Preparation, inputs: np.ndarray, targets: np.ndarray, groups: np.ndarray | None
) -> tuple[Coordinates, np.ndarray]:
    """Also the coordinates of these rows, whose means leave out their own group's `targets`.

    How many coordinates there are, and what each means, does not depend on the rows.
    """
    sources, factors = _sums(preparation, inputs)
    levels = [each.knots for each in preparation.embeddings(1, 1, 1) if not each.ordered]
    units = np.arange(len(inputs)) if groups is None else np.unique(groups, return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(len(inputs))[units] % _MEAN_FOLDS
    pairs = zip(_codes(inputs, len(levels)), levels, strict=True)
    described = [
        _described(codes, count, targets[:, :_MOST_MEANS], folds) for codes, count in pairs
    ]
    points = [Coordinates(sources, factors, ()).of(inputs), *(own for _, own in described)]
    return Coordinates(sources, factors, tuple(t for t, _ in described)), np.hstack(points)


def _codes(inputs: np.ndarray, count: int) -> np.ndarray:
    return inputs[:, inputs.shape[1] - count :].T.astype(np.int64)


def _sums(preparation: Preparation, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    terms, place, direct = [], preparation.n_direct, len(preparation.knots)
    for at, knots in enumerate(preparation.knots):
        values = inputs[:, at]
        if len(knots):
            a, b = _inverse(values.std()), _inverse(inputs[:, place].std())
            both = _inverse((a * values + b * inputs[:, place]).std())
            terms.append((at, place, a * both, b * both))
            place += 1
        else:
            is_component = any(at in each.positions for each in preparation.channels)
            terms.append((at, at, 1 if is_component else _FLAG * _inverse(np.ptp(values)), 0))
    for count in map(len, preparation.shares):
        if count <= preparation.most_indicators:
            own = [(at, at, _INDICATOR, 0.0) for at in range(direct, direct + count)]
            terms += [(direct, direct + 1, _FLAG, 0)] if count == 2 else own
            direct += count
    table = np.reshape(terms, (-1, 4)).T
    sources = table[:2].astype(np.int64, order="C")
    centres = (inputs.mean(axis=0, dtype=float)[sources] * table[2:]).sum(axis=0)
    return sources, np.vstack([table[2:], -centres]).astype(np.float32, order="C")


def _described(
    codes: np.ndarray, count: int, targets: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A category's table, and the rows' own coordinates from the other folds."""
    sums = np.zeros((_MEAN_FOLDS, count, 1 + targets.shape[1]))
    np.add.at(sums, (folds, codes), np.column_stack([np.ones(len(codes)), targets]))
    whole = sums.sum(axis=0)

    def summary(totals: np.ndarray) -> np.ndarray:
        sizes = totals[:, :1]
        return np.hstack([np.log1p(sizes), totals[:, 1:] / (sizes + _PRIOR_ROWS)])

    table, own = summary(whole), summary(whole[codes] - sums[folds, codes])
    centre, factor = own.mean(axis=0), [_inverse(each) for each in own.std(axis=0)]
    marks = np.random.default_rng(count).normal(size=(count, _MARKS))
    marks *= _MARK_LENGTH / np.linalg.norm(marks, axis=1, keepdims=True)
    marks[-1] = 0  # An unseen level is equally far from all.
    table, own = ((each - centre) * factor for each in (table, own))
    return np.hstack([table, marks], dtype="f"), np.hstack([own, marks[codes]], dtype="f")


def _inverse(spread: float) -> float:
    return 1 / float(spread) if spread > 1e-6 else 0.0
