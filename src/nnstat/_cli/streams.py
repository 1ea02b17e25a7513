"""Standard streams that are closed, or whose reader has gone."""

import io
import os
import sys
from contextlib import suppress
from typing import Any

from nnstat._errors import InputError


class ClosedOutput(InputError):
    """There is a result to print, and the program was started without standard output."""


class _Closed(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        raise ClosedOutput(
            "Standard output is closed, so the result has nowhere to go. Redirect it to a file.",
            kind="unwritable_file",
        )


class _Optional(io.FileIO):
    """A note that cannot be shown changes neither the work nor the exit status."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            super().write(data)
        return len(data)


def open_standard_streams() -> None:
    """Call this first: the next file to be opened would take a closed stream's descriptor."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())
    sys.stdout = sys.stdout or io.TextIOWrapper(_Closed(), write_through=True)  # type: ignore[type-var]
    if not (sys.stderr and sys.stderr.isatty()):
        raw, encoding = _Optional(2, "w", closefd=False), getattr(sys.stderr, "encoding", None)
        sys.stderr = io.TextIOWrapper(raw, encoding, "backslashreplace", line_buffering=True)


def is_standard_output(path: str) -> bool:
    """Whether this is a name for it, as /dev/stdout is."""
    with suppress(OSError, ValueError):
        return os.path.samestat(os.stat(path), os.fstat(sys.stdout.fileno()))
    return False


def discard_output() -> None:
    """Python flushes standard output as it exits, and would report a failure again."""
    if sys.__stdout__ is not None:
        try:
            sys.__stdout__.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())
