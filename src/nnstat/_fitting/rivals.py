"""Conventional networks, as rivals to the one that "auto" makes of a partly stated script.

The evidence chooses a few tanh units, which L-BFGS trains to their optimum. A stated pace may never
get there, and a stated decay may leave a wide network free to interpolate. Scripts for scikit-learn
count on neither: they train a wide ReLU layer briefly.
"""

import copy
import math
from typing import Any

from nnstat._families.mixture import MixtureFamily
from nnstat._fitting.network_settings import NetworkSettings, is_auto, stated_hidden
from nnstat._network.problem import Problem
from nnstat._network.stochastic import Steps
from nnstat._network.training import Plan

_ROWS = range(30, 2501)
_WIDE, _NARROW, _EPOCHS, _BATCH = (256,), (64,), 200, 200
_WEAK_ALPHA, _STRONG_ALPHA, _LONGER = 0.003, 1.0, 4


def rival_settings(settings: NetworkSettings, plan: Plan, small: bool) -> list[NetworkSettings]:
    """Only what is "auto" differs from `settings`. Most fits need no rival."""
    n_rows, hidden = plan.problem.sample.n_rows, stated_hidden(settings)
    is_loose = (small and hidden is None) or plan.problem.architecture.size > n_rows
    is_paced, has_decay = small and isinstance(plan.settings, Steps), not is_auto(settings.alpha)
    needs_rivals = is_paced or (has_decay and is_loose)
    if not (
        needs_rivals and hidden != () and n_rows in _ROWS and _is_plain(settings, plan.problem)
    ):
        return []
    common = {"hidden_layer_sizes": _WIDE, "activation": "relu", "solver": "adam"}
    # The cosine halves the mean rate, so twice the steps go as far as a constant rate does.
    epochs = _EPOCHS * (1 + (not is_auto(settings.batch_size)))
    batch = math.ceil(n_rows / math.ceil(n_rows / _BATCH) / 2)
    brief = {"alpha": _WEAK_ALPHA, "max_iter": epochs, "batch_size": batch}
    long = {"alpha": _STRONG_ALPHA, "max_iter": _LONGER * _EPOCHS, "batch_size": batch // 2}
    # Where the decay is stated, only fewer units or steps can make a network smoother.
    slight = brief | {"hidden_layer_sizes": _NARROW, "max_iter": epochs // _LONGER}
    paces = brief, slight if has_decay else long
    options = [_of_the_autos(settings, common | pace) for pace in paces]
    return [
        _with(settings, each)
        for at, each in enumerate(options)
        if each not in options[:at] and each
    ]


def _is_plain(settings: NetworkSettings, problem: Problem) -> bool:
    """Whether the script could be one for scikit-learn."""
    own = settings.curvature, settings.skip, settings.dropout, settings.output_bound
    is_shaped = settings.masks is not None or problem.penalties.directions
    is_mixture = isinstance(problem.architecture.family, MixtureFamily)
    has_one_decay = not hasattr(settings.alpha, "__len__") or is_auto(settings.alpha)
    return has_one_decay and not (any(own) or is_shaped or is_mixture or settings.init != "auto")


def _of_the_autos(settings: NetworkSettings, values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if is_auto(getattr(settings, name))}


def _with(settings: NetworkSettings, values: dict[str, Any]) -> NetworkSettings:
    other = copy.copy(settings)
    vars(other).update(values)
    return other
