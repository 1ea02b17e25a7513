"""The look that all figures share."""

import re
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from nnstat._errors import InputError, ProcessLock
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._table.frames import Table
from nnstat.explain._pipelines import unwrapped

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#777777"
_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442", "#000000")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

style_lock = ProcessLock()
"""Held while drawing: matplotlib has one style for all threads, and the report sets its own."""


def colours(count: int) -> list[Any]:
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    return [colormaps["turbo"](k / (count - 1)) for k in range(count)]


def canvas(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object, most: int = 60) -> str:
    """A user's name or label, which matplotlib would otherwise read as a formula or hide."""
    plain = _UNPRINTABLE.sub(" ", str(text))
    if len(plain) > most:  # Long names tend to differ at one end or the other.
        plain = f"{plain[: most - most // 3 - 1]}…{plain[-(most // 3) :]}"
    escaped = plain.replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def flag_training_rows(ax: Axes, model: Model | None, table: Table) -> Axes:
    if model is not None and model.trained_on(table):
        ax.set_title("On the training rows, so it is optimistic", fontsize=10)
    return ax


def bins(values: np.ndarray, weights: np.ndarray, least: int) -> list[np.ndarray]:
    """The rows with weight, by rising value, in up to ten bins of `least` rows or more."""
    rows = np.flatnonzero(weights)
    return np.array_split(rows[np.argsort(values[rows])], int(np.clip(len(rows) // least, 1, 10)))


def one_network(estimator: object, figure: str) -> tuple[Model, NetworkPredictor]:
    model = unwrapped(estimator)[1]
    if model is None or not isinstance(model.predictor, NetworkPredictor):
        raise InputError(
            f"plot.{figure} draws one network (MLPRegressor, MLPClassifier or MDNRegressor), not a "
            f"{type(estimator).__name__}.",
            kind="unsupported_model",
        )
    return model, model.predictor
