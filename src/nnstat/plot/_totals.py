"""Actual against expected counts or amounts, in sets of rows."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from nnstat._scoring.rates import Totals
from nnstat.plot._canvas import BLUE, ORANGE, canvas, literal

_LEVEL_LETTERS = 44
"""Labels of more letters in all are slanted."""


def draw_totals(
    ax: Axes | None, totals: Totals, labels: Sequence[str], across: str, up: str, joined: bool
) -> Axes:
    """The rates of each set, over bars for its exposure. `joined` is for sets in an order."""
    ax, places, exposure = canvas(ax), np.arange(len(labels)), totals.exposure
    heights, transform = exposure / exposure.max() / 5, ax.get_xaxis_transform()
    ax.bar(places, heights, 0.6, color="#e4e4e4", transform=transform, zorder=0)
    margins = 1.96 * np.sqrt(totals.variance) / exposure
    actual = totals.actual / exposure
    ax.vlines(places, (actual - margins).clip(0), actual + margins, color=BLUE, linewidth=1)
    ax.plot(places, actual, "o", color=BLUE, markersize=4, label="actual")
    style = "D-" if joined else "D"
    ax.plot(places, totals.expected / exposure, style, color=ORANGE, markersize=3, label="expected")
    labels = [literal(label, 16) for label in labels]
    is_slanted = len(labels) * max(map(len, labels)) > _LEVEL_LETTERS
    ax.set_xticks(places, labels, rotation=40 * is_slanted, ha="right" if is_slanted else "center")
    ax.set(xlabel=literal(across), ylabel=literal(up), xlim=(-0.6, len(labels) - 0.4))
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False, fontsize=8, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.98))
    return ax
