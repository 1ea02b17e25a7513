"""The prediction along one variable."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from nnstat.explain._effects import Curve, curve_on
from nnstat.explain._subject import explainable
from nnstat.plot._canvas import BLUE, GREY, canvas, literal
from nnstat.plot._fonts import legible

MOST_LEVELS = 16


@legible
def effect(
    model: Any,
    X: Any,
    variable: Any,
    *,
    level: float = 0.95,
    sample_weight: Any = None,
    output: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """`explain.effect` as a line, or as dots for up to 16 levels, with any confidence band.

    The marks under a line are quantiles: where they are far apart, there are few rows.
    """
    record = explainable(model, X)
    return draw_effect(ax, curve_on(record, X, variable, level, sample_weight, output))


def draw_effect(ax: Axes | None, curve: Curve) -> Axes:
    ax, name = canvas(ax), literal(curve.variable.name)
    response = f"effect on {literal(curve.response)}"
    if has_levels(curve):
        count = len(curve.effects)
        more = f" (the commonest {MOST_LEVELS} of {count:,})" if count > MOST_LEVELS else ""
        _dots(ax, curve)
        ax.set(xlabel=response, ylabel=name + more)
    else:
        _line(ax, curve)
        ax.set(xlabel=name, ylabel=response)
    return ax


def has_levels(curve: Curve) -> bool:
    return curve.variable.column.kind in ("category", "boolean")


def _line(ax: Axes, curve: Curve) -> None:
    values, effects = np.asarray(curve.values), curve.effects
    ax.plot(values, effects, color=BLUE, marker="o" if len(values) < 13 else "", markersize=4)
    if (half := curve.half_widths) is not None:
        ax.fill_between(values, effects - half, effects + half, color=BLUE, alpha=0.18, linewidth=0)
    ax.axhline(0, color=GREY, linestyle="dashed", linewidth=1)
    ax.vlines(values, 0, 0.025, transform=ax.get_xaxis_transform(), color=GREY, linewidth=0.8)
    if values.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        whole = bool((values == values.round()).all())
        ax.ticklabel_format(axis="x", useOffset=bool(np.ptp(values) < 1e-5 * np.abs(values).max()))
        ax.locator_params(axis="x", nbins=5, integer=whole)


def _dots(ax: Axes, curve: Curve) -> None:
    shown = np.sort(np.argsort(-curve.shares, kind="stable")[:MOST_LEVELS])
    places, effects = np.arange(len(shown)), curve.effects[shown]
    ax.plot(effects, places, "o", color=BLUE, zorder=3)
    if curve.half_widths is not None:
        half = curve.half_widths[shown]
        ax.hlines(places, effects - half, effects + half, color=BLUE, alpha=0.45, linewidth=2.5)
    ax.axvline(0, color=GREY, linestyle="dashed", linewidth=1)
    labels = ["(missing)" if curve.values[at] is None else curve.values[at] for at in shown]
    ax.set_yticks(places, [literal(label, most=22) for label in labels])
    ax.locator_params(axis="x", nbins=5)
    ax.set_ylim(len(shown) - 0.4, -0.6)
