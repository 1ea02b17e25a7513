"""Standard streams that are closed, or whose reader has gone."""

import errno
import io
import os
import stat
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


class _WindowsPipe(io.FileIO):
    """Windows calls it an invalid argument to write to a pipe whose reader has gone."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, "Broken pipe") from error
            raise


def open_standard_streams() -> None:
    """Call this first: the next file to be opened would take a closed stream's descriptor."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())
    if os.name == "nt" and sys.stdout and stat.S_ISFIFO(os.fstat(1).st_mode):
        pipe = io.BufferedWriter(_WindowsPipe(1, "w", closefd=False))
        sys.stdout = io.TextIOWrapper(pipe, sys.stdout.encoding)
    sys.stdout = sys.stdout or io.TextIOWrapper(_Closed(), write_through=True)  # type: ignore[type-var]
    if not (sys.stderr and sys.stderr.isatty()):
        raw, encoding = _Optional(2, "w", closefd=False), getattr(sys.stderr, "encoding", None)
        sys.stderr = io.TextIOWrapper(raw, encoding, "backslashreplace", line_buffering=True)


def is_standard_output(path: str) -> bool:
    """Whether this is a name for it, as /dev/stdout is. On Windows all devices look alike."""
    with suppress(OSError, ValueError):
        return os.name != "nt" and os.path.samestat(os.stat(path), os.fstat(sys.stdout.fileno()))
    return False


def discard_output() -> None:
    """Python flushes standard output as it exits, and would report a failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
