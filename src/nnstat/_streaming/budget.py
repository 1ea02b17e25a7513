"""Whether a table fits in the memory that a fit may use."""

import numbers
import os
import re
import sys
from typing import Any

from nnstat._errors import InputError, warn
from nnstat._memory import available_bytes, spelt_size

_SIZE = re.compile(r"(?i)\s*(\d+\.?\d*(?:e\d+)?|\.\d+)\s*(?:([kmgt])(i?))?b?\s*")
_LEAST = 10**6
_BYTES_PER_CELL = 56
"""The table, its encoded copies and their temporaries, at the peak of a fit in memory."""
_CELLS_PER_BYTE = 20
"""In a file that is compressed far better than most."""
_WORKSPACE = 320 * 2**20
"""What a streamed fit takes beyond the process that it starts in, with the kernels loaded."""


def size_in_bytes(given: Any) -> float | None:
    """A number of bytes, or text such as "500MB" or "2 GiB". None if it is neither."""
    if isinstance(given, str) and (found := _SIZE.fullmatch(given)):
        power = " kmgt".index((found[2] or " ").lower())
        return float(found[1]) * (1024 if found[3] else 1000) ** power
    is_number = isinstance(given, numbers.Real) and not isinstance(given, bool)
    if isinstance(given, int) and abs(given) > sys.float_info.max:
        return None
    return float(given) if is_number and given == given else None


def checked_limit(given: Any, name: str) -> float | None:
    if given is None:
        return None
    if (limit := size_in_bytes(given)) is None:
        raise InputError(f"{name} takes a size, such as 800MB or 4GB, and not {given!r}.")
    if limit < _LEAST:
        raise InputError(
            f"{name} is {limit:,.0f} bytes, which is too small to work in. Give a size with its "
            "unit, such as 800MB or 4GB."
        )
    return limit


def fits(cells: float, limit: float | None) -> bool:
    """Whether a fit in memory stays within the limit, and within what the machine has left."""
    needed = cells * _BYTES_PER_CELL
    within = limit is None or _resident() + _WORKSPACE / 2 + needed <= limit
    return within and needed <= 0.8 * available_bytes()


def surely_fits(path: str | os.PathLike[str], limit: float | None) -> bool:
    """Judged by a file's size alone, which spares most fits a closer look."""
    return os.path.isfile(path) and fits(_CELLS_PER_BYTE * os.path.getsize(path), limit)


def doubt_limit(limit: float | None) -> None:
    if limit is not None and limit < (least := _resident() + _WORKSPACE):
        warn(
            f"A memory limit of {spelt_size(limit)} is too small to be kept: with Python and its "
            f"libraries, a streamed fit takes about {spelt_size(least)}. It goes on in that much.",
            kind="memory_limit",
        )


def _resident() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)
