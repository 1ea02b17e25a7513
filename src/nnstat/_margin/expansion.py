"""A fitted kernel machine: sums of kernel values over its support vectors, always in float64."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._files.records import require, require_array, storable
from nnstat._kernels.margin import panels
from nnstat._kernels.margin.rows import Rows
from nnstat._margin import gram
from nnstat._margin.gram import DOUBLE, KERNEL_WORK, STEP_WORK, padded
from nnstat._margin.kernels import Kernel, is_precomputed
from nnstat._margin.rows import as_matrix, as_rows, middle_row, plain, rows_from, scores
from nnstat._schedule import Job, cached_property, run_jobs, thread_count
from nnstat._scipy import issparse

_MOST_CELLS = 2**18
"""Bounds the intermediate arrays of one piece of a batch."""


@storable("expansion")
@dataclass(frozen=True, eq=False)
class Expansion:
    """The arrays are laid out as in scikit-learn, with one count for a regression."""

    kernel: Kernel
    support: np.ndarray
    vectors: Any
    """The support vectors' features. Empty for a precomputed kernel."""
    counts: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray

    def __post_init__(self) -> None:
        size, groups = len(self.support), len(self.counts)
        require(isinstance(self.kernel, Kernel), "kernel")
        require_array(self.support, (size,), "ilq", "support")
        require_array(self.counts, (groups,), "ilq", "support counts")
        require(groups and sum(self.counts.tolist()) == size and self.counts.min() >= 0, "counts")
        require_array(self.coef, (max(groups - 1, 1), size), "d", "dual coefficients")
        require_array(self.intercept, (max(groups * (groups - 1) // 2, 1),), "d", "intercepts")
        shape = (0, 0) if self.is_precomputed else (size, self.vectors.shape[-1])
        if issparse(self.vectors):
            require(self.vectors.shape == shape and self.vectors.dtype == DOUBLE, "support vectors")
        else:
            require_array(self.vectors, shape, "d", "support vectors")

    @property
    def is_precomputed(self) -> bool:
        return is_precomputed(self.kernel.name)

    @cached_property
    def weights(self) -> np.ndarray:
        """Σ β_j x_j for each machine. If Σβ = 0, it is summed free of the columns' offsets."""
        moved = as_matrix(rows_from(self.vectors, self._origin))
        return self._by_pairs(moved.shape[1], lambda part: self.coef[:, part] @ moved[part])

    def decide(
        self, features: Any, finish: Callable[[np.ndarray], np.ndarray], n_jobs: int | None
    ) -> np.ndarray:
        """`finish` of the decision values, which it gets in pieces, with a line per machine."""
        n_rows, width = features.shape
        require(self.is_precomputed or width == self.vectors.shape[1], "number of features")
        work = 1.0
        cells = max(2 * len(self.intercept), 0 if issparse(features) else width)
        if not self.kernel.is_formula:
            cells = max(cells, len(self.support))
        elif self.kernel.name != "linear":
            per_vector = KERNEL_WORK + len(self.coef)
            work += len(self._sources[0].values) + len(self.support) * per_vector
        most = int(work * n_rows) >> 23
        threads = min(thread_count(n_jobs), most) if most > 1 else 1
        step = min(STEP_WORK / work, _MOST_CELLS / cells, n_rows / threads)
        step = padded(max(1, int(np.ceil(step))), DOUBLE)
        firsts, pieces = iter(range(0, n_rows, step)), {}

        def share() -> Job:
            for first in firsts:
                sums = self._sums(features[first : first + step] if step < n_rows else features)
                sums += self.intercept[:, None]
                pieces[first] = finish(sums)
                yield 0.0

        run_jobs([share() for _ in range(threads)], threads)
        return np.concatenate([pieces[first] for first in sorted(pieces)])

    @cached_property
    def _origin(self) -> np.ndarray:
        moves = self.kernel.ignores_origin
        return middle_row(self.vectors) if moves else np.zeros(self.vectors.shape[1])

    @cached_property
    def _sources(self) -> tuple[Rows, np.ndarray, np.ndarray | None]:
        """The support vectors, their squared norms, and the columns that they are cut down to."""
        rows = rows_from(self.vectors, self._origin)
        used = gram.used_columns(rows)
        return gram.restricted(rows, used), gram.norms_of(rows), used

    @cached_property
    def layout(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each group of vectors starts, and the machine that each of its lines belongs to."""
        groups = len(self.counts)
        if groups <= 2:
            return np.array([0, len(self.support)]), np.zeros((1, 1), np.int64)
        first, second = np.triu_indices(groups, 1)
        machines = np.empty((groups, groups - 1), np.int64)
        machines[first, second - 1] = machines[second, first] = np.arange(len(first))
        return np.concatenate([[0], np.cumsum(self.counts, dtype=np.int64)]), machines

    def _by_pairs(self, size: int, sums_over: Callable[[slice], np.ndarray]) -> np.ndarray:
        starts, machines = self.layout
        out = np.zeros((len(self.intercept), size))
        for group, lines in enumerate(machines):
            out[lines] += sums_over(slice(starts[group], starts[group + 1]))
        return out

    def _sums(self, features: Any) -> np.ndarray:
        n_rows = features.shape[0]
        if not len(self.support):
            return np.zeros((len(self.intercept), n_rows))
        if not self.kernel.is_formula:
            if self.is_precomputed:
                values = features[:, self.support]
            else:
                values = self.kernel.call(features, self.vectors)
            return self._by_pairs(
                n_rows, lambda part: scores(as_rows(values[:, part]), self.coef[:, part]).T
            )
        if self.kernel.name == "linear":
            return scores(as_rows(features), self.weights).T
        rows, squares, used = self._sources
        targets = rows_from(features, self._origin)
        norms = gram.norms_of(targets)
        targets = gram.restricted(targets, used)
        # Unpickled arrays may be read-only maps.
        rows = Rows(plain(rows.starts), plain(rows.columns), plain(rows.values), *rows[3:])
        squares, coef, starts, machines = map(plain, (squares, self.coef, *self.layout))
        sides = (targets, norms, np.arange(n_rows)), (rows, squares, np.arange(len(squares)))
        out = np.zeros((len(self.intercept), padded(n_rows, DOUBLE)))
        scratch = gram.panel_scratch(rows.width, DOUBLE)
        panels.expand(self.kernel.formula, *sides, coef, starts, machines, scratch, out)
        return out[:, :n_rows]
