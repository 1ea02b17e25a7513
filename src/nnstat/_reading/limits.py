"""The largest table that the reader accepts."""

import numpy as np

from nnstat._errors import InputError, about_line
from nnstat._memory import require_memory

MAX_COLUMNS = 50_000
MAX_CELL_BYTES = 1_000_000
MAX_UNPACKED_BYTES = 2 * 1024**3
_SPARE_CELLS = 10**7

LONG_CELL = (
    f"A cell is longer than the limit of {MAX_CELL_BYTES:,} bytes. "
    "Look for a quote that is never closed, or remove the column of long text."
)


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"The table has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Check that rows are rows and not columns, or keep fewer columns.",
            kind="too_many_columns",
        )


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1024**3:g} GiB. "
            "Unpack it to a plain file first, or use a sample of its rows.",
            kind="too_large",
        )


def check_memory(needed: int) -> None:
    require_memory(needed, "Reading it", "Use fewer rows or columns, or a larger machine.")


def grid_width(fields: np.ndarray) -> int:
    """For rows of these lengths. An empty cell takes room too, so a few far wider rows are cut."""
    check_columns(widest := max(1, int(fields.max())))
    width = min(widest, max(int(4 * fields.mean()) + 8, _SPARE_CELLS // len(fields)))
    check_memory(32 * len(fields) * width)
    return width


def buried(line: int) -> InputError:
    what = "begins a wide table among very many short lines. Skip those, or delete them."
    return InputError(about_line(line, what), kind="too_large")
