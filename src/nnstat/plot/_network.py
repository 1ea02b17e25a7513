"""A network's graph."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from nnstat._families.mixture import MixtureFamily
from nnstat._network.architecture import Architecture
from nnstat._table.coding import CLASSES, Targets
from nnstat.plot._canvas import BLUE, GREY, ORANGE, canvas, literal, one_network
from nnstat.plot._fonts import legible

_MOST_UNITS = 24


@legible
def network(model: Any, *, ax: Axes | None = None) -> Axes:
    """The units and the edges: blue is positive, orange negative, and wider is larger.

    Masked edges are absent, and skip edges dashed. Of a layer with more than 24 units, those with
    the largest weights are drawn. Biases are not.
    """
    record, predictor = one_network(model, "network")
    architecture, ax = predictor.network.architecture, canvas(ax)
    coefs = [layer[:-1] for layer in predictor.network.layers]
    sizes = [np.abs(weights) for weights in coefs]
    strengths = [size.sum(axis=1) for size in sizes] + [sizes[-1].sum(axis=0)]
    shown = [np.sort(np.argsort(-s, kind="stable")[:_MOST_UNITS]) for s in strengths]
    tallest = max(map(len, shown))
    heights = [(len(s) / 2 - 0.5 - np.arange(len(s))) * (tallest / len(s)) ** 0.6 for s in shown]
    bundles = [(depth, depth + 1, weights) for depth, weights in enumerate(coefs)]
    if architecture.skip:
        bundles.append((0, len(coefs), architecture.skip_edges(predictor.network.parameters)))
    largest = max(np.abs(weights).max() for *_, weights in bundles) or 1.0

    along = np.linspace(0, 1, 20)
    for start, end, weights in bundles:
        weights = weights[np.ix_(shown[start], shown[end])]
        pairs = np.argwhere(weights)[np.argsort(np.abs(weights[weights != 0]))]  # largest on top
        values = weights[*pairs.T]
        is_skip = end - start > 1
        arch = 0.15 * tallest * np.sin(np.pi * along) * is_skip  # clears the units between
        ups = [np.linspace(heights[start][i], heights[end][j], 20) + arch for i, j in pairs]
        edges = LineCollection(
            [np.column_stack([start + along * (end - start), up]) for up in ups],
            colors=[BLUE if value > 0 else ORANGE for value in values],
            linewidths=(0.2 + 4 * np.abs(values) / largest).tolist(),
            linestyles="dashed" if is_skip else "solid",
            alpha=0.7,
        )
        ax.add_collection(edges)
    for depth, height in enumerate(heights):
        area = min(220, 2000 / tallest)
        ax.scatter([depth] * len(height), height, area, "white", edgecolors=GREY, zorder=3)

    names = list(record.encoding.feature_names()), _output_names(architecture, record.targets)
    style: dict[str, Any] = {"textcoords": "offset points", "va": "center", "fontsize": 8}
    for depth, side, titles in zip((0, len(coefs)), (-1, 1), names, strict=True):
        align = "left" if side > 0 else "right"
        for unit, height in zip(shown[depth], heights[depth], strict=True):
            ax.annotate(literal(titles[unit]), (depth, height), (11 * side, 0), ha=align, **style)
    kinds = ["inputs", *[architecture.activation] * (len(coefs) - 1), "outputs"]
    counts = [
        f"{len(s)}" if len(s) == len(every) else f"{len(s)} of {len(every)}"
        for s, every in zip(shown, strengths, strict=True)
    ]
    ax.set_xticks(range(len(kinds)), [f"{k}\n({n})" for k, n in zip(kinds, counts, strict=True)])
    ax.set(yticks=[], xlim=(-0.15, len(coefs) + 0.15), ylim=(-0.6 * tallest, 0.62 * tallest))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    keys = [Line2D([], [], color=colour, linewidth=4.2, alpha=0.7) for colour in (BLUE, ORANGE)]
    labels = [f"weight +{largest:.2g}", f"weight −{largest:.2g}"]
    ax.legend(keys, labels, frameon=False, ncols=2, loc="upper center", fontsize=8, borderaxespad=0)
    return ax


def _output_names(architecture: Architecture, targets: Targets) -> list[Any]:
    count = architecture.n_outputs
    if isinstance(architecture.family, MixtureFamily):
        parts = architecture.family.n_components(architecture.head_shape)
        each = {"weight": 1, "mean": targets.count, "scale": count // parts - 1 - targets.count}
        return [
            f"{kind} {j + 1}" for kind, n in each.items() for j in range(parts) for _ in range(n)
        ]
    return list(targets.classes[-count:] if targets.kind == CLASSES else targets.titles)
