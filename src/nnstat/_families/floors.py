"""The least scale of a mixture's components, from how finely a target is recorded."""

import numpy as np

LEAST_FLOOR = 1e-4  # in standard deviations of the target


def automatic_floor(values: np.ndarray, weights: np.ndarray, per_step: float = 0.5) -> float:
    """A least scale that keeps components from collapsing on tied values of one target.

    It is a share of the usual step between values. A heap, a value far more frequent than those
    around it, asks for more: half the distance within which as many other rows lie as on the heap.
    Several heaps are a coarser grid. One alone (zeros, a cap) is real, and may keep a narrow peak.
    """
    distinct, which, ties = np.unique(values[weights > 0], return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        return LEAST_FLOOR * max(abs(distinct[0]), 1.0)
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
    return float(max(step * per_step, min(max(reaches, default=0) / 2, most), LEAST_FLOOR * spread))
