"""A tape lists compiled operations with their arguments; one small loop plays it over the rows.

Python decides what a network computes by writing the tape, so each operation is compiled alone,
once, and only if some network uses it. Rows go through in blocks. A block's values are stored one
unit to a line, with the rows along the line, so that every vector holds the same quantity for
neighbouring rows and no layer's width has to suit the processor.
"""

import time
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from nnstat._kernels.compiling import kernel, operation
from nnstat._kernels.processor import VECTOR_BYTES
from nnstat._kernels.simd import Pointer, flush_denormals, restore_denormals, shifted

# The cursor, which is every operation's first argument.
(
    START,  # where this block begins in the order of rows
    COUNT,  # the rows in this block
    WIDTH,  # COUNT rounded up to whole vectors
    STRIDE,  # the distance between two lines of a buffer
    IN_BATCH,  # the rows in this batch
    STEP,  # the batches finished
    EPOCH,  # the passes finished
    HALT,  # set by an operation to hand control back after this batch
    ROWS,
    BATCH,
    BLOCK,
    LANES,
) = range(12)

# When an operation runs.
BEFORE_EPOCH, BEFORE_BATCH, EACH_BLOCK, AFTER_BATCH = range(4)

_SLOTS = 12
_SLICE_SECONDS = 0.03


class Tape:
    """The operations for `n_rows` rows in batches of `batch`, and the buffers that they share."""

    def __init__(self, dtype: np.dtype, n_rows: int, batch: int, block: int = 256) -> None:
        self.dtype = np.dtype(dtype)
        lanes = VECTOR_BYTES // self.dtype.itemsize
        block = max(1, min(block, batch))
        # An odd number of cache lines spreads a buffer's lines over all the sets of the cache.
        per_line = 64 // self.dtype.itemsize
        self.stride = (-(-block // per_line) | 1) * per_line
        self.cursor = aligned(16, np.int64)
        self.cursor[[STRIDE, ROWS, BATCH, BLOCK, LANES]] = self.stride, n_rows, batch, block, lanes
        self._entries: list[list[list[int]]] = [[], [], [], []]
        self._held: list[Any] = []  # The tape has only addresses, so this keeps the arrays alive.
        self._table: tuple[np.ndarray, np.ndarray] | None = None
        self._stretch = 1  # blocks between two pauses

    def buffer(self, lines: int) -> np.ndarray:
        return aligned(lines * self.stride, self.dtype).reshape(lines, self.stride)

    def add(self, step: operation, *arguments: np.ndarray | int, when: int = EACH_BLOCK) -> None:
        given = (self.cursor, *arguments)
        assert len(given) <= _SLOTS
        assert all(a.flags.c_contiguous for a in given if isinstance(a, np.ndarray))
        values = [a.ctypes.data if isinstance(a, np.ndarray) else int(a) for a in given]
        self._entries[when].append([step.address(given), *values] + [0] * (_SLOTS - len(values)))
        self._held.append(given)
        self._table = None

    def play(self, passes: int = 1) -> Iterator[float]:
        """Make that many passes over the rows, or go on until an operation halts the tape.

        It pauses several times a second, to yield the share of the present pass that is done.
        Where it pauses changes no result.
        """
        table, cursor = self._laid_out(), self.cursor
        until = int(cursor[EPOCH]) + passes
        while cursor[ROWS]:
            began = time.perf_counter()
            if _play(*table, cursor, self._stretch, until):
                return
            fitting = _SLICE_SECONDS / max(time.perf_counter() - began, 1e-6)
            self._stretch = max(1, int(self._stretch * min(fitting, 32)))
            yield cursor[START] / cursor[ROWS]

    def play_through(self) -> None:
        for _ in self.play():
            pass

    def play_first(self, n_rows: int) -> None:
        """One pass, with no pause, over the first rows of a block."""
        cursor = self.cursor
        cursor[ROWS], cursor[EPOCH] = n_rows, 0
        _play(*self._laid_out(), cursor, 1, 1)

    def _laid_out(self) -> tuple[np.ndarray, np.ndarray]:
        if self._table is None:
            entries = [entry for phase in self._entries for entry in phase]
            bounds = np.array([0, *accumulate(map(len, self._entries))], np.int64)
            self._table = np.array(entries, np.int64).reshape(-1, _SLOTS + 1), bounds
            _play(*self._table, self.cursor, 0, 0)  # Any compilation happens off the clock.
        return self._table


def aligned(size: int, dtype: Any) -> np.ndarray:
    """Zeros that begin on a cache line and share none with another array.

    A vector that starts inside the array may therefore run past its end, into more zeros.
    """
    itemsize = np.dtype(dtype).itemsize
    memory = np.zeros(size * itemsize + 128, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size * itemsize].view(dtype)


@intrinsic
def call(typing: Any, address: int, given: Any) -> Any:
    """Call another operation with a tuple of its arguments, so that its code is compiled once."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _emit_call(builder, arguments[0], cgutils.unpack_tuple(builder, arguments[1]))

    return types.void(types.int64, given), emit


def _emit_call(builder: Any, address: Any, values: list[Any]) -> None:
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
    builder.call(builder.inttoptr(address, kind.as_pointer()), values)


@intrinsic
def _perform(typing: Any, entry: Pointer) -> Any:
    """Call the function at `entry[0]` with the rest of the entry.

    Pointers and 64-bit integers travel alike in every 64-bit C calling convention, and a function
    ignores arguments beyond its own, so one signature serves all operations.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word = ir.IntType(64)
        words = [builder.load(builder.gep(arguments[0], [word(i)])) for i in range(_SLOTS + 1)]
        _emit_call(builder, words[0], words[1:])

    return types.void(entry), emit


@kernel
def _play(
    table: np.ndarray, bounds: np.ndarray, cursor: np.ndarray, blocks: int, until_epoch: int
) -> bool:
    """Play at most `blocks` blocks, and say whether the end was reached."""
    mode = flush_denormals()
    cursor[HALT] = 0
    while blocks > 0 and cursor[EPOCH] < until_epoch and not cursor[HALT]:
        start = cursor[START]
        batch_start = start - start % cursor[BATCH]
        batch_stop = min(batch_start + cursor[BATCH], cursor[ROWS])
        stop = min(start + cursor[BLOCK], batch_stop)
        cursor[IN_BATCH] = batch_stop - batch_start
        cursor[COUNT] = stop - start
        cursor[WIDTH] = (stop - start + cursor[LANES] - 1) & -cursor[LANES]
        first = BEFORE_EPOCH if start == 0 else BEFORE_BATCH if start == batch_start else EACH_BLOCK
        last = AFTER_BATCH if stop == batch_stop else EACH_BLOCK
        for entry in range(bounds[first], bounds[last + 1]):
            _perform(shifted(table, entry * (_SLOTS + 1)))
        cursor[STEP] += stop == batch_stop
        cursor[EPOCH] += stop == cursor[ROWS]
        cursor[START] = 0 if stop == cursor[ROWS] else stop
        blocks -= 1
    restore_denormals(mode)
    return cursor[EPOCH] >= until_epoch or cursor[HALT] != 0
