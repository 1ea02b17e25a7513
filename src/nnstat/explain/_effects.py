"""Accumulated local effects (Apley and Zhu): how the prediction moves along one variable.

The variable's values are knots on a line. The step between two neighbours is measured only on rows
that lie there, so no row is taken far from where it is. The steps are then added up. Levels have no
neighbours, so they are compared on all rows, as the average effects of inference compare them.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse

from nnstat._ensemble.conformal import check_level
from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._schedule import cached_property
from nnstat._table.columns import DAYS_IN
from nnstat._table.frames import as_frame, as_table
from nnstat._table.parsed import Parsed
from nnstat._table.targets import as_weights, beside
from nnstat._table.variables import Variable, dense, find_variables
from nnstat.explain._mixing import sampled
from nnstat.explain._subject import Subject, explainable

_STEPS = {"date": 48}
_USUAL_STEPS = 20
_MOST_ROWS = 4000
_LEAST_ROWS_PER_STEP = 4
_MOST_BANDED_KNOTS = 300
_MOST_BANDED_CELLS = 2**25


class Curve(NamedTuple):
    variable: Variable
    values: list[Any] | np.ndarray
    """Numbers, booleans, dates or levels."""
    effects: np.ndarray
    half_widths: np.ndarray | None
    shares: np.ndarray
    """Of the rows, at or near each value."""
    response: str
    """What the effects are on, in words."""

    def as_columns(self) -> dict[str, Any]:
        half = np.nan if self.half_widths is None else self.half_widths
        bounds = {"lower": self.effects - half, "upper": self.effects + half}
        return {"value": self.values, "effect": self.effects, **bounds}


class Line(NamedTuple):
    knots: np.ndarray
    """Numbers in rising order, or the codes of levels."""
    shares: np.ndarray
    steps: list[np.ndarray]
    """The rows on which each step is measured."""


def effect(
    model: Any,
    X: Any,
    variable: Any,
    *,
    level: float = 0.95,
    sample_weight: Any = None,
    output: Any = None,
) -> Any:
    """How the prediction changes along one variable, with the others as they are in the rows.

    The effect is in the target's units, or for a classifier in probability (without probabilities,
    in decision value), and averages 0 over the rows. It describes the model, not causes.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : table
        The training rows, for a confidence band.
    variable : name or position
        A number, a boolean, a date or a category, but not free text.
    level : float, default=0.95
        Of the confidence band, at each value by itself.
    sample_weight : array or column name, optional
        Frequencies.
    output : optional
        Which class or target. Needed with several targets or more than two classes.

    Returns
    -------
    DataFrame
        ``value, effect, lower, upper``. The bounds are null where no valid band exists.

    Examples
    --------
    >>> import nnstat
    >>> model = nnstat.MLPRegressor.from_weights([[[3], [1]]], [[0]], activation="identity")
    >>> nnstat.explain.effect(model, [[0, 5], [2, 7]], "x0")["effect"].to_list()
    [-3.0, 3.0]
    """
    table = as_table(X)
    curve = curve_on(explainable(model, table), table, variable, level, sample_weight, output)
    columns = curve.as_columns()
    return as_frame(columns, True) if table.is_pandas else pl.DataFrame(columns, nan_to_null=True)


def curve_on(
    model: Model, X: Any, variable: Any, level: float, sample_weight: Any, output: Any
) -> Curve:
    """From a user's own arguments."""
    subject, table = Subject(model, output), as_table(X)
    check_level(level)
    found = find_variables(subject.variables, variable, "variable")
    if len(found) != 1:
        raise InputError("An effect is of one variable. Ask for each in turn.")
    if not (column := found[0].column).used:
        raise InputError(
            f"The model does not use {column.name!r} ({column.reason}), so it has no effect. "
            "Choose another variable.",
            kind="unused_column",
            column=column.name,
        )
    weights = as_weights(beside(table, sample_weight, "sample_weight"), table.n_rows)
    return Effects(subject, subject.read(table), weights).curve(found[0], level)


