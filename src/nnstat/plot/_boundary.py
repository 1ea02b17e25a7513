"""A classifier's decisions over the plane of two columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from nnstat._errors import InputError, listing, silenced
from nnstat._model.kernel import KernelPredictor
from nnstat._model.margin import MarginPredictor
from nnstat._model.record import Model
from nnstat._table.forks import require_polars_threads
from nnstat._table.frames import Table, as_table
from nnstat._table.targets import as_class_target, recode, separate_target
from nnstat.plot._canvas import GREY, canvas, colours, literal
from nnstat.plot._classifiers import Classifier, as_classifier
from nnstat.plot._fonts import legible

_GRID = 250


@legible
def boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    variables: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The region of each class, with the rows on top.

    A two-class margin model also gets its margins (dashed) and, if X is its training table, rings
    around its support vectors.

    Parameters
    ----------
    model : fitted classifier
    X : table
    y : array or column name, optional
        The rows' true classes, for their colours.
    variables : two names or positions, optional
        Needed if the model uses more than two columns. The others stay at their medians or modes.
    """
    if (classifier := as_classifier(model)) is None:
        raise InputError(
            "plot.boundary needs a classifier that gives each row one class.",
            kind="unsupported_model",
        )
    require_polars_threads()
    table, y, _ = (as_table(X), None, ()) if y is None else separate_target(X, y)
    pair = _plane(classifier.model, table, variables)
    points = [table.series(position).cast(pl.Float64) for position in pair]
    across, up = np.meshgrid(*(_span(series.drop_nulls().to_numpy()) for series in points))
    grid = _grid_table(table, dict(zip(pair, (across.ravel(), up.ravel()), strict=True)))
    classes, ax = classifier.classes, canvas(ax)
    with silenced():
        _shade(ax, classifier, grid, across, up)

    first, second = (series.to_numpy() for series in points)
    if y is None:
        ax.scatter(first, second, 14, GREY)
    else:
        codes = recode(as_class_target(y, table.n_rows), classes, "Plot only the model's classes.")
        for code, (label, shade) in enumerate(zip(classes, colours(len(classes)), strict=True)):
            own = codes == code
            ax.scatter(first[own], second[own], 14, color=shade, label=literal(label))
    if (rings := _support_rows(classifier.model, table)) is not None:
        style: dict[str, Any] = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.7}
        ax.scatter(first[rings], second[rings], 60, label="support vectors", **style)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="best", fontsize=8, ncols=1 + len(classes) // 12)
    ax.set(xlabel=literal(points[0].name), ylabel=literal(points[1].name))
    return ax


def _shade(ax: Axes, classifier: Classifier, grid: Any, x: np.ndarray, y: np.ndarray) -> None:
    """Each class's region, and the boundary and the margins of two."""
    classes, predicted = classifier.classes, classifier.predict(grid)
    decided = recode(as_class_target(predicted, x.size), classes, "").reshape(x.shape)
    shades, last = ListedColormap(colours(len(classes))), len(classes) - 0.5
    ax.pcolormesh(x, y, decided, cmap=shades, vmin=-0.5, vmax=last, alpha=0.15, rasterized=True)
    if len(classes) == 2:
        score, levels = _two_class_score(classifier, grid)
        score, styles = score.reshape(x.shape), ["dashed" if level else "solid" for level in levels]
        ax.contour(x, y, score, levels, colors="black", linestyles=styles, linewidths=1)


def _plane(model: Model | None, table: Table, variables: Sequence[Any] | None) -> list[int]:
    names = list(table.names or (f"x{j}" for j in range(table.n_columns)))
    if variables is None:
        named = table.names is not None and model is not None and model.encoding.has_names
        variables = model.encoding.required if model and named else names
    found: list[Any] = [
        v if v in range(len(names)) else Table(table.source, tuple(names)).positions([str(v)])[0]
        for v in variables
    ]
    pair = [position for position in found if position is not None]
    is_pair = len(found) == len(set(pair)) == 2
    if not (is_pair and all(table.series(j).dtype.is_numeric() for j in pair)):
        raise InputError(
            f"plot.boundary needs two numeric columns, not {listing(variables)}. Pass variables= "
            f"as two of {listing(names)}."
        )
    return pair


def _span(values: np.ndarray) -> np.ndarray:
    margin = 0.08 * (np.ptp(values) or 1.0)
    return np.linspace(values.min() - margin, values.max() + margin, _GRID)


def _grid_table(table: Table, varied: dict[int, np.ndarray]) -> Any:
    columns = []
    for position in range(table.n_columns):
        series = table.series(position)
        if position in varied:
            columns.append(pl.Series(series.name, varied[position]))
            continue
        present = series.drop_nulls().sort()
        is_text = series.dtype == pl.String
        middle = present.mode().sort() if is_text else present[len(present) // 2 :]
        columns.append((middle if len(middle) else series).new_from_index(0, _GRID**2))
    frame = pl.DataFrame(columns)
    return frame.to_numpy() if table.is_numeric else frame


def _two_class_score(classifier: Classifier, grid: Any) -> tuple[np.ndarray, list[float]]:
    """A score that is 0 on the boundary, and the levels at which to draw it."""
    if (model := classifier.model) and isinstance(machine := model.predictor, MarginPredictor):
        margin = machine.margin  # One class has neither slack nor edges.
        width = margin.width if margin and margin.slack is not None else np.inf
        if 0 < width < np.inf:
            return machine.signed_distance(model, grid), [-width / 2, 0, width / 2]
    if classifier.probabilities is not None:
        return classifier.probabilities(grid)[:, 1] - 0.5, [0]
    return classifier.decision_values(grid), [0]


def _support_rows(model: Model | None, table: Table) -> np.ndarray | None:
    if model and isinstance(model.predictor, KernelPredictor) and model.trained_on(table):
        return model.predictor.expansion.support
    return None
