"""The variables that matter most."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nnstat._table.targets import separate_target
from nnstat.explain._importance import Importances, measure_on
from nnstat.explain._subject import Subject, explainable
from nnstat.plot._canvas import BLUE, GREY, canvas, flag_training_rows, literal
from nnstat.plot._fonts import legible

MOST_BARS = 20


@legible
def importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    output: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """`explain.importance` as bars with 95% intervals, for the top 20. Give it held-out rows."""
    table, y, _ = separate_target(X, y)
    subject = Subject(explainable(model, table), output)
    ax = draw_importance(ax, measure_on(subject, table, y, sample_weight))
    return flag_training_rows(ax, subject.model, table)


def draw_importance(ax: Axes | None, ranked: Importances) -> Axes:
    ax, names = canvas(ax), ranked.names[:MOST_BARS]
    places, rises, halves = np.arange(len(names)), ranked.rises, 1.96 * ranked.errors
    ax.barh(places, rises[:MOST_BARS], 0.65, color=BLUE)
    lower, upper = (rises - halves)[:MOST_BARS], (rises + halves)[:MOST_BARS]
    ax.hlines(places, lower, upper, color="black", linewidth=1)
    ax.axvline(0, color=GREY, linewidth=1)
    ax.set_yticks(places, [literal(name, most=30) for name in names])
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel=f"rise in {literal(ranked.loss)}", ylim=(len(names) - 0.4, -0.6))
    if len(ranked.names) > MOST_BARS:
        ax.set_ylabel(f"the top {MOST_BARS} of {len(ranked.names):,} variables")
    return ax
