"""The course of training."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from nnstat._errors import InputError
from nnstat.plot._canvas import BLUE, ORANGE, canvas, one_network
from nnstat.plot._fonts import legible


@legible
def loss(model: Any, *, ax: Axes | None = None) -> Axes:
    """The objective per row in each epoch or iteration, and the held-out loss if there is one."""
    _, predictor = one_network(model, "loss")
    history = predictor.history
    if not history.losses:
        raise InputError(
            "This model was built from weights, so it has no loss curve. Fit it first.",
            kind="unsupported_model",
        )
    ax = canvas(ax)
    steps = np.arange(1, len(history.losses) + 1)
    marker = "." if len(steps) < 3 else ""
    ax.plot(steps, history.losses, color=BLUE, label="training", marker=marker)
    if held := history.held_out_losses:
        steps, best = steps[-len(held) :], int(np.argmin(held))
        ax.plot(steps, held[-len(steps) :], color=ORANGE, label="held out")
        ax.scatter(steps[best], held[best], color=ORANGE, zorder=3, label="weights kept")
        ax.legend(frameon=False)
    if 0 < 20 * min(history.losses) < max(history.losses):
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="iteration" if predictor.solver == "lbfgs" else "epoch", ylabel="loss per row")
    return ax
