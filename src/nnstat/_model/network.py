"""A single network as a predictor, with what is known of its training."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from nnstat._ensemble.selection import Candidate
from nnstat._errors import warn
from nnstat._families import Family
from nnstat._families.categorical import CATEGORICAL, both_columns
from nnstat._families.counts import warn_of_overdispersion
from nnstat._families.mixture import MixtureFamily
from nnstat._files.records import require, require_array, storable
from nnstat._model.record import Model, Predictor
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._network.problem import Penalties
from nnstat._network.stochastic import Momentum
from nnstat._network.training import History
from nnstat._scipy import log_expit, log_softmax
from nnstat._table.coding import Targets
from nnstat._table.encoding import Encoding
from nnstat.distributions._base import Distribution
from nnstat.distributions._gaussian import OpenMixture


@storable("run")
@dataclass(frozen=True, eq=False)
class Run:
    """How the latest call of `fit` or `partial_fit` went."""

    objective: float
    init_objectives: np.ndarray
    batch_size: int
    max_iter: int
    early_stopping: bool
    n_iter: int
    rows_seen: int
    best_loss: float | None
    best_validation_score: float | None


@storable("network_predictor")
@dataclass(frozen=True, eq=False)
class NetworkPredictor(Predictor):
    """The fields are frozen, but the weights may be written in place, through `coefs_`."""

    network: Network
    penalties: Penalties
    dispersion: np.ndarray
    """For each numeric target the root of its dispersion, or the factor on a mixture's scales."""
    may_be_too_narrow: bool = False
    is_shape_stated: bool = True
    """Whether the user, and not "auto", chose the hidden layers."""
    solver: str = "lbfgs"
    run: Run | None = None
    """None for a network that was built from weights."""
    history: History = field(default_factory=History)
    momentum: Momentum | None = None
    candidates: tuple[Candidate, ...] = ()
    is_overdispersed: bool = False

    @property
    def family(self) -> Family:
        return self.network.architecture.family

    @property
    def has_probabilities(self) -> bool:
        return self.family.classifies

    @property
    def has_distribution(self) -> bool:
        return not self.has_probabilities

    def outputs(self, model: Model, X: Any) -> np.ndarray:
        """The last layer's values."""
        encoding, rows = model.encoding, model.parse(X)
        inputs = encoding.features(rows, self.network.parameters.dtype, with_offsets=False)
        outputs = prediction.outputs([self.network], inputs, model.options.n_jobs)[0]
        return outputs if encoding.offset is None else outputs + encoding.log_exposures(rows)

    def hidden_activations(self, model: Model, X: Any) -> list[np.ndarray]:
        inputs = model.encoding.features(model.parse(X), self.network.parameters.dtype)
        seen = prediction.trace(self.network, inputs, np.arange(inputs.shape[0]))
        return [units[:, :-1] for units in seen.units[1:]]

    def predict(self, model: Model, X: Any) -> np.ndarray:
        return self._point(model, self.outputs(model, X))

    def probabilities(self, model: Model, X: Any) -> np.ndarray:
        return both_columns(self.network.architecture.mean(self.outputs(model, X)))

    def log_probabilities(self, model: Model, X: Any) -> np.ndarray:
        outputs = self.outputs(model, X)
        if self.network.architecture.family is CATEGORICAL:
            return log_softmax(outputs, axis=1)
        return log_expit(outputs if model.targets.is_multilabel else np.hstack([-outputs, outputs]))

    def distribution(self, model: Model, X: Any) -> Distribution:
        return self.distribution_of(self.outputs(model, X), model.targets)

    def predict_with_distribution(self, model: Model, X: Any) -> tuple[np.ndarray, Distribution]:
        outputs = self.outputs(model, X)
        return self._point(model, outputs), self.distribution_of(outputs, model.targets)

    def warn_if_too_narrow(self) -> None:
        if self.is_overdispersed:
            warn_of_overdispersion()
        elif self.may_be_too_narrow:
            warn(
                "This network's spread was not measured on held-out rows, and it is too flexible "
                "to trust its residuals, so its distribution may be too narrow. Call "
                "conformalize on other rows and use predict_interval, or use TabularRegressor.",
                kind="narrow_distribution",
            )

    def check(self, encoding: Encoding, targets: Targets) -> None:
        architecture, penalties = self.network.architecture, self.penalties
        require(not architecture.embeddings, "network")
        require(architecture.n_inputs == encoding.n_features, "number of inputs")
        require(architecture.offset == encoding.offset, "exposure")
        require(architecture.family.suits(targets, architecture.head_shape), "number of outputs")
        require_array(self.dispersion, (0 if targets.classifies else targets.count,), "fd", "noise")
        require(len(penalties.alphas) == len(architecture.hidden) + 1, "alphas")
        shapes = list(pairwise(architecture.widths))
        require(penalties.masks is None or [m.shape for m in penalties.masks] == shapes, "masks")
        require(self.run is None or self.history.losses, "history")
        if (state := self.momentum) is not None:
            require(state.moments.shape[1] == architecture.size, "optimiser state")
            require(min(state.seed, *state.counts) >= 0 and state.slowdown >= 1, "optimiser state")

    def distribution_of(self, outputs: np.ndarray, targets: Targets) -> Distribution:
        family, shape = self.network.architecture.family, self.network.architecture.head_shape
        return family.distribution(outputs, shape, self.dispersion, targets)

    def _point(self, model: Model, outputs: np.ndarray) -> np.ndarray:
        architecture, targets = self.network.architecture, model.targets
        if targets.is_multilabel:
            return (outputs > 0).astype(int)
        if targets.classifies:
            several = outputs.shape[1] > 1
            codes = outputs.argmax(axis=1) if several else (outputs[:, 0] > 0).astype(int)
            return targets.classes[codes]
        if targets.balance is not None and model.options.point == "mean":
            targets.balance.warn_if_biased(targets.bounds, targets.titles)
        elif isinstance(architecture.family, MixtureFamily):
            return _point_of(self.distribution_of(outputs, targets), model)
        return targets.bounded(targets.scale.restored(architecture.mean(outputs)))


def _point_of(mixture: Distribution, model: Model) -> np.ndarray:
    assert isinstance(mixture, OpenMixture)
    if model.options.point == "component":
        heaviest = mixture.means[np.arange(len(mixture)), mixture.weights.argmax(axis=1)]
        return heaviest.clip(*model.targets.bounds)
    return getattr(mixture, model.options.point)()
