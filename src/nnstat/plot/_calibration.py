"""What a model promises against what happens."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nnstat._errors import InputError
from nnstat._estimators.uncertainty import Intervals
from nnstat._table.frames import Table
from nnstat._table.targets import as_class_target, as_numeric_target, recode, separate_target
from nnstat.plot._canvas import BLUE, GREY, canvas, chosen_target, literal


def calibration(model: Any, X: Any, y: Any, *, output: Any = None, ax: Axes | None = None) -> Axes:
    """Observed against promised frequencies, with 95% bars. Give it unseen rows.

    A regressor shows the coverage of `predict_interval` at each level. A classifier shows how often
    a class occurs among rows with a like probability of it.

    Parameters
    ----------
    output : optional
        Which target, or which class. Without it, two classes show the second, and more show each
        row's most probable class.
    """
    table, y, _ = separate_target(X, y)
    if isinstance(model, Intervals):
        promised, events, titles = _coverage(model, table, y, output)
    elif hasattr(model, "predict_proba") and not getattr(model, "_multilabel", False):
        promised, events, titles = _reliability(model, table, y, output)
    else:
        raise InputError(
            f"plot.calibration needs intervals or class probabilities, and this "
            f"{type(model).__name__} has neither. For an SVC, pass probability=True."
        )
    ax = canvas(ax)
    share, count = np.array([(event.mean(), len(event)) for event in events]).T
    # Wilson's interval, which stays inside 0 to 1.
    centre = (share + 1.92 / count) / (1 + 3.84 / count)
    half = 1.96 * np.sqrt(share * (1 - share) / count + 0.96 / count**2) / (1 + 3.84 / count)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="dashed", linewidth=1)
    ax.vlines(promised, centre - half, centre + half, color=BLUE, alpha=0.4)
    ax.plot(promised, share, "o-", color=BLUE, markersize=4)
    ax.set(xlabel=titles[0], ylabel=titles[1], xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if hasattr(model, "encoder_") and model._was_trained_on(table):
        ax.set_title("On the training rows, which flatter the model", fontsize=10)
    return ax


Curve = tuple[list[float], list[np.ndarray], tuple[str, str]]


def _coverage(model: Intervals, table: Table, y: Any, output: Any) -> Curve:
    targets = as_numeric_target(y, table.n_rows)
    k, name = chosen_target(model, targets.shape[1], output)
    levels, events = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95], []
    for level in levels:
        lower, upper = model.predict_interval(table, level).reshape(table.n_rows, -1, 2)[:, k].T
        events.append((lower <= targets[:, k]) & (targets[:, k] <= upper))
    return levels, events, ("level of the interval", f"share of {name} covered")


def _reliability(model: Any, table: Table, y: Any, output: Any) -> Curve:
    classes, chances = model.classes_.tolist(), model.predict_proba(table.source)
    codes = recode(
        as_class_target(y, table.n_rows), model.classes_, "Plot only the model's classes."
    )
    if output is not None and output not in classes:
        raise InputError(f"output={output!r} is not one of the classes {classes}.")
    if output is None and len(classes) > 2:
        asked, name = chances.argmax(axis=1), "the predicted class"
    else:
        position = 1 if output is None else classes.index(output)
        asked, name = np.full(len(codes), position), literal(classes[position])
    chance = chances[np.arange(len(codes)), asked]
    bins = np.array_split(np.argsort(chance), int(np.clip(len(codes) // 25, 1, 10)))
    promised, events = [chance[b].mean() for b in bins], [(codes == asked)[b] for b in bins]
    return promised, events, (f"probability of {name}", "observed frequency")
