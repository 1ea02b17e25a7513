"""A regressor's errors against its predictions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nnstat._errors import InputError
from nnstat._table.targets import separate_target
from nnstat.explain._importance import truth_for
from nnstat.explain._mixing import sampled
from nnstat.explain._subject import Subject, explainable
from nnstat.plot._canvas import BLUE, GREY, ORANGE, bins, canvas, flag_training_rows, literal
from nnstat.plot._fonts import legible

_MOST_POINTS = 3000


@legible
def residuals(model: Any, X: Any, y: Any, *, output: Any = None, ax: Axes | None = None) -> Axes:
    """Observed minus predicted, against predicted. Give it held-out rows.

    The line is the mean residual among rows with a like prediction, with 95% bars. A bend shows
    bias, and a funnel noise of changing size. Of more than 3,000 rows, a sample is drawn as points.

    Parameters
    ----------
    output : name or position, optional
        Which of several targets.
    """
    table, y, _ = separate_target(X, y)
    if (record := explainable(model, table)).targets.classifies:
        raise InputError(
            f"plot.residuals needs a regressor, not a {type(model).__name__}. For a classifier, "
            "use plot.calibration.",
            kind="unsupported_model",
        )
    subject = Subject(record, output)
    observed, predicted = truth_for(subject, y, table.n_rows), subject.score(record.parse(table))
    ax = draw_residuals(ax, predicted, observed, np.ones(table.n_rows), subject.output.phrase)
    return flag_training_rows(ax, record, table)


def draw_residuals(
    ax: Axes | None, predicted: np.ndarray, observed: np.ndarray, weights: np.ndarray, name: str
) -> Axes:
    ax, errors = canvas(ax), observed - predicted
    shown = scatter_sample(ax, predicted, errors, weights)
    ax.axhline(0, color=GREY, linestyle="dashed", linewidth=1)
    if len(shown) >= 40:
        parts = bins(predicted, weights, 20)
        points = [_mean_and_margin(predicted[rows], errors[rows], weights[rows]) for rows in parts]
        centres, means, halves = np.array(points).T
        ax.vlines(centres, means - halves, means + halves, color=ORANGE, linewidth=1)
        ax.plot(centres, means, "o-", color=ORANGE, markersize=3, label="mean residual")
        ax.legend(frameon=False, fontsize=8)
    ax.set(xlabel=f"predicted {literal(name)}", ylabel="observed − predicted")
    return ax


def draw_agreement(
    ax: Axes | None, predicted: np.ndarray, observed: np.ndarray, weights: np.ndarray, name: str
) -> Axes:
    ax = canvas(ax)
    middle = predicted[scatter_sample(ax, predicted, observed, weights)].mean()
    ax.axline((middle, middle), slope=1, color=GREY, linestyle="dashed", linewidth=1)
    ax.set(xlabel=f"predicted {literal(name)}", ylabel=f"observed {literal(name)}")
    return ax


def scatter_sample(ax: Axes, across: np.ndarray, up: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Draw as many points as can be told apart, and return their rows."""
    shown, _ = sampled(weights, _MOST_POINTS)
    many = len(shown) > 600
    style: dict[str, Any] = {"alpha": 0.3 if many else 0.55, "linewidths": 0, "rasterized": many}
    ax.scatter(across[shown], up[shown], 7 if many else 14, BLUE, **style)
    ax.locator_params(axis="x", nbins=6)
    return shown


def _mean_and_margin(
    predicted: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> tuple[float, float, float]:
    shares = weights / weights.sum()
    mean = shares @ errors
    return shares @ predicted, mean, 1.96 * float(np.linalg.norm(shares * (errors - mean)))
