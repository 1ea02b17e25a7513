"""The three ways in which a Python function becomes machine code.

`kernel` is called from Python, `operation` from a tape (see `network/tape.py`), and `inline` from
either of them. Each signature compiles on first use and has a cache file of its own, because Numba
can mix up the entries of one file when two processes write to it at once.
"""

import functools
import hashlib
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import register_jitable

from nnstat._errors import filters_lock
from nnstat._kernels.cache import folder_for, verified
from nnstat._progress import listener

Function = Callable[..., Any]

_INTERPRETED_ROWS, _INTERPRETED_CELLS = 1000, 20_000
"""Of one call, and of all. Those cells take about as long as loading a kernel from the cache."""


def inline(function: Function) -> Function:
    """Make a function callable from compiled code, where it is expanded in place."""
    return register_jitable(forceinline=True, error_model="numpy")(function)


def kernel(function: Function) -> Function:
    """Compile a function of arrays and numbers. It runs without the GIL."""
    variants: dict[tuple[Any, ...], Function] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        kinds = [
            (a.dtype, a.ndim, (flags := a.flags).c_contiguous, flags.writeable)
            if isinstance(a, np.ndarray)
            else type(a)
            for a in arguments
        ]
        key = tuple(kinds)
        if (variant := variants.get(key)) is None:
            signature = tuple(numba.typeof(argument) for argument in arguments)
            variants[key] = variant = _compile(numba.njit, function, signature, nogil=True)
        return variant(*arguments)

    return call


@kernel
def start_numba() -> None:
    """Numba loads most of itself at the first call of any kernel, even this one."""


def patient_kernel(function: Function) -> Function:
    """A `kernel` that Python itself runs until it has had enough work to be worth compiling.

    So a small table's first fit need not wait for it. It must give the same bits either way.
    """
    compiled, cells_left = kernel(function), float(_INTERPRETED_CELLS)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal cells_left
        if cells_left >= 0:
            cells_left -= arguments[0].size if len(arguments[0]) <= _INTERPRETED_ROWS else math.inf
        if cells_left < 0:
            return compiled(*arguments)
        with np.errstate(all="ignore"):
            return function(*arguments)

    return call


class operation:
    """A step of a tape: a C function whose arguments are pointers and 64-bit integers."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._variants: dict[tuple[Any, ...], Any] = {}

    def address(self, arguments: Sequence[np.ndarray | int]) -> int:
        """Where the machine code for arguments like these begins."""
        key = tuple(a.dtype if isinstance(a, np.ndarray) else None for a in arguments)
        if key not in self._variants:
            kinds = [types.int64 if k is None else types.CPointer(numba.from_dtype(k)) for k in key]
            with filters_lock():  # Tapes point into the first that is kept.
                if key not in self._variants:
                    self._variants[key] = _compile(numba.cfunc, self._function, types.void(*kinds))
        return self._variants[key].address


def _compile(decorator: Function, function: Any, signature: Any, **options: bool) -> Any:
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    variant = repr((signature, [getattr(value, "__qualname__", value) for value in captured]))
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(variant.encode()).hexdigest()[:12]}"
    folder = folder_for(Path(function.__code__.co_filename).parent)
    build = functools.partial(decorator, signature, error_model="numpy", **options)
    with filters_lock():  # Numba changes the filters, and the lines below its settings.
        if folder is not None:
            numba.config.reload_config()  # A reload in mid-compilation would undo the next line.
            theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                with verified(folder, copy.__qualname__) as is_cached:
                    if not is_cached:
                        _announce()
                    return build(cache=True)(copy)
            except OSError:
                pass  # A full disk costs the cache, not the fit.
            finally:
                numba.config.CACHE_DIR = theirs
        _announce()
        return build()(copy)


@functools.cache
def _announce() -> None:
    listener().note("nnstat is compiling this step for your processor. It takes seconds, once.")
