"""The largest table that the reader accepts."""

from nnstat._errors import InputError
from nnstat._memory import require_memory

MAX_COLUMNS = 50_000
MAX_CELL_BYTES = 1_000_000
MAX_UNPACKED_BYTES = 2 * 1024**3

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


def check_grid(n_rows: int, n_columns: int) -> None:
    """For cells of text, each of which takes its room however empty it is."""
    check_columns(n_columns)
    check_memory(32 * n_rows * n_columns)
