"""The kernel matrix of the training rows, of which the solver sees only blocks and products."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError
from nnstat._kernels.margin import panels, smo
from nnstat._kernels.margin.rows import Rows, square_norms
from nnstat._kernels.processor import VECTOR_BYTES
from nnstat._margin.kernels import Kernel
from nnstat._margin.rows import as_matrix, as_rows, origin_among, rows_from, scores
from nnstat._margin.threads import ALONE, SpareThreads
from nnstat._memory import has_room
from nnstat._schedule import cached_property

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)

STEP_WORK = 2**30
"""The multiply-adds between two returns to Python."""

KERNEL_WORK = 16
"""What a kernel value costs beyond its inner product, in multiply-adds."""

_PIECE_WORK = 2**22
"""The fewest multiply-adds that are worth handing to another thread."""

LARGEST_WORKING_SET = 8192

_FEWEST_AHEAD = 128
_MOST_PANEL_CELLS = 2**21
_NO_ROWS = np.zeros(1, np.int64), np.zeros(0, np.int32)


def padded(count: int, dtype: np.dtype) -> int:
    """The least multiple of a panel's breadth that holds `count` rows."""
    breadth = panels.VECTORS * VECTOR_BYTES // dtype.itemsize
    return -(-count // breadth) * breadth


def _aligned(buffer: np.ndarray) -> np.ndarray:
    """Loads that straddle two cache lines take twice as long."""
    return buffer[-buffer.__array_interface__["data"][0] % 64 :]


def panel_scratch(width: int, dtype: np.dtype) -> np.ndarray:
    size = (width + panels.BATCH + 2) * panels.VECTORS * VECTOR_BYTES
    return _aligned(np.zeros(size + 64, np.uint8))[:size].view(dtype)


def norms_of(rows: Rows) -> np.ndarray:
    out = np.empty(len(rows.starts) - 1, rows.values.dtype)
    square_norms(rows, out)
    return out


def restricted(rows: Rows, columns: np.ndarray | None) -> Rows:
    """The rows with only the given columns, numbered afresh. None keeps them all."""
    return rows if columns is None else as_rows(as_matrix(rows)[:, columns])


def used_columns(rows: Rows) -> np.ndarray | None:
    """The columns that hold anything, if dropping the others makes panels much smaller."""
    if not rows.sparse or rows.width < 1024 or not len(rows.columns):
        return None
    used = np.flatnonzero(np.bincount(rows.columns))
    return used if 2 * len(used) < rows.width else None


class Scratch:
    """A thread's helpers, and memory that it keeps between blocks, for fresh pages are slow."""

    def __init__(self, allowance: int, spares: SpareThreads = ALONE) -> None:
        self.allowance, self.spares, self._bytes = allowance, spares, np.empty(0, np.uint8)

    def room(self, dtype: np.dtype) -> int:
        """The largest working set whose kernel matrix stays within the allowance."""
        return min(max(64, math.isqrt(self.allowance // dtype.itemsize)), LARGEST_WORKING_SET)

    def lines(self, count: int, size: int, dtype: np.dtype) -> np.ndarray:
        needed = count * size * dtype.itemsize
        if needed > len(self._bytes):
            self._bytes = np.empty(0, np.uint8)
            ample = max(needed, min(4 * needed, self.allowance))
            taken = ample if has_room(2 * ample) else needed
            self._bytes = _aligned(np.empty(taken + 64, np.uint8))
        return self._bytes[:needed].view(dtype).reshape(count, size)


class Block(NamedTuple):
    """The kernel matrix of a working set, as `smo.descend` takes it."""

    formula: panels.Formula
    side: tuple[Rows, np.ndarray, np.ndarray]
    slots: np.ndarray
    space: np.ndarray


class Gram:
    """What the dual solver asks of a kernel matrix."""

    diagonal: np.ndarray
    roughness: np.ndarray
    peak: float
    """The largest entry of the diagonal, or 1 if all are 0."""
    allows_single = False
    allows_threads = True
    entry_work = 1.0
    """The multiply-adds that one entry costs."""

    def is_lazy(self, size: int) -> bool:
        """Whether a block of this size computes only the lines that the solver visits."""
        return False

    def block(self, members: np.ndarray, needed: int, dtype: np.dtype, scratch: Scratch) -> Block:
        """The lines of the first `needed` members are sure to be visited."""
        n = len(members)
        space = scratch.lines(smo.LINES + n, padded(n, dtype), dtype)
        self._tabulate(members, space[smo.LINES :], scratch.spares)
        nothing = np.zeros(0, dtype)
        side = Rows(*_NO_ROWS, nothing, 0, 0), nothing, members
        return Block((panels.LINEAR, 0.0, 0.0, 0), side, np.arange(n + 1), space)

    def times(
        self,
        targets: np.ndarray,
        sources: np.ndarray,
        coef: np.ndarray,
        spares: SpareThreads = ALONE,
    ) -> np.ndarray:
        """K[targets, sources] @ coef, in the precision of `coef`. Threads do not affect it."""
        out = np.zeros(len(targets))
        if not len(sources):
            return out
        step = min(self._piece(len(targets), len(sources), spares), self._most_rows(sources))

        def fill(first: int) -> None:
            out[first : first + step] = self._product(targets[first : first + step], sources, coef)

        spares.share(fill, range(0, len(targets), step))
        return out

    def _piece(self, n_rows: int, n_sources: int, spares: SpareThreads) -> int:
        """How many rows to take at a time: several pieces for each thread even out their speeds."""
        row_work = (n_sources + 32) * self.entry_work
        even = n_rows / (6 * spares.free + 6) if spares.free else n_rows
        rows = min(max(even, _PIECE_WORK / row_work), STEP_WORK / row_work)
        return padded(math.ceil(rows), SINGLE)

    def _adopt_diagonal(self, diagonal: np.ndarray) -> None:
        self.diagonal, self.peak = diagonal, float(np.abs(diagonal).max()) or 1.0
        if not self.peak < 1e150:
            raise InputError(
                "The kernel's values are too large to compute with. Pass standardize=True, or "
                "rescale the columns or the kernel.",
                kind="overflow",
            )

    def _most_rows(self, sources: np.ndarray) -> int:
        return 2**62

    def _tabulate(self, members: np.ndarray, out: np.ndarray, spares: SpareThreads) -> None:
        raise NotImplementedError

    def _product(self, targets: np.ndarray, sources: np.ndarray, coef: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class FormulaGram(Gram):
    """A built-in kernel, computed in panels."""

    def __init__(self, features: Any, kernel: Kernel, present: np.ndarray) -> None:
        moves = kernel.ignores_origin
        self.origin = origin_among(features, present) if moves else np.zeros(features.shape[1])
        rows = rows_from(features, self.origin)
        rows = restricted(rows, used_columns(rows))
        self._formula, self._double = kernel.formula, (rows, norms_of(rows))
        squares = np.zeros(features.shape[0])
        squares[present] = self._double[1][present]
        with np.errstate(over="ignore", invalid="ignore"):
            self._adopt_diagonal(kernel.diagonal(squares) + 0 * squares)
            self.roughness = kernel.roughness(squares)
        self.allows_single = 1e-6 < self.peak < 1e6 and 1e-12 < squares.max() < 1e12
        self.entry_work = len(rows.values) / len(squares) + KERNEL_WORK

    @cached_property
    def _single(self) -> tuple[Rows, np.ndarray]:
        with np.errstate(over="ignore"):  # Rows of weight 0 may hold anything.
            rows = self._double[0]._replace(values=self._double[0].values.astype(SINGLE))
        return rows, norms_of(rows)

    def _side(self, members: np.ndarray, dtype: np.dtype) -> tuple[Rows, np.ndarray, np.ndarray]:
        return *(self._single if dtype == SINGLE else self._double), members

    def is_lazy(self, size: int) -> bool:
        return self._double[0].width * size <= _MOST_PANEL_CELLS

    def block(self, members: np.ndarray, needed: int, dtype: np.dtype, scratch: Scratch) -> Block:
        n, side = len(members), self._side(members, dtype)
        if not self.is_lazy(n):
            return super().block(members, needed, dtype, scratch)
        space = scratch.lines(smo.LINES + side[0].width + n, padded(n, dtype), dtype)
        slots = np.full(n + 1, -1)
        if needed >= _FEWEST_AHEAD:
            self._tabulate(members, space[-n:][:needed], scratch.spares)
            slots[:needed], slots[n] = np.arange(needed), -1 - needed
        return Block(self._formula, side, slots, space)

    def _tabulate(self, members: np.ndarray, out: np.ndarray, spares: SpareThreads) -> None:
        side, step = self._side(members, out.dtype), self._piece(len(members), len(out), spares)

        def fill(first: int) -> None:
            scratch = panel_scratch(side[0].width, out.dtype)
            panels.tabulate(self._formula, side, (len(out), first, first + step), scratch, out)

        spares.share(fill, range(0, len(members), step))

    def _product(self, targets: np.ndarray, sources: np.ndarray, coef: np.ndarray) -> np.ndarray:
        sides = self._side(targets, coef.dtype), self._side(sources, coef.dtype)
        out = np.zeros((1, padded(len(targets), coef.dtype)))
        layout = np.array([0, len(sources)]), np.zeros((1, 1), np.int64)
        scratch = panel_scratch(sides[0][0].width, coef.dtype)
        panels.expand(self._formula, *sides, coef[None], *layout, scratch, out)
        return out[0, : len(targets)]


class GivenGram(Gram):
    """A kernel whose values come from the user: `entries(rows, columns)` is a block of them."""

    entry_work = 64.0

    def __init__(
        self, entries: Callable[[np.ndarray, np.ndarray], np.ndarray], size: int, threads: bool
    ) -> None:
        self._entries, self.allows_threads = entries, threads
        groups = np.array_split(np.arange(size), -(-size // 64))
        self._adopt_diagonal(np.concatenate([entries(g, g).diagonal() for g in groups]))
        self.roughness = np.zeros(size)

    def _most_rows(self, sources: np.ndarray) -> int:
        return max(1, 2**20 // len(sources))

    def _tabulate(self, members: np.ndarray, out: np.ndarray, spares: SpareThreads) -> None:
        out[:, len(members) :] = 0
        out[:, : len(members)] = self._entries(members, members)

    def _product(self, targets: np.ndarray, sources: np.ndarray, coef: np.ndarray) -> np.ndarray:
        return scores(as_rows(self._entries(targets, sources)), coef[None])[:, 0]


def gram_of(features: Any, kernel: Kernel, present: np.ndarray) -> Gram:
    """`present` lists the rows that count. For a precomputed kernel, `features` is its matrix."""
    if kernel.is_formula:
        return FormulaGram(features, kernel, present)
    size = features.shape[0]
    if callable(kernel.name):
        return GivenGram(lambda i, j: kernel.call(features[i], features[j]), size, False)
    return GivenGram(lambda i, j: features[np.ix_(i, j)], size, True)
