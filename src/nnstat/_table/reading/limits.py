"""The largest table that the reader accepts."""

import os
from contextlib import suppress
from pathlib import Path

from nnstat._errors import InputError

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
            "Check that rows are rows and not columns, or keep fewer columns."
        )


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1024**3:g} GiB. "
            "Unpack it to a plain file first, or use a sample of its rows."
        )


def check_memory(needed: int) -> None:
    """Refuse in words what would otherwise end with the process being killed."""
    allowed = min(_memory_ceilings(), default=needed)
    if needed > allowed:
        raise InputError(
            f"Reading it takes about {needed / 1024**3:,.1f} GiB of memory, and this process may "
            f"use {allowed / 1024**3:,.1f} GiB. Use fewer rows or columns, or a larger machine."
        )


def _memory_ceilings() -> list[int]:
    ceilings = []
    with suppress(AttributeError, ValueError, OSError):
        ceilings.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):
        ceilings.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(ImportError):
        import resource

        ceilings += [resource.getrlimit(r)[0] for r in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return [ceiling for ceiling in ceilings if ceiling > 0]
