"""The parameters of one network, and what they, with their "auto"s, mean to the engine."""

import math
import numbers
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from nnstat._ensemble.selection import FIRST_ALPHA, Hidden
from nnstat._errors import InputError, counted, listing
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._network.architecture import Architecture
from nnstat._network.footprint import require_room
from nnstat._network.problem import Penalties
from nnstat._network.quasi_newton import Search
from nnstat._network.stochastic import Steps
from nnstat._table.encoding import Encoding

MOST_PARAMETERS = 100_000_000
_AMPLE_STEPS, _LONGEST_HOLD = 20_000, 0.8


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


@dataclass(eq=False, repr=False)
class NetworkSettings:
    hidden_layer_sizes: Any = "auto"
    _: KW_ONLY
    activation: str = "auto"
    solver: str = "auto"
    alpha: Any = "auto"
    batch_size: Any = "auto"
    learning_rate: str = "auto"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: Any = "auto"
    shuffle: bool = True
    random_state: Any = None
    tol: float = 1e-4
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: Any = "auto"
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    curvature: float = 0.0
    masks: Any = None
    skip: bool = False
    output_bound: float | None = None
    dropout: float = 0.0
    init: str = "auto"
    init_scale: float | None = None
    n_init: int = 1
    standardize: bool = True
    dtype: Any = "auto"
    categorical_features: Any = None
    n_jobs: int | None = None
    memory_limit: Any = None
    checkpoint: Any = None


def stated_hidden(settings: NetworkSettings) -> Hidden | None:
    """The hidden layers, if they are stated or follow from the masks."""
    sizes = settings.hidden_layer_sizes
    if not is_auto(sizes):
        return (int(sizes),) if isinstance(sizes, numbers.Integral) else tuple(map(int, sizes))
    if settings.masks is None:
        return None
    inner = [np.shape(mask) for mask in settings.masks[:-1]]
    if any(len(shape) != 2 or not shape[1] for shape in inner):
        raise InputError("masks must be matrices shaped like coefs_, or give hidden_layer_sizes.")
    return tuple(shape[1] for shape in inner)


def suits_alpha(settings: NetworkSettings, hidden: Hidden) -> bool:
    return np.ndim(settings.alpha) == 0 or len(settings.alpha) == len(hidden) + 1


def wants_steps(settings: NetworkSettings) -> bool:
    """Whether the settings call for a stochastic solver."""
    if settings.solver != "auto":
        return settings.solver != "lbfgs"
    stops = not is_auto(settings.early_stopping) and settings.early_stopping
    paced = not is_auto(settings.batch_size) or settings.learning_rate_init != 0.001
    return bool(settings.dropout or stops or paced)


def activation_for(settings: NetworkSettings, small: bool, present: str | None = None) -> str:
    """`present` is that of a network that is already fitted."""
    name = settings.activation
    if name == "auto":
        name = present or ("tanh" if small or settings.curvature else "relu")
    if settings.curvature and not ACTIVATIONS[name].smooth:
        smooth = [other for other, activation in ACTIVATIONS.items() if activation.smooth]
        raise InputError(
            f"curvature needs a smooth activation, and that of {name!r} is zero almost "
            f"everywhere. Choose from {listing(smooth)}, or pass curvature=0."
        )
    return name


def dtype_for(settings: NetworkSettings, stochastic: bool, given: np.dtype) -> np.dtype:
    """float32 is twice as fast, and enough for noisy steps on standardised numbers."""
    if not is_auto(settings.dtype):
        return np.dtype(settings.dtype)
    single = stochastic and (settings.standardize or given == np.float32)
    return np.dtype(np.float32 if single else np.float64)


def penalties_for(
    settings: NetworkSettings, encoding: Encoding, architecture: Architecture, alphas: Any = None
) -> Penalties:
    """`alphas` stands in for "auto"."""
    n_layers = len(architecture.hidden) + 1
    if architecture.size > MOST_PARAMETERS:
        raise InputError(
            f"The network would have {architecture.size:,} parameters, and the limit is "
            f"{MOST_PARAMETERS:,}. Lower hidden_layer_sizes, or use fewer columns.",
            kind="too_large",
        )
    require_room(architecture, quasi_newton=settings.solver == "lbfgs", n_networks=settings.n_init)
    if not suits_alpha(settings, architecture.hidden):
        raise InputError(
            f"alpha has {counted(len(settings.alpha), 'value')}, but the network has "
            f"{counted(n_layers, 'weight layer')}. Pass one number, or one for each layer."
        )
    alphas = (
        settings.alpha if not is_auto(settings.alpha) else FIRST_ALPHA if alphas is None else alphas
    )
    return Penalties(
        tuple(np.broadcast_to(np.asarray(alphas, float), n_layers).tolist()),
        float(settings.curvature),
        encoding.continuous() if settings.curvature else None,
        None if settings.masks is None else _checked_masks(settings, encoding, architecture),
        settings.output_bound,
        _checked_directions(settings, encoding, architecture),
    )


