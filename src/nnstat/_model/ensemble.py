"""An ensemble as a predictor: a weighted blend of its groups of members."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._ensemble.groups import MemberGroup, NetworkGroup
from nnstat._files.records import require, storable
from nnstat._model.record import Model, Predictor
from nnstat._table.coding import Targets
from nnstat._table.encoding import Encoding
from nnstat.distributions._gaussian import GaussianMixture

_CHUNK_ROWS, _CHUNK_OUTPUTS = 8192, 2**21
"""The most rows, and the most of all members' outputs, that are held at a time."""

Outputs = Sequence[np.ndarray]
"""Each group's, for some rows."""


@storable("ensemble_predictor")
@dataclass(frozen=True, eq=False)
class EnsemblePredictor(Predictor):
    """Its distribution, or its probabilities, are the mixture of the groups'."""

    groups: tuple[MemberGroup, ...]
    """The networks come first."""
    weights: tuple[float, ...]
    stopped_by_time: bool = False
    held_out: np.ndarray | None = None
    """NaN for a row that no member held out, and None after a streamed fit."""

    @property
    def networks(self) -> NetworkGroup:
        assert isinstance(self.groups[0], NetworkGroup)
        return self.groups[0]

    @property
    def has_probabilities(self) -> bool:
        return self.networks.prior is not None

    @property
    def has_distribution(self) -> bool:
        return not self.has_probabilities

    def predict(self, model: Model, X: Any) -> np.ndarray:
        if model.targets.classifies:
            return model.targets.classes[model.probabilities(X).argmax(axis=1)]
        return self._digested(model, X, lambda a: [self._mean(a, model.targets)])[0]

    def probabilities(self, model: Model, X: Any) -> np.ndarray:
        return np.exp(model.log_probabilities(X))

    def log_probabilities(self, model: Model, X: Any) -> np.ndarray:
        return self._digested(model, X, lambda a: [self._log_probabilities(a)])[0]

    def distribution(self, model: Model, X: Any) -> GaussianMixture:
        weights, means, scales = self._digested(
            model, X, lambda a: self._components(a, model.targets)
        )
        return GaussianMixture(weights, means, scales, model.targets.bounds)

    def predict_with_distribution(self, model: Model, X: Any) -> tuple[np.ndarray, GaussianMixture]:
        targets = model.targets
        point, weights, means, scales = self._digested(
            model, X, lambda a: [self._mean(a, targets), *self._components(a, targets)]
        )
        return point, GaussianMixture(weights, means, scales, targets.bounds)

    def member_means(self, model: Model, X: Any, position: int) -> np.ndarray:
        """One target's mean or one class's probability: the ensemble's, and each network's."""
        targets, networks = model.targets, self.networks

        def digest(outputs: Outputs) -> list[np.ndarray]:
            singly = [each[None] for each in outputs[0]]
            if targets.classifies:
                logs = [self._log_probabilities(outputs), *map(networks.log_probabilities, singly)]
                return [np.column_stack([np.exp(each[:, position]) for each in logs])]
            means = [self._mean(outputs, targets), *(networks.mean(a, targets) for a in singly)]
            return [np.column_stack([each.reshape(len(each), -1)[:, position] for each in means])]

        return self._digested(model, X, digest)[0]

    def check(self, encoding: Encoding, targets: Targets) -> None:
        require(self.groups and isinstance(self.groups[0], NetworkGroup), "ensemble")
        require(self.has_probabilities == targets.classifies, "ensemble")
        require(len(self.weights) == len(self.groups), "weights of the blend")
        require(min(self.weights) > 0 and abs(sum(self.weights) - 1) < 1e-9, "weights of the blend")
        for group in self.groups:
            group.check(encoding, targets)

    def _weighted(self, outputs: Outputs) -> list[tuple[float, MemberGroup, np.ndarray]]:
        return list(zip(self.weights, self.groups, outputs, strict=True))

    def _mean(self, outputs: Outputs, targets: Targets) -> np.ndarray:
        means = (weight * group.mean(a, targets) for weight, group, a in self._weighted(outputs))
        return functools.reduce(np.add, means)

    def _log_probabilities(self, outputs: Outputs) -> np.ndarray:
        logs = (np.log(w) + group.log_probabilities(a) for w, group, a in self._weighted(outputs))
        return functools.reduce(np.logaddexp, logs)

    def _components(self, outputs: Outputs, targets: Targets) -> list[np.ndarray]:
        parts = [(w, group.components(a, targets)) for w, group, a in self._weighted(outputs)]
        each = [(weight * weights, means, scales) for weight, (weights, means, scales) in parts]
        return [np.hstack(arrays) for arrays in zip(*each, strict=True)]

    def _digested(
        self, model: Model, X: Any, digest: Callable[[Outputs], Sequence[np.ndarray]]
    ) -> list[np.ndarray]:
        """What `digest` makes of the groups' outputs, chunk by chunk."""
        rows = model.parse(X)
        numbers = model.encoding.scaled(rows.numbers, np.dtype(float), quiet=False)
        n_jobs, results = model.options.n_jobs, list[np.ndarray]()
        members = self.networks.members
        per_row = len(members) * members[0].architecture.n_outputs
        chunk = max(1, min(_CHUNK_ROWS, _CHUNK_OUTPUTS // per_row))
        for start in range(0, len(numbers), chunk):
            some = slice(start, start + chunk)
            parts = digest(
                [g.outputs(numbers[some], rows.codes[some], n_jobs) for g in self.groups]
            )
            results = results or [np.empty((len(numbers), *part.shape[1:])) for part in parts]
            for result, part in zip(results, parts, strict=True):
                result[some] = part
        return results
