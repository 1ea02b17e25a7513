"""Runs of nearly collinear numbers, such as a spectrum's channels, as principal components.

What such columns tell lies in differences far smaller than their common swing, which gradient
descent and distances both overlook until each component has the same variance.
"""

from dataclasses import dataclass

import numpy as np

from nnstat._files.records import require, require_array, storable

_LINK, _FEWEST_CHANNELS = 0.98, 10
"""A run has so many columns, joined by a chain of such rank correlations."""
_FEWEST_ROWS, _LINKING_ROWS, _MOST_ROWS, _MOST_COLUMNS = 30, 300, 2000, 4000
_FEWEST_VALUES = 20
"""Flags and scores that agree are no channels."""
_CLEAR, _FAINT, _MOST_FAINT = 20.0, 3.0, 10
"""Standard deviations over the median component's. Faint ones are kept only among the first."""


@storable("channels")
@dataclass(frozen=True, eq=False)
class Channels:
    positions: np.ndarray
    """Among the numbers. The components take the first of these places, and zeros the rest."""
    loadings: np.ndarray
    """(components, channels)"""

    def __post_init__(self) -> None:
        require_array(self.positions, (len(self.positions),), "q", "channels")
        require_array(self.loadings, (len(self.loadings), len(self.positions)), "d", "channels")
        require(0 < len(self.loadings) <= len(self.positions), "channels")

    def turned(self, numbers: np.ndarray) -> np.ndarray:
        # Unlike BLAS, einsum rounds a row alike in any batch.
        components = np.einsum("ij,kj->ik", numbers.take(self.positions, axis=1), self.loadings)
        numbers = numbers.copy()
        numbers[:, self.positions] = 0
        numbers[:, self.positions[: len(self.loadings)]] = components
        return numbers


def find_channels(numbers: np.ndarray) -> tuple[Channels, ...]:
    from scipy.sparse.csgraph import connected_components  # not needed to predict

    if len(numbers) < _FEWEST_ROWS or not _FEWEST_CHANNELS <= numbers.shape[1] <= _MOST_COLUMNS:
        return ()
    sample = numbers[np.random.default_rng(0).permutation(len(numbers))[:_MOST_ROWS]]
    some = sample[:_LINKING_ROWS].T
    ranks = np.array([np.searchsorted(np.sort(each), each) for each in some], np.float32)
    ranks[[len(np.unique(each)) < _FEWEST_VALUES for each in some]] = 0
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-9
    runs = connected_components(np.abs(ranks @ ranks.T) > _LINK, directed=False)[1]
    long = np.flatnonzero(np.bincount(runs) >= _FEWEST_CHANNELS)
    return tuple(_components(sample, np.flatnonzero(runs == run)) for run in long)


def _components(sample: np.ndarray, positions: np.ndarray) -> Channels:
    values = sample[:, positions]
    _, sizes, axes = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    noise = max(np.median(sizes), 1e-7 * sizes[0])
    clear, faint = (np.count_nonzero(sizes > times * noise) for times in (_CLEAR, _FAINT))
    count = min(max(1, clear, min(faint, _MOST_FAINT)), len(sample) // 5)
    loadings = axes[:count] * np.sqrt(len(sample)) / sizes[:count, None]
    return Channels(positions.astype(np.int64), loadings)
