"""Conventional networks, as rivals to the one that "auto" makes of a partly stated script.

The evidence chooses a few tanh units, which L-BFGS trains to their optimum. A stated pace may never
get there, and a stated decay may leave a wide network free to interpolate. Scripts for scikit-learn
count on neither: they train a wide ReLU layer briefly. A weak decay also makes the evidence choose
too few units, since it is a vague prior, under which each weight costs much.
"""

import copy
from typing import Any

from nnstat._ensemble.selection import FIRST_ALPHA
from nnstat._families.mixture import MixtureFamily
from nnstat._fitting.network_settings import NetworkSettings, equal_batch, is_auto, stated_hidden
from nnstat._network.problem import Problem
from nnstat._network.stochastic import Steps
from nnstat._network.training import Plan

_ROWS = range(30, 2501)
_ROWS_A_WEIGHT = 10
"""With fewer, the optimum under a weak decay may overfit."""
_WIDE, _NARROW, _EPOCHS, _BATCH = (256,), (64,), 200, 200
_WEAK_ALPHA, _STRONG_ALPHA = 0.003, 1.0


def rival_settings(settings: NetworkSettings, plan: Plan, small: bool) -> list[NetworkSettings]:
    """Only what is "auto" differs from `settings`. Most fits need no rival."""
    n_rows, hidden = plan.problem.sample.n_rows, stated_hidden(settings)
    if hidden == () or n_rows not in _ROWS or not _is_plain(settings, plan.problem):
        return []
    has_decay, is_paced = not is_auto(settings.alpha), small and isinstance(plan.settings, Steps)
    shape, is_weak = plan.problem.architecture, has_decay and settings.alpha < FIRST_ALPHA
    is_free = is_weak and is_auto(settings.activation)
    is_loose = shape.size * (_ROWS_A_WEIGHT if is_free else 1) > n_rows
    if not (is_paced or (has_decay and (is_loose or (small and hidden is None)))):
        return []
    common = {"hidden_layer_sizes": _WIDE, "activation": "relu", "solver": "adam"}
    batch = equal_batch(n_rows, _BATCH)
    brief = {"alpha": _WEAK_ALPHA, "max_iter": _EPOCHS, "batch_size": batch}
    long = {"alpha": _STRONG_ALPHA, "max_iter": 2 * _EPOCHS, "batch_size": batch // 4}
    # Where the decay is stated, only fewer units or steps can make a network smoother.
    slight = brief | {"hidden_layer_sizes": _NARROW, "max_iter": _EPOCHS // 4}
    paces = brief, slight if has_decay else long
    options = [_of_the_autos(settings, common | pace) for pace in paces]
    if is_weak and small and hidden is None and shape.hidden:
        wider = tuple(2 * units for units in shape.hidden)
        options.append({"hidden_layer_sizes": wider, "activation": shape.activation})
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
