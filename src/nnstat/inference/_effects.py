"""Average effects: mean slopes, and mean differences between levels."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError, listing
from nnstat._table.parsed import Parsed
from nnstat._table.variables import Variable, find_variables
from nnstat.inference._study import Study
from nnstat.inference._surface import Surface, combined

_FEW_VALUES = 20
"""The slope in a column with no more values than this is taken between neighbouring ones."""
_STEP = 0.05
"""Otherwise it is taken over this many standard deviations to each side."""
_MISSING = "(missing)"


class Contrasts(NamedTuple):
    """One variable's effects. `levels` are the reference and then the others; a slope has none."""

    variable: Variable
    names: list[str]
    levels: np.ndarray | None = None

    def read(self, surface: Surface, study: Study, on_link: bool, straight: bool) -> np.ndarray:
        """One reading for each name. `straight` asks for the derivative itself."""

        def mean(rows: Parsed, weights: np.ndarray) -> np.ndarray:
            return combined(surface, rows, weights[None], on_link)

        if self.levels is not None:
            shares = study.frequencies / study.size
            means = [mean(self.variable.replaced(study.parsed, v), shares) for v in self.levels]
            return np.vstack(means[1:]) - means[0]
        values = self.variable.values(study.parsed)
        known = np.flatnonzero(~np.isnan(values))
        rows, shares = study.parsed.take(known), study.frequencies[known]
        ends = _around(values[known], shares, straight)
        weights = shares / shares.sum() / (ends[1] - ends[0])
        low, high = (mean(self._moved(rows, end), weights) for end in ends)
        return high - low

    def _moved(self, rows: Parsed, values: np.ndarray) -> Parsed:
        """A date keeps its season, so that its slope is the trend."""
        numbers = rows.numbers.copy()
        numbers[:, self.variable.numbers.start] = values
        return rows._replace(numbers=numbers)

    def settings(self, study: Study) -> np.ndarray:
        """Values of the variable whose differences from the first are the contrasts."""
        if self.levels is not None:
            return self.levels
        values = self.variable.values(study.parsed)
        return np.array([np.nanmin(values), np.nanmax(values)])


def _around(values: np.ndarray, weights: np.ndarray, straight: bool) -> list[np.ndarray]:
    distinct, places = np.unique(values, return_inverse=True)
    spread = np.sqrt(np.average((values - np.average(values, None, weights)) ** 2, None, weights))
    if straight:
        return [values - 1e-3 * spread, values + 1e-3 * spread]
    if len(distinct) <= _FEW_VALUES:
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
    if variable.code is not None:
        labels = variable.column.levels
        return {_MISSING if labels[code] is None else labels[code]: code for code in distinct}
    if len(distinct) > 2 or (variable.column.kind == "date" and len(distinct) == 2):
        return {}
    spell = (lambda v: str(bool(v))) if variable.column.kind == "boolean" else "{:.15g}".format
    levels = {spell(value): value for value in distinct}
    return levels | ({_MISSING: np.nan} if len(distinct) == 1 and np.isnan(values).any() else {})


def _place(level: Any, levels: Mapping[str, float]) -> int | None:
    whole = isinstance(level, float) and level.is_integer()
    labels, label = list(levels), _MISSING if level is None else str(int(level) if whole else level)
    if label not in labels:
        labels, label = [each.casefold() for each in labels], label.casefold()
    return labels.index(label) if label in labels else None
