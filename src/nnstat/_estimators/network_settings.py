"""The parameters of one network, and what they, with their "auto"s, mean to the engine."""

import math
import numbers
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from nnstat._ensemble.selection import FIRST_ALPHA, Hidden
from nnstat._errors import InputError, counted, listing
from nnstat._estimators import rules
from nnstat._estimators.base import TableEstimator
from nnstat._estimators.rules import AUTO, BOOLEAN, FRACTION, NONE, NOT_NEGATIVE, POSITIVE, Rule
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._network.architecture import Architecture
from nnstat._network.footprint import require_room
from nnstat._network.problem import Penalties
from nnstat._network.quasi_newton import Search
from nnstat._network.stochastic import Steps

MOST_PARAMETERS = 100_000_000


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


@dataclass(eq=False, repr=False)
class NetworkSettings(TableEstimator):
    hidden_layer_sizes: Any = "auto"
    _: KW_ONLY
    activation: str = "auto"
    solver: str = "auto"
    alpha: Any = "auto"
    batch_size: Any = "auto"
    learning_rate: str = "cosine"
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

    _rules: ClassVar[dict[str, Rule]] = {
        "hidden_layer_sizes": AUTO | rules.whole(1) | rules.several(rules.whole(1)),
        "activation": rules.one_of("auto", *ACTIVATIONS),
        "solver": rules.one_of("auto", "lbfgs", "adam", "sgd"),
        "alpha": AUTO | NOT_NEGATIVE | rules.several(NOT_NEGATIVE),
        "batch_size": AUTO | rules.whole(1),
        "learning_rate": rules.one_of("cosine", "constant", "invscaling", "adaptive"),
        "learning_rate_init": POSITIVE,
        "power_t": NOT_NEGATIVE,
        "max_iter": AUTO | rules.whole(1),
        "shuffle": BOOLEAN,
        "random_state": rules.SEED,
        "tol": NOT_NEGATIVE,
        "verbose": rules.VERBOSITY,
        "warm_start": BOOLEAN,
        "momentum": rules.real("a number from 0 to 1", lambda v: 0 <= v <= 1),
        "nesterovs_momentum": BOOLEAN,
        "early_stopping": AUTO | BOOLEAN,
        "validation_fraction": FRACTION,
        "beta_1": FRACTION,
        "beta_2": FRACTION,
        "epsilon": POSITIVE,
        "n_iter_no_change": rules.whole(1) | rules.real("inf", lambda v: v == math.inf),
        "max_fun": rules.whole(1),
        "curvature": NOT_NEGATIVE,
        "masks": NONE | Rule("a list of 0/1 matrices", lambda v: isinstance(v, list | tuple)),
        "skip": BOOLEAN,
        "output_bound": POSITIVE | NONE,
        "dropout": FRACTION,
        "init": rules.one_of("auto", "normal", "uniform", "constant"),
        "init_scale": NOT_NEGATIVE | NONE,
        "n_init": rules.whole(1),
        "standardize": BOOLEAN,
        "dtype": Rule(
            "'auto', 'float32' or 'float64'",
            lambda v: v in ("auto", "float32", "float64", np.float32, np.float64),
        ),
        "n_jobs": rules.JOBS,
    }

    def _given_hidden(self) -> Hidden | None:
        """The hidden layers, if they are stated or follow from the masks."""
        sizes = self.hidden_layer_sizes
        if not is_auto(sizes):
            return (int(sizes),) if isinstance(sizes, numbers.Integral) else tuple(map(int, sizes))
        if self.masks is None:
            return None
        inner = [np.shape(mask) for mask in self.masks[:-1]]
        if any(len(shape) != 2 or not shape[1] for shape in inner):
            raise InputError(
                "masks must be matrices shaped like coefs_, or give hidden_layer_sizes."
            )
        return tuple(shape[1] for shape in inner)

    def _suits_alpha(self, hidden: Hidden) -> bool:
        return np.ndim(self.alpha) == 0 or len(self.alpha) == len(hidden) + 1

    def _wants_steps(self) -> bool:
        """Whether the settings call for a stochastic solver."""
        if self.solver != "auto":
            return self.solver != "lbfgs"
        stops = not is_auto(self.early_stopping) and self.early_stopping
        paced = not is_auto(self.batch_size) or self.learning_rate_init != 0.001
        return bool(self.dropout or stops or paced)

    def _activation(self, small: bool, present: str | None = None) -> str:
        """`present` is that of a network that is already fitted."""
        name = self.activation
        if name == "auto":
            name = present or ("tanh" if small or self.curvature else "relu")
        if self.curvature and not ACTIVATIONS[name].smooth:
            smooth = [other for other, activation in ACTIVATIONS.items() if activation.smooth]
            raise InputError(
                f"curvature needs a smooth activation, and that of {name!r} is zero almost "
                f"everywhere. Choose from {listing(smooth)}, or pass curvature=0."
            )
        return name

    def _dtype(self, stochastic: bool, given: np.dtype) -> np.dtype:
        """float32 is twice as fast, and enough for noisy steps on standardised numbers."""
        if not is_auto(self.dtype):
            return np.dtype(self.dtype)
        single = stochastic and (self.standardize or given == np.float32)
        return np.dtype(np.float32 if single else np.float64)

    def _penalties(self, architecture: Architecture, alphas: Any = None) -> Penalties:
        """`alphas` stands in for "auto"."""
        n_layers = len(architecture.hidden) + 1
        if architecture.size > MOST_PARAMETERS:
            raise InputError(
                f"The network would have {architecture.size:,} parameters, and the limit is "
                f"{MOST_PARAMETERS:,}. Lower hidden_layer_sizes, or use fewer columns."
            )
        require_room(architecture, quasi_newton=self.solver == "lbfgs", n_networks=self.n_init)
        if not self._suits_alpha(architecture.hidden):
            raise InputError(
                f"alpha has {counted(len(self.alpha), 'value')}, but the network has "
                f"{counted(n_layers, 'weight layer')}. Pass one number, or one for each layer."
            )
        alphas = (
            self.alpha if not is_auto(self.alpha) else FIRST_ALPHA if alphas is None else alphas
        )
        return Penalties(
            tuple(np.broadcast_to(np.asarray(alphas, float), n_layers).tolist()),
            float(self.curvature),
            self.encoder_._continuous() if self.curvature else None,
            None if self.masks is None else self._checked_masks(architecture),
            self.output_bound,
        )

    def _checked_masks(self, architecture: Architecture) -> tuple[np.ndarray, ...]:
        shapes = list(pairwise(architecture.widths))
        if len(self.masks) != len(shapes):
            raise InputError(
                f"masks has {len(self.masks)} entries, but the network has "
                f"{counted(len(shapes), 'weight layer')}, of shapes {shapes}. Pass one for each."
            )
        masks = []
        for depth, (given, shape) in enumerate(zip(self.masks, shapes, strict=True)):
            mask = np.ones(shape) if given is None else np.asarray(given)
            if mask.shape != shape:
                rows = f" Its rows are {listing(self.encoder_.get_feature_names_out())}."
                raise InputError(
                    f"masks[{depth}] has shape {mask.shape}, but it must have the shape of "
                    f"coefs_[{depth}], {shape}: inputs by outputs.{'' if depth else rows}"
                )
            if not np.isin(mask, (0, 1)).all():
                raise InputError(f"masks[{depth}] must hold only 0 (no edge) and 1 (an edge).")
            masks.append(mask)
        return tuple(masks)

    def _search(self) -> Search:
        iterations = 2000 if is_auto(self.max_iter) else int(self.max_iter)
        return Search(iterations, float(self.tol), int(self.max_fun), float(self.n_iter_no_change))

    def _steps(self, n_rows: int) -> Steps:
        solver = "sgd" if self.solver == "sgd" else "adam"
        if is_auto(self.batch_size):  # Equal batches, so that no last one is left with a few rows.
            batch = math.ceil(n_rows / math.ceil(n_rows / np.clip(n_rows // 32, 32, 256)))
        else:
            batch = min(int(self.batch_size), n_rows)
        epochs = self.max_iter
        if is_auto(epochs):
            epochs = np.clip(20_000 * batch // n_rows, 20, 1000)
        own_schedule = solver == "sgd" or self.learning_rate == "cosine"
        return Steps(
            solver,
            int(epochs),
            batch,
            float(self.learning_rate_init),
            self.learning_rate if own_schedule else "constant",
            momentum=float(self.momentum if solver == "sgd" else self.beta_1),
            memory=float(self.beta_2),
            epsilon=float(self.epsilon),
            nesterov=bool(self.nesterovs_momentum),
            power=float(self.power_t),
            shuffle=bool(self.shuffle),
            dropout=float(self.dropout),
            patience=float(self.n_iter_no_change),
            tol=float(self.tol),
        )
