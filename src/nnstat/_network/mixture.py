"""The mixture heads' outputs as weights, means and scales, and the floor under the scales."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import softmax

if TYPE_CHECKING:
    from nnstat._network.architecture import Architecture

_LEAST_FLOOR = 1e-4  # in standard deviations of the target
_EM_ROWS, _EM_STEPS = 1000, 10


class Components(NamedTuple):
    weights: np.ndarray
    """(rows, components)"""
    means: np.ndarray
    """(rows, components, targets), as are the scales."""
    scales: np.ndarray

    def mean(self) -> np.ndarray:
        return np.einsum("ij,ijk->ik", self.weights, self.means)


def n_mixture_outputs(head: str, n_components: int, n_targets: int) -> int:
    return n_components * (1 + n_targets + (n_targets if head == "diagonal" else 1))


def _split(a: np.ndarray, architecture: "Architecture") -> list[np.ndarray]:
    n_targets = len(architecture.floors)
    count = architecture.n_outputs // n_mixture_outputs(architecture.head, 1, n_targets)
    logits, means, scales = np.split(a, [count, count * (1 + n_targets)], axis=1)
    return [
        logits,
        *(part.reshape(len(a), count, part.shape[1] // count) for part in (means, scales)),
    ]


def components(a: np.ndarray, architecture: "Architecture") -> Components:
    logits, means, logs = _split(np.asarray(a, float), architecture)
    return Components(
        softmax(logits, axis=1), means, np.exp(np.minimum(logs, 30)) + architecture.floors
    )


def resting(targets: np.ndarray, weights: np.ndarray, architecture: "Architecture") -> np.ndarray:
    """A mixture for the targets alone: steps of EM, from one component on each slice of them."""
    a = np.zeros((1, architecture.n_outputs))
    logits, means, logs = (part[0] for part in _split(a, architecture))
    order = np.argsort(targets[:, 0], kind="stable")[:: -(-len(targets) // _EM_ROWS)]
    y, shares = targets[order, None].astype(float), weights[order] / weights[order].sum()
    slices = ((np.cumsum(shares) - shares / 2) * len(means)).astype(int)
    belonging, floors = np.eye(len(means))[slices], np.array(architecture.floors)
    for _ in range(_EM_STEPS):
        # A little of every row belongs to each component, so that none dies or collapses.
        mass = (shares[:, None] * (belonging + 0.002))[:, :, None]
        means[:] = (mass * y).sum(axis=0) / mass.sum(axis=0)
        variances = (mass * (y - means) ** 2).sum(axis=0) / mass.sum(axis=0)
        variances = variances if logs.shape[1] > 1 else variances.mean(axis=1, keepdims=True)
        scales = np.maximum(np.sqrt(variances), 1.2 * floors + _LEAST_FLOOR)
        logits[:] = np.log(mass.sum(axis=0)[:, 0])
        belonging = softmax(logits - (0.5 * ((y - means) / scales) ** 2 + np.log(scales)).sum(2), 1)
    logs[:] = np.log(scales - floors)[:, : logs.shape[1]]
    return a[0]


def root(a: np.ndarray, architecture: "Architecture") -> np.ndarray:
    """A root of the Fisher information that a row would carry if its component were known."""
    weights, _, scales = components(a, architecture)
    count, n_targets = scales.shape[1:]
    n_scales = architecture.n_outputs // count - 1 - n_targets
    roots = np.sqrt(weights)[:, :, None]
    of_scales = roots * np.sqrt(2 * n_targets / n_scales) * (1 - architecture.floors / scales)
    parts = (roots, roots / scales, of_scales[:, :, :n_scales])
    out = np.hstack([part.reshape(len(a), -1) for part in parts])[:, :, None] * np.eye(a.shape[1])
    out[:, :count, :count] -= weights[:, :, None] * np.sqrt(weights)[:, None, :]
    return out


def automatic_floor(values: np.ndarray, weights: np.ndarray, per_step: float = 0.5) -> float:
    """A least scale that keeps components from collapsing on tied values of one target.

    It is a share of the usual step between values. A heap, a value far more frequent than those
    around it, asks for more: half the distance within which as many other rows lie as on the heap.
    Several heaps are a coarser grid. One alone (zeros, a cap) is real, and may keep a narrow peak.
    """
    distinct, which, ties = np.unique(values[weights > 0], return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        return _LEAST_FLOOR * max(abs(distinct[0]), 1.0)
    mass = np.bincount(which, weights[weights > 0])
    spread = np.sqrt(np.cov(distinct, aweights=mass, ddof=0))
    step = np.quantile(
        np.diff(distinct), 0.5, weights=np.minimum(mass[1:], mass[:-1]), method="inverted_cdf"
    )
    reaches = []
    for at in np.flatnonzero((mass >= 0.02 * mass.sum()) & (ties >= 5)):
        nearest = np.argsort(np.abs(distinct - distinct[at]))[1:]
        if mass[at] >= 4 * mass[nearest[:4]].mean():
            enough = min(np.searchsorted(np.cumsum(mass[nearest]), mass[at]), len(nearest) - 1)
            reaches.append(abs(distinct[nearest[enough]] - distinct[at]))
    most = spread * (0.15 if len(reaches) > 1 else 0.02)
    return float(
        max(step * per_step, min(max(reaches, default=0) / 2, most), _LEAST_FLOOR * spread)
    )