class Effects:
    """The curves of one model on one table, which share the work behind their confidence bands."""

    def __init__(
        self, subject: Subject, parsed: Parsed, weights: np.ndarray, banded: bool = True
    ) -> None:
        self._subject, self._parsed, self._weights, self._banded = subject, parsed, weights, banded

    def curve(self, variable: Variable, level: float = 0.95) -> Curve:
        variable.refuse_if_text()
        usual = self._subject.model.encoding.scaling.without_absurd(self._parsed.numbers)
        values = variable.values(self._parsed._replace(numbers=usual))
        known = values >= 0 if variable.code is not None else ~np.isnan(values)
        if not len(present := np.flatnonzero(known & (self._weights > 0))):
            raise InputError(
                f"X has no value of {variable.name!r} that the model knows. Pass rows with some.",
                kind="no_known_values",
                column=variable.name,
            )
        if variable.code is None:
            line = _number_line(variable, values, present, self._weights)
        else:
            line = _level_line(values, present, self._weights)
        effects, half_widths = self._along(variable, line, level)
        order = np.argsort(
            line.knots if variable.code is None else variable.column.ranks[line.knots]
        )
        return Curve(
            variable,
            _as_the_users(variable, line.knots[order]),
            effects[order],
            None if half_widths is None else half_widths[order],
            line.shares[order],
            self._subject.response_name,
        )

    @cached_property
    def _bands(self) -> Any:
        from nnstat.inference._confidence_bands import bands_for

        if not (self._banded and self._subject.has_learned):
            return None
        if np.prod(self._parsed.numbers.shape) > _MOST_BANDED_CELLS:
            return None
        return bands_for(self._subject.model, dense(self._parsed), self._subject.output.position)

    def _along(
        self, variable: Variable, line: Line, level: float
    ) -> tuple[np.ndarray, np.ndarray | None]:
        if not line.steps:
            return np.zeros(1), None
        subject = self._subject
        most = max(_LEAST_ROWS_PER_STEP, subject.most_rows(_MOST_ROWS) // len(line.steps))
        if variable.code is None:
            samples = [sampled(self._weights[members], most) for members in line.steps]
        else:
            samples = [sampled(self._weights[line.steps[0]], most)] * len(line.steps)
        own = np.concatenate([rows[at] for rows, (at, _) in zip(line.steps, samples, strict=True)])
        shares = np.concatenate([weights / weights.sum() for _, weights in samples])
        step = np.repeat(np.arange(len(samples)), [len(at) for at, _ in samples])
        # Each row appears at the start of its step, and again at the end.
        ends = line.knots[np.concatenate([step, step + 1])]
        rows = _moved(variable, dense(self._parsed.take(np.tile(own, 2))), ends, line)
        differences = scipy.sparse.csr_array(
            (np.concatenate([-shares, shares]), (np.tile(step, 2), np.arange(len(ends))))
        )

        def accumulated(steps: np.ndarray) -> np.ndarray:
            heights = np.concatenate([np.zeros_like(steps[:1]), steps.cumsum(axis=0)])
            return heights - line.shares @ heights

        answers = subject.evaluate(len(ends), lambda at: subject.response(rows.take(at)))
        effects = accumulated(differences @ answers)
        if len(line.knots) > _MOST_BANDED_KNOTS or self._bands is None:
            return effects, None
        return effects, self._bands.half_widths(rows, accumulated(differences.toarray()), level)


def _level_line(codes: np.ndarray, present: np.ndarray, weights: np.ndarray) -> Line:
    levels, which = np.unique(codes[present], return_inverse=True)
    mass = np.bincount(which, weights[present])
    return Line(levels, mass / mass.sum(), [present] * (len(levels) - 1))


def _number_line(
    variable: Variable, values: np.ndarray, present: np.ndarray, weights: np.ndarray
) -> Line:
    present = present[np.argsort(values[present], kind="stable")]
    values, weights = values[present], weights[present]
    knots = _knots(values, weights, _STEPS.get(variable.column.kind, _USUAL_STEPS))
    if len(knots) == 1:
        return Line(knots, np.ones(1), [])
    # A row between two knots is shared between them, so that the line's mean over rows is 0.
    step = np.clip(np.searchsorted(knots, values) - 1, 0, len(knots) - 2)
    onward = (values - knots[step]) / np.diff(knots)[step]
    shares = np.bincount(step, weights * (1 - onward), len(knots))
    shares += np.bincount(step + 1, weights * onward, len(knots))
    firsts, lasts = (np.searchsorted(values, knots, side) for side in ("left", "right"))
    steps = [present[first:last] for first, last in zip(firsts[:-1], lasts[1:], strict=True)]
    return Line(knots, shares / shares.sum(), steps)


def _knots(values: np.ndarray, weights: np.ndarray, n_steps: int) -> np.ndarray:
    """The quantiles of some sorted values, or all of them if few differ."""
    distinct, starts = np.unique(values, return_index=True)
    if len(distinct) <= n_steps + 1:
        return distinct
    # A very common value, such as the zero of an amount, must leave knots for the others.
    mass = np.add.reduceat(weights, starts)
    for _ in range(n_steps):
        mass = np.minimum(mass, mass.sum() / n_steps)
    levels = np.linspace(0, 1, n_steps + 1)
    return np.unique(np.quantile(distinct, levels, weights=mass, method="inverted_cdf"))


def _moved(variable: Variable, rows: Parsed, values: np.ndarray, line: Line) -> Parsed:
    """A date keeps its place in cycles too short for the steps, which would show them as noise."""
    moved = variable.replaced(rows, values)
    for number, cycle in enumerate(variable.column.cycles):
        if DAYS_IN[cycle] < 4 * np.median(np.diff(line.knots)):
            first = variable.numbers.start + 1 + 2 * number
            moved.numbers[:, first : first + 2] = rows.numbers[:, first : first + 2]
    return moved


def _as_the_users(variable: Variable, knots: np.ndarray) -> list[Any] | np.ndarray:
    column = variable.column
    if variable.code is not None:
        return [column.levels[code] for code in knots]
    if column.kind == "date":
        return (knots * 86_400e3).round().astype("M8[ms]").astype("M8[us]")
    is_boolean = column.kind == "boolean" and np.isin(knots, (0, 1)).all()
    return knots.astype(bool) if is_boolean else knots
