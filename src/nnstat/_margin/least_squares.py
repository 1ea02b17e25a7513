"""The least-squares support vector machine: kernel ridge regression on the Laplace kernel.

    f(x) = Σ α_k (1 + exp(−‖x − c_k‖)),    α = (1 + K + N)⁻¹ y

N is the covariance of the noise. The solve is cubic in the rows, so a large table is halved again
and again across its widest direction, and each leaf gets a machine of its own.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from nnstat._files.records import require, require_array, storable
from nnstat._kernels.laplace import algebra, distances
from nnstat._kernels.laplace.distances import PANEL
from nnstat._schedule import run_jobs, thread_count

_OVERLAP = 0.05
"""Each half also learns from this share of the rows beyond its plane, which narrows the seam."""
_STEP_WORK = 2**27


class TrainingPoints(NamedTuple):
    points: np.ndarray
    targets: np.ndarray
    """(rows, targets), centred. Both arrays are float32."""
    weights: np.ndarray
    """With a mean of 1."""
    groups: np.ndarray | None

    def take(self, rows: np.ndarray) -> "TrainingPoints":
        groups = None if self.groups is None else self.groups[rows]
        return TrainingPoints(self.points[rows], self.targets[rows], self.weights[rows], groups)

    def same_group(self) -> np.ndarray:
        assert self.groups is not None
        return self.groups[:, None] == self.groups


class Noise(NamedTuple):
    """Variances, as multiples of the kernel's."""

    own: float
    """Of a row of weight 1."""
    shared: float
    """Of an effect that the rows of a group share, and that tells nothing of other groups."""


def as_columns(rows: np.ndarray) -> np.ndarray:
    columns = np.zeros((rows.shape[1], -(-len(rows) // PANEL) * PANEL), np.float32)
    columns[:, : len(rows)] = rows.T
    return columns


def gram(points: np.ndarray, centres: np.ndarray, norm: int) -> np.ndarray:
    values = np.empty((len(points), centres.shape[1]), np.float32)
    distances.tabulate(points, centres, norm, values)
    return values


def factorised(values: np.ndarray, examples: TrainingPoints, noise: Noise) -> np.ndarray:
    """The upper Cholesky factor of 1 + K + N, with more noise if rounding demands it."""
    matrix = values[:, : len(values)] + np.float32(1)
    if examples.groups is not None:
        matrix += np.float32(noise.shared) * examples.same_group()
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    diagonal += noise.own / examples.weights
    for jitter in 10.0 ** np.arange(-4, 2):
        try:
            return algebra.cholesky(matrix).T
        except np.linalg.LinAlgError:
            diagonal += jitter
    raise FloatingPointError("The kernel matrix is not finite.")


@storable("least_squares_machine")
@dataclass(frozen=True, eq=False)
class LeastSquaresMachine:
    norm: int
    planes: np.ndarray
    """See `algebra.descend`."""
    centres: np.ndarray
    """(leaves, coordinates, rows)"""
    coef: np.ndarray
    """(leaves, targets, rows)"""
    intercepts: np.ndarray
    """(leaves, targets)"""

    def __post_init__(self) -> None:
        (n_leaves, depth, width), n_targets = self.centres.shape, self.coef.shape[1]
        require(type(self.norm) is int and self.norm in (1, 2), "norm")
        require(n_leaves.bit_count() == 1 and width and not width % PANEL, "kernel machine")
        require_array(self.planes, (n_leaves - 1, depth + 1), "d", "planes")
        require_array(self.centres, (n_leaves, depth, width), "f", "centres")
        require_array(self.coef, (n_leaves, n_targets, width), "f", "kernel coefficients")
        require_array(self.intercepts, (n_leaves, n_targets), "d", "kernel intercepts")

    def values(self, points: np.ndarray, n_jobs: int | None) -> np.ndarray:
        out = np.empty((len(points), self.coef.shape[1]))
        most = len(points) * self.work // 2**24
        if most < 2:
            for _ in self.writing(points, out):
                pass
            return out
        threads = min(thread_count(n_jobs), most)
        parts = (slice(k, None, threads) for k in range(threads))
        run_jobs([self.writing(points[part], out[part]) for part in parts], threads)
        return out

    def writing(self, points: np.ndarray, out: np.ndarray) -> Generator[float, None, None]:
        """Puts f of the points in `out`."""
        require(points.shape[1] == self.centres.shape[1], "coordinates")
        points, leaves = np.ascontiguousarray(points), np.zeros(len(points), np.int64)
        # Unpickled arrays may be read-only maps, for which the loops would compile again.
        arrays = self.planes, self.centres, self.coef
        planes, centres, coef = (each if each.flags.writeable else each.copy() for each in arrays)
        if len(planes):
            algebra.descend(points, planes, leaves)
        order, step = leaves.argsort(kind="stable"), max(1, _STEP_WORK // self.work)
        scratch = np.empty((PANEL, centres.shape[2]), np.float32)
        for first in range(0, len(points), step):
            rows = order[first : first + step]
            sums, own = np.empty((len(rows), out.shape[1])), leaves[rows]
            distances.expand(points.take(rows, 0), own, centres, coef, self.norm, scratch, sums)
            out[rows] = sums + self.intercepts.take(own, 0)
            yield first / len(points)

    @property
    def work(self) -> int:
        """For one point."""
        return self.centres.shape[2] * (self.centres.shape[1] + self.coef.shape[1] + 16)


def solve(
    examples: TrainingPoints, norm: int, noise: Noise, most_rows: int
) -> Generator[float, None, LeastSquaresMachine]:
    """No leaf has more than `most_rows`."""
    leaves, planes = [np.arange(len(examples.points))], list[np.ndarray]()
    while len(leaves[0]) > most_rows:
        splits = [_split(examples.points, rows) for rows in leaves]
        planes += [plane for plane, _ in splits]
        leaves = [half for _, halves in splits for half in halves]
        yield 0.0
    centres, coef = [], []
    for rows in leaves:
        own = examples.take(rows)
        centres.append(as_columns(own.points))
        factor = factorised(gram(own.points, centres[-1], norm), own, noise)
        solved = scipy.linalg.cho_solve((factor, False), own.targets, check_finite=False)
        coef.append(as_columns(solved))
        yield len(coef) / len(leaves)
    tree = np.reshape(planes, (len(planes), examples.points.shape[1] + 1))
    intercepts = np.sum(coef, axis=2, dtype=float)
    return LeastSquaresMachine(norm, tree, np.array(centres), np.array(coef), intercepts)


def _split(points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """A plane across the first principal axis, and equally many rows for each side."""
    sample = points[rows[:: 1 + len(rows) // 2000]].astype(float)
    sample -= sample.mean(axis=0)
    normal = sample[np.square(sample).sum(axis=1).argmax()]
    for _ in range(6):
        normal = sample.T @ (sample @ normal)
        normal /= np.linalg.norm(normal) or 1
    heights = points[rows] @ normal
    order, count = np.argsort(heights, kind="stable"), math.ceil(len(rows) * (0.5 + _OVERLAP))
    # Off the median, where tied rows may lie, so that rounding cannot choose their side.
    threshold = np.median(heights) + 1e-3 * heights.std()
    return np.append(normal, threshold), [rows[order[:count]], rows[order[-count:]]]
