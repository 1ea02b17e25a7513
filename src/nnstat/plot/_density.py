"""Predicted densities."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._table.frames import Table, as_table
from nnstat._table.targets import as_numeric_target, separate_target
from nnstat.distributions._internal import marginal
from nnstat.distributions._skewed import Counts
from nnstat.explain._importance import truth_for
from nnstat.explain._pipelines import record_if_own
from nnstat.explain._subject import Subject
from nnstat.plot._canvas import ORANGE, canvas, colours, literal
from nnstat.plot._fonts import legible

_MOST_CURVES = 8


@legible
def density(
    model: Any, X: Any, y: Any = None, *, output: Any = None, ax: Axes | None = None
) -> Axes:
    """The predicted density of the target.

    Each of the first eight rows of X gets a curve. With more rows and a model of one numeric
    column, the density is shaded along that column instead.

    Parameters
    ----------
    model : TabularRegressor, MLPRegressor or MDNRegressor
    X : table
    y : array or column name, optional
        Observed targets, to mark.
    output : name or position, optional
        Which of several targets.
    """
    table, y, _ = (as_table(X), None, ()) if y is None else separate_target(X, y)
    if (record := record_if_own(model, table)) is None or not record.predictor.has_distribution:
        raise InputError(
            f"plot.density needs a predictive distribution, which a {type(model).__name__} lacks. "
            "Use TabularRegressor, MLPRegressor or MDNRegressor.",
            kind="unsupported_model",
        )
    distribution, subject = record.distribution(table), Subject(record, output)
    k, name = subject.output.position, literal(subject.output.phrase)
    seen = None if y is None else _observed(subject, y, table.n_rows)
    ax, column = canvas(ax), _only_number(record, table)
    if column is None or table.n_rows <= _MOST_CURVES:
        _curves(ax, marginal(distribution[:_MOST_CURVES], k), seen)
        ax.set(xlabel=name, ylabel="probability" if isinstance(distribution, Counts) else "density")
        if table.n_rows > _MOST_CURVES:
            ax.set_title(f"The first {_MOST_CURVES} of {table.n_rows:,} rows", fontsize=10)
        return ax

    x = column.cast(pl.Float64).to_numpy()
    across = np.linspace(np.nanmin(x), np.nanmax(x), 200)
    rows = {table.series(j).name: np.zeros(200) for j in range(table.n_columns)}
    rows[column.name] = across
    along = marginal(record.distribution(pl.DataFrame(rows), quiet=True), k)
    up, heights = _heights(along)
    ax.pcolormesh(across, up, heights, cmap="Blues", norm=PowerNorm(0.5), rasterized=True)
    ax.plot(across, along.mean(), color=ORANGE, label="mean")
    if seen is not None:
        ax.scatter(x, seen, 5, "black", alpha=0.5, linewidths=0, label="observed")
    ax.legend(loc="upper left", fontsize=8)
    ax.set(xlabel=literal(column.name), ylabel=name)
    return ax


def _observed(subject: Subject, y: Any, n_rows: int) -> np.ndarray:
    """A single column is taken for the target that is drawn, unless it has another's name."""
    values = as_numeric_target(y, n_rows)
    is_named = getattr(y, "name", None) in subject.model.targets.names
    return values[:, 0] if values.shape[1] == 1 and not is_named else truth_for(subject, y, n_rows)


def _only_number(model: Model, table: Table) -> pl.Series | None:
    positions = model.encoding.locate(table, model.name)
    used = [(c.kind, at) for c, at in zip(model.encoding.columns, positions, strict=True) if c.used]
    kind, position = used[0] if len(used) == 1 else (None, None)
    return table.series(position) if kind == "number" and position is not None else None


def _heights(distribution: Any) -> tuple[np.ndarray, np.ndarray]:
    """The mean density in each of many narrow bins, so that mass on a bound shows.

    A bin of counts has whole numbers, so its height is the probability of one of them.
    """
    low, high = distribution.ppf(0.002).min(), distribution.ppf(0.998).max()
    pad = 0.05 * (high - low) or 0.5
    edges = np.linspace(low - pad, high + pad, 401)
    if isinstance(distribution, Counts):
        step = 1 + (high - low) // 400
        edges = np.arange(low, high + 3 * step, step) - 0.5
    masses = np.diff(distribution.cdf(edges[:, None]), axis=0)
    return (edges[1:] + edges[:-1]) / 2, masses / (edges[1] - edges[0])


def _curves(ax: Axes, distribution: Any, seen: np.ndarray | None) -> None:
    values, heights = _heights(distribution)
    for row, shade in enumerate(colours(len(distribution))):
        marker = "." if isinstance(distribution, Counts) and len(values) < 80 else ""
        ax.plot(values, heights[:, row], marker=marker, color=shade, label=f"row {row + 1}")
        ax.fill_between(values, heights[:, row], color=shade, alpha=0.12, linewidth=0)
        if seen is not None:
            ax.axvline(seen[row], color=shade, linestyle="dotted")
    ax.set_ylim(bottom=0)
    title = None if seen is None else "dotted: observed"
    ax.legend(frameon=False, fontsize=8, title=title, title_fontsize=8)
