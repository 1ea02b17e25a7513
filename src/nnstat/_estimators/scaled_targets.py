"""Regression targets in units of their own standard deviation."""

from dataclasses import dataclass

import numpy as np

from nnstat._errors import InputError
from nnstat._files.records import require_array, storable
from nnstat._network.mixture import Components
from nnstat._table.scaling import learn_scaling


@storable("target_scale")
@dataclass(frozen=True, eq=False)
class TargetScale:
    centre: np.ndarray
    spread: np.ndarray

    def __post_init__(self) -> None:
        for array in (self.centre, self.spread):
            require_array(array, (len(self.centre),), "d", "target scale")

    @classmethod
    def learn(cls, targets: np.ndarray, weights: np.ndarray) -> "TargetScale":
        scaling = learn_scaling(targets, weights, ["y"] * targets.shape[1], True, True)
        return cls(scaling.centre, 1 / scaling.factor)

    @classmethod
    def identity(cls, n_targets: int) -> "TargetScale":
        return cls(np.zeros(n_targets), np.ones(n_targets))

    def scaled(self, targets: np.ndarray) -> np.ndarray:
        if targets.shape[1] != len(self.centre):
            raise InputError(
                f"y has {targets.shape[1]} columns, but the model has {len(self.centre)} targets."
            )
        return (targets - self.centre) / self.spread

    def restored(self, scaled: np.ndarray) -> np.ndarray:
        """In the user's units, and one-dimensional for a single target."""
        values = scaled * self.spread + self.centre
        return values[:, 0] if len(self.centre) == 1 else values

    def restored_mixture(self, parts: Components) -> Components:
        weights, means, scales = parts
        return Components(weights, means * self.spread + self.centre, scales * self.spread)
