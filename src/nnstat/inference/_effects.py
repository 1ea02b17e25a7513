"""Average effects: mean slopes, and mean differences between levels."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse import csc_array

from nnstat._errors import InputError, listing
from nnstat._table.parsed import Parsed
from nnstat._table.variables import Variable, find_variables
from nnstat.inference._study import Study, adder
from nnstat.inference._surface import Points, StandardErrors, Surface, chunks

FEW_VALUES = 20
"""The slope in a column with no more values than this is taken between neighbouring ones."""
_STEP = 0.05
"""Otherwise it is taken over this many standard deviations to each side."""
_MISSING = "(missing)"
_PASSES, _LEAST_POINTS, _FEWEST_ROWS = 12, 2**17, 32
"""With more levels than passes over the rows, the effects are averaged over a sample of them."""
_BATCH_POINTS, _MOST_CLOSELY = 8192, 200
_REPLICATES, _FEW_EVENTS = 32, 5


class Estimates(NamedTuple):
    """Each is (contrasts, subgroups), and NaN where a subgroup has no value of the variable."""

    corrected: np.ndarray
    own: np.ndarray
    errors: StandardErrors


class Contrasts(NamedTuple):
    """One variable's effects. `levels` are the reference and then the others; a slope has none."""

    variable: Variable
    names: list[str]
    levels: np.ndarray | None = None

    def most_rows(self, n_rows: int) -> int:
        """That each effect is averaged over."""
        n_settings = 2 if self.levels is None else len(self.levels)
        return max(_FEWEST_ROWS, max(_PASSES * n_rows, _LEAST_POINTS) // n_settings)

    def estimates(
        self, surface: Surface, study: Study, subgroups: np.ndarray, on_link: bool, straight: bool
    ) -> Estimates:
        """`subgroups` numbers each row's. `straight` asks for the derivative itself."""
        values, count = self.values(study), subgroups.max() + 1
        rows = np.arange(len(values))[~np.isnan(values) | (self.levels is not None)]
        most = max(_FEWEST_ROWS, self.most_rows(len(values)) // count)
        if len(rows) > self.most_rows(len(values)):
            rows = np.random.default_rng(0).permutation(rows)
            rows = np.concatenate([rows[subgroups[rows] == k][:most] for k in range(count)])
        shares = _averaging(study, rows, subgroups[rows], count)
        sums, found = shares.sum(axis=1).reshape(-1, count), []
        for batch in self._readings(surface, study, rows, shares, on_link, straight):
            batch = batch.reshape(-1, *sums.shape, batch.shape[1])
            readings = batch[:, 0].reshape(-1, batch.shape[3])
            errors = surface.spread(readings, closely=len(self.names) <= _MOST_CLOSELY)
            if study.is_sampled:  # Which rows were drawn moves an effect that differs among them.
                apart = batch[:, 1:, :, 0] - sums[1:] * batch[:, :1, :, 0]
                spread = np.sqrt((apart**2).mean(axis=1)).ravel()
                errors = errors.beside(StandardErrors(spread, 0 * spread + _REPLICATES))
            found.append([readings[:, 0], readings[:, 1], *errors])
        figures = np.hstack(found).reshape(4, -1, count)
        corrected, own, *rest = np.where(sums[0] > 0, figures, np.nan)
        return Estimates(corrected, own, StandardErrors(*rest))

    def rest_on_few_events(self, study: Study) -> np.ndarray:
        """For each: under a link, a level with hardly any events seems surer than it is."""
        if self.levels is None:
            return np.zeros(len(self.names), bool)
        levels, values = (np.nan_to_num(a, nan=np.inf) for a in (self.levels, self.values(study)))
        order = np.argsort(levels)
        places = order[np.searchsorted(levels[order][:-1], values)]
        kinds = (study.y > 0, study.y == 0)[: 1 + study.family.classifies]
        counts = [np.bincount(places, kind * study.frequencies, len(levels)) for kind in kinds]
        is_scarce = np.min(counts, axis=0) < _FEW_EVENTS
        return is_scarce[1:] | is_scarce[0]

    def values(self, study: Study) -> np.ndarray:
        return self.variable.values(study.parsed)

    def settings(self, study: Study) -> Parsed:
        """Rows whose differences from the first are the contrasts."""
        values = self.values(study)
        settings = [np.nanmin(values), np.nanmax(values)] if self.levels is None else self.levels
        return self._moved(study.parsed.take(np.zeros(len(settings), int)), np.array(settings))

    def _readings(
        self,
        surface: Surface,
        study: Study,
        rows: np.ndarray,
        shares: csc_array,
        on_link: bool,
        straight: bool,
    ) -> Iterator[np.ndarray]:
        """For some contrasts at a time: each row of `shares` under each."""
        j = study.variables.index(self.variable)

        def read(values: np.ndarray, weights: Any) -> np.ndarray:
            origins, weights, total = np.resize(rows, len(values)), csc_array(weights), 0.0
            for part in chunks(len(values), _BATCH_POINTS):
                moved = self._moved(study.parsed.take(origins[part]), values[part])
                total += surface.read(Points(moved, origins[part], j), weights[:, part], on_link)
            return np.asarray(total)

        if self.levels is None:
            values = self.values(study)[rows]
            low, high = _around(values, study.shares[rows], straight)
            slopes = shares / (high - low)
            yield read(np.concatenate([low, high]), scipy.sparse.hstack([-slopes, slopes]))
            return
        reference = read(np.repeat(self.levels[:1], len(rows)), shares)
        size = max(1, min(_BATCH_POINTS // len(rows), 256 // shares.shape[0]))
        for part in chunks(len(self.names), size):
            some = self.levels[1:][part]
            weights = scipy.sparse.kron(scipy.sparse.eye_array(len(some)), shares, "csc")
            yield read(np.repeat(some, len(rows)), weights) - np.tile(reference, (len(some), 1))

    def _moved(self, rows: Parsed, values: np.ndarray) -> Parsed:
        """A date keeps its season, so that its slope is the trend."""
        if self.levels is not None:
            return self.variable.replaced(rows, values)
        numbers = rows.numbers.copy()
        numbers[:, self.variable.numbers.start] = values
        return rows._replace(numbers=numbers)


def _averaging(study: Study, rows: np.ndarray, subgroups: np.ndarray, count: int) -> csc_array:
    """Each subgroup's mean. For a survey, copies follow in which the units have random signs."""
    shares = study.shares[rows]
    means = adder(subgroups, shares / np.bincount(subgroups, shares)[subgroups], count)
    size = _REPLICATES * study.is_sampled, len(study.unit_counts)
    signs = 2 * np.random.default_rng(0).integers(2, size=size, dtype=np.int8) - 1
    copies = [means * each[study.unit_of[rows]] for each in signs]
    return csc_array(scipy.sparse.vstack([means, *copies]))


def subgroups_of(study: Study, by: Any) -> tuple[int, list[Any], np.ndarray]:
    """The variable's position, its values in order, and each row's place among them."""
    if len(found := find_variables(study.variables, by, "by")) != 1:
        raise InputError("by takes one column. For several, join them into one before the fit.")
    variable = found[0]
    variable.refuse_if_text()
    values, places = np.unique(variable.values(study.parsed), return_inverse=True)
    if len(values) > FEW_VALUES:
        raise InputError(
            f"by takes a column of at most {FEW_VALUES} values, and {variable.name!r} has "
            f"{len(values):,}. Fit the model with that column cut into classes.",
            column=variable.name,
        )
    order = np.argsort(values if variable.code is None else variable.column.ranks[values])
    labels = [_label(variable, value) for value in values[order].tolist()]
    return study.variables.index(variable), labels, np.argsort(order)[places]


def _around(values: np.ndarray, weights: np.ndarray, straight: bool) -> list[np.ndarray]:
    distinct, places = np.unique(values, return_inverse=True)
    spread = np.sqrt(np.average((values - np.average(values, None, weights)) ** 2, None, weights))
    if straight:
        return [values - 1e-3 * spread, values + 1e-3 * spread]
    if len(distinct) <= FEW_VALUES:
        return [distinct[(places + side).clip(0, len(distinct) - 1)] for side in (-1, 1)]
    return [(values + side * _STEP * spread).clip(distinct[0], distinct[-1]) for side in (-1, 1)]


def contrasts_of(study: Study, reference: Any) -> list[Contrasts]:
    """`reference` maps variables to levels, or is one level for each variable that has it."""
    options = {variable: _levels(variable, study) for variable in study.variables}
    if reference is None or isinstance(reference, Mapping):
        stated = {
            find_variables(study.variables, str(name), "reference")[0]: level
            for name, level in (reference or {}).items()
        }
    else:
        stated = {v: reference for v, o in options.items() if _place(reference, o) is not None}
        if not stated:
            raise InputError(f"reference={reference!r} is no level of any column. Pass a level.")
    found = []
    for variable, levels in options.items():
        if variable in stated:
            variable.refuse_if_text()
        first = _place(stated[variable], levels) if variable in stated else 0
        if first is None:
            has = f"its levels are {listing(levels)}" if levels else "it is a number"
            level = stated[variable]
            raise InputError(f"reference: {variable.name!r} has no level {level!r}; {has}.")
        if labels := list(levels):
            base = labels.pop(first)
            if variable.code is not None:
                ranks = variable.column.ranks
                labels.sort(key=lambda label: ranks[int(levels[label])])
            labels.insert(0, base)
            names = [f"{label} vs {labels[0]}" for label in labels[1:]]
            found.append(Contrasts(variable, names, np.array([levels[name] for name in labels])))
        else:
            slope = "slope per day" if variable.column.kind == "date" else "slope"
            found.append(Contrasts(variable, [slope]))
    return found


def _levels(variable: Variable, study: Study) -> dict[str, float]:
    """The label and the value of each level, in order; none for a variable that has a slope."""
    if variable.column.basis:
        return {}
    values = variable.values(study.parsed)
    distinct = np.unique(values[~np.isnan(values)]).tolist()
    is_slope = len(distinct) > 2 or (variable.column.kind == "date" and len(distinct) == 2)
    if variable.code is None and is_slope:
        return {}
    distinct += [np.nan] * int(len(distinct) == 1 and np.isnan(values).any())
    return {_label(variable, value): value for value in distinct}


def _label(variable: Variable, value: Any) -> str:
    if variable.code is not None:
        return _MISSING if (level := variable.column.levels[value]) is None else level
    if np.isnan(value):
        return _MISSING
    if variable.column.kind == "date":
        return str(np.datetime_as_string(np.datetime64(round(value * 86_400), "s"), "auto"))
    return str(bool(value)) if variable.column.kind == "boolean" else f"{value:.15g}"


def _place(level: Any, levels: Mapping[str, float]) -> int | None:
    whole = isinstance(level, float) and level.is_integer()
    labels, label = list(levels), _MISSING if level is None else str(int(level) if whole else level)
    if label not in labels:
        labels, label = [each.casefold() for each in labels], label.casefold()
    return labels.index(label) if label in labels else None
