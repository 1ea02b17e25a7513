"""What a network is fitted to: the rows, and the penalties and constraints of the objective.

The objective is  Σ_i w_i E_i + ½ Σ_l alpha_l ‖W_l‖² + ½ curvature·J.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from nnstat._files.records import UNSAVED, storable
from nnstat._kernels.network.tape import aligned
from nnstat._network.architecture import Architecture
from nnstat._schedule import cached_property


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a table. Samples of one table share its arrays."""

    inputs: Any
    """A C-ordered or CSR matrix."""
    truth: np.ndarray
    """The targets' columns and then the row weights, in the dtype of `inputs`."""
    rows: np.ndarray

    @classmethod
    def of(cls, inputs: Any, targets: np.ndarray, weights: np.ndarray) -> "Sample":
        """All rows of positive weight."""
        targets = targets.reshape(len(targets), -1)
        truth = np.empty((len(targets), targets.shape[1] + 1), inputs.dtype)
        truth[:, :-1], truth[:, -1] = targets, weights
        return cls(inputs, truth, np.flatnonzero(truth[:, -1] > 0))

    def take(self, rows: np.ndarray) -> "Sample":
        return replace(self, rows=rows[self.truth[rows, -1] > 0].astype(np.int64))

    def feed(self, batch: int) -> "Feed | None":
        """The rows to take steps on, if these are only a sample of them."""
        return None

    @property
    def n_rows(self) -> int:
        """How many rows a pass of a stochastic solver has."""
        return len(self.rows)

    @property
    def dtype(self) -> np.dtype:
        return self.truth.dtype

    @cached_property
    def targets(self) -> np.ndarray:
        return self.truth.take(self.rows, axis=0)[:, :-1]

    @cached_property
    def weights(self) -> np.ndarray:
        return self.truth[:, -1].take(self.rows).astype(float)

    @cached_property
    def mass(self) -> float:
        return float(self.weights.sum())


class Feed(Protocol):
    """Rows that pass through `window` a chunk at a time."""

    window: Sample
    n_chunks: int

    def chunks(self, epoch: int, first: int) -> Iterator[tuple[int, float]]:
        """Bring in each chunk from the `first` on, and give its count of rows and their weight.

        The count is a multiple of the batch, and those rows come first in `window.rows`.
        """


@storable("penalties")
@dataclass(frozen=True, eq=False)
class Penalties:
    alphas: tuple[float, ...]
    """One for each weight layer. Embeddings take the first, skip edges the last, biases none."""
    curvature: float = 0.0
    numeric: np.ndarray | None = field(default=None, metadata=UNSAVED)
    """Marks the inputs in which curvature is measured; None is all."""
    masks: tuple[np.ndarray, ...] | None = None
    output_bound: float | None = None
    """The most that each output's weights and bias may add up to, in absolute value."""
    directions: tuple[int, ...] = field(default=(), metadata=UNSAVED)
    """Empty, or for each column of the inputs 1 or −1 if the mean is monotone in it, or else 0."""

    def decay(self, architecture: Architecture, dtype: np.dtype) -> np.ndarray:
        """Each parameter's alpha."""
        flat = aligned(architecture.size, dtype)
        for layer, alpha in zip(architecture.layers(flat), self.alphas, strict=True):
            layer[:-1] = alpha
        architecture.skip_edges(flat)[:] = self.alphas[-1]
        architecture.embedded(flat)[:] = self.alphas[0]
        return flat

    def free(self, architecture: Architecture, dtype: np.dtype) -> np.ndarray:
        """1 for each parameter, or 0 where its edge is removed."""
        flat = aligned(architecture.size, dtype)
        flat[:] = 1
        for layer, mask in zip(architecture.layers(flat), self.masks or (), strict=False):
            layer[:-1] = mask
        return flat


@dataclass(frozen=True)
class Problem:
    architecture: Architecture
    sample: Sample
    penalties: Penalties

    def with_penalties(self, **changes: Any) -> "Problem":
        return replace(self, penalties=replace(self.penalties, **changes))
