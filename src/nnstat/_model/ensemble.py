"""An ensemble as a predictor: a weighted blend of its groups of members."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._ensemble.groups import KernelGroup, NetworkGroup, RateGroup
from nnstat._ensemble.trend import Trend
from nnstat._families import Family
from nnstat._families.counts import warn_of_overdispersion
from nnstat._files.records import require, require_array, storable
from nnstat._model.record import Model, Predictor
from nnstat._table.coding import Targets
from nnstat._table.encoding import Encoding
from nnstat.distributions._base import Distribution

_CHUNK_ROWS, _CHUNK_OUTPUTS = 8192, 2**21
"""The most rows, and the most of all members' outputs, that are held at a time."""

Digest = Callable[[np.ndarray, np.ndarray | None], Sequence[np.ndarray]]


@storable("ensemble_predictor")
@dataclass(frozen=True, eq=False)
class EnsemblePredictor(Predictor):
    """Its mean, or its logits, are the weighted mean of the groups'."""

    groups: tuple[NetworkGroup | KernelGroup, ...]
    """The networks come first."""
    weights: tuple[float, ...]
    stopped_by_time: bool = False
    held_out: np.ndarray | None = None
    """NaN for a row that no member held out, and None after a streamed fit."""
    trend: Trend | None = None
    importances: np.ndarray | None = None
    """Each column's share. Older files have none."""
    is_distilled: bool = False

    @property
    def networks(self) -> NetworkGroup:
        assert isinstance(self.groups[0], NetworkGroup)
        return self.groups[0]

    @property
    def machines(self) -> list[KernelGroup]:
        return [group for group in self.groups if isinstance(group, KernelGroup)]

    @property
    def members(self) -> dict[str, float]:
        """Each group's kind, and its weight."""
        kinds = ["networks", *(f"kernel_l{each.machine.norm}" for each in self.machines)]
        return dict(zip(kinds, self.weights, strict=True))

    @property
    def family(self) -> Family:
        return self.networks.members[0].architecture.family

    @property
    def holds_training_rows(self) -> bool:
        return bool(self.machines)

    @property
    def has_probabilities(self) -> bool:
        return self.networks.prior is not None

    @property
    def has_distribution(self) -> bool:
        return not self.has_probabilities

    def predict(self, model: Model, X: Any) -> np.ndarray:
        if model.targets.classifies:
            return model.targets.classes[model.probabilities(X).argmax(axis=1)]
        return self._digested(model, X, lambda a, _: [self.networks.mean(a, model.targets)])[0]

    def probabilities(self, model: Model, X: Any) -> np.ndarray:
        return np.exp(model.log_probabilities(X))

    def log_probabilities(self, model: Model, X: Any) -> np.ndarray:
        return self._digested(model, X, lambda a, _: [self.networks.log_probabilities(a)])[0]

    def distribution(self, model: Model, X: Any) -> Distribution:
        return self.predict_with_distribution(model, X)[1]

    def predict_with_distribution(self, model: Model, X: Any) -> tuple[np.ndarray, Distribution]:
        targets, networks = model.targets, self.networks

        def digest(outputs: np.ndarray, shifts: np.ndarray | None) -> list[np.ndarray]:
            parameters = networks.parameters(networks.tilted(outputs, shifts), targets)
            return [networks.mean(outputs, targets), *parameters]

        point, *parameters = self._digested(model, X, digest)
        return point, networks.distribution(parameters, targets)

    def warn_if_too_narrow(self) -> None:
        if isinstance(self.networks, RateGroup) and self.networks.is_overdispersed:
            warn_of_overdispersion()

    def member_means(self, model: Model, X: Any, position: int) -> np.ndarray:
        """One target's mean or one class's probability: the ensemble's, and each network's."""
        targets, networks = model.targets, self.networks

        def read(outputs: np.ndarray) -> np.ndarray:
            if targets.classifies:
                return np.exp(networks.log_probabilities(outputs)[:, position])
            return networks.mean(outputs, targets).reshape(outputs.shape[1], -1)[:, position]

        return self._digested(
            model, X, lambda a, _: [np.column_stack([read(a), *map(read, a[:, None])])]
        )[0]

    def check(self, encoding: Encoding, targets: Targets) -> None:
        require(self.groups and isinstance(self.groups[0], NetworkGroup), "ensemble")
        require(self.has_probabilities == targets.classifies, "ensemble")
        require(len(self.weights) == len(self.groups) == 1 + len(self.machines), "ensemble")
        require(min(self.weights) > 0 and abs(sum(self.weights) - 1) < 1e-9, "weights of the blend")
        self.networks.check(encoding, targets)
        for machine in self.machines:
            machine.check(self.networks.preparation, targets)
        require(
            not (isinstance(self.networks, RateGroup) and (self.machines or self.trend)), "ensemble"
        )
        if trend := self.trend:
            require(not targets.classifies and len(trend.slope) == targets.count, "trend")
            require(0 <= trend.position < encoding.n_numbers, "trend")
        if self.importances is not None:
            require_array(self.importances, (len(encoding.columns),), "d", "importances")

    def outputs(
        self, numbers: np.ndarray, codes: np.ndarray, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The networks', shifted to the blend and along the trend; and the shifts to the blend."""
        networks, trend = self.networks, self.trend
        inputs = networks.preparation.inputs(trend.held(numbers) if trend else numbers, codes)
        outputs, shifts = self.blended(inputs, n_jobs)
        shape = networks.members[0].architecture.head_shape
        return trend.applied(outputs, numbers, shape) if trend else outputs, shifts

    def blended(
        self, inputs: np.ndarray, n_jobs: int | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """As `outputs`, from `Preparation.inputs` and without the trend."""
        networks, outputs = self.networks, self.networks.outputs(inputs, n_jobs)
        if not (machines := self.machines):
            return outputs, None
        own, pairs = networks.answer(outputs), zip(self.weights[1:], machines, strict=True)
        shifts = np.asarray(sum(w * (each.answer(inputs, n_jobs) - own) for w, each in pairs))
        return networks.shifted(outputs, shifts), shifts

    def _digested(self, model: Model, X: Any, digest: Digest) -> list[np.ndarray]:
        """What `digest` makes of the `outputs`, chunk by chunk."""
        rows, networks, results = model.parse(X), self.networks, list[np.ndarray]()
        numbers = model.encoding.scaled(rows.numbers, np.dtype(float), quiet=False)
        per_row = len(networks.members) * networks.members[0].architecture.n_outputs
        chunk = max(1, min(_CHUNK_ROWS, _CHUNK_OUTPUTS // per_row))
        logs = None if model.encoding.offset is None else model.encoding.log_exposures(rows)
        for start in range(0, len(numbers), chunk):
            some = slice(start, start + chunk)
            outputs, shifts = self.outputs(numbers[some], rows.codes[some], model.options.n_jobs)
            parts = digest(outputs if logs is None else outputs + logs[some], shifts)
            results = results or [np.empty((len(numbers), *part.shape[1:])) for part in parts]
            for result, part in zip(results, parts, strict=True):
                result[some] = part
        return results