def _checked_directions(
    settings: NetworkSettings, encoding: Encoding, architecture: Architecture
) -> tuple[int, ...]:
    if not (directions := encoding.directions(architecture.n_inputs)):
        return ()
    if not ACTIVATIONS[architecture.activation].never_falls:
        raise InputError(
            f"monotonic_cst needs an activation that never falls, and {architecture.activation!r} "
            "dips below 0. Use 'relu' or 'tanh'.",
            kind="unsupported_model",
        )
    if settings.output_bound is not None:
        raise InputError(
            "No solver keeps both monotonic_cst and output_bound. Leave one out.",
            kind="unsupported_model",
        )
    return directions


def _checked_masks(
    settings: NetworkSettings, encoding: Encoding, architecture: Architecture
) -> tuple[np.ndarray, ...]:
    shapes = list(pairwise(architecture.widths))
    if len(settings.masks) != len(shapes):
        raise InputError(
            f"masks has {len(settings.masks)} entries, but the network has "
            f"{counted(len(shapes), 'weight layer')}, of shapes {shapes}. Pass one for each."
        )
    masks = []
    for depth, (given, shape) in enumerate(zip(settings.masks, shapes, strict=True)):
        mask = np.ones(shape) if given is None else np.asarray(given)
        if mask.shape != shape:
            rows = f" Its rows are {listing(encoding.feature_names())}."
            raise InputError(
                f"masks[{depth}] has shape {mask.shape}, but it must have the shape of "
                f"coefs_[{depth}], {shape}: inputs by outputs.{'' if depth else rows}"
            )
        if not np.isin(mask, (0, 1)).all():
            raise InputError(f"masks[{depth}] must hold only 0 (no edge) and 1 (an edge).")
        masks.append(mask)
    return tuple(masks)


def search_for(settings: NetworkSettings) -> Search:
    iterations = 2000 if is_auto(settings.max_iter) else int(settings.max_iter)
    return Search(
        iterations, float(settings.tol), int(settings.max_fun), float(settings.n_iter_no_change)
    )


def equal_batch(n_rows: int, most: int) -> int:
    """The size of batches of up to `most` rows, of which no last one is left with a few."""
    return math.ceil(n_rows / math.ceil(n_rows / most))


def steps_for(settings: NetworkSettings, n_rows: int, stops_unasked: bool = False) -> Steps:
    solver = "sgd" if settings.solver == "sgd" else "adam"
    usual = equal_batch(n_rows, np.clip(n_rows // 32, 32, 256))
    batch = usual if is_auto(settings.batch_size) else min(int(settings.batch_size), n_rows)
    # Larger batches make fewer steps of an epoch, and a plateau lasts for a number of steps.
    stretch = max(1, batch / usual)
    patience = settings.n_iter_no_change * (stretch if stops_unasked else 1)
    epochs, schedule, hold = settings.max_iter, settings.learning_rate, 0.0
    if is_auto(epochs):
        epochs = np.clip(_AMPLE_STEPS * batch // n_rows, 20, 1000 * stretch)
    elif is_auto(schedule):  # A whole cosine halves the mean rate, which few steps cannot afford.
        steps = min(int(epochs) * n_rows // batch, _AMPLE_STEPS)
        hold = min(1 - steps / _AMPLE_STEPS, _LONGEST_HOLD)
    schedule = "cosine" if is_auto(schedule) else schedule
    return Steps(
        solver,
        int(epochs),
        batch,
        float(settings.learning_rate_init),
        schedule if solver == "sgd" or schedule == "cosine" else "constant",
        hold=hold,
        momentum=float(settings.momentum if solver == "sgd" else settings.beta_1),
        memory=float(settings.beta_2),
        epsilon=float(settings.epsilon),
        nesterov=bool(settings.nesterovs_momentum),
        power=float(settings.power_t),
        shuffle=bool(settings.shuffle),
        dropout=float(settings.dropout),
        patience=float(patience),
        tol=float(settings.tol),
    )
