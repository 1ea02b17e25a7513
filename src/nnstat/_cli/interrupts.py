"""Ending at once on Ctrl-C, even while compiled code or the compiler holds the main thread."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

_RESTORE_TERMINAL = b"\r\x1b[2K\x1b[?25h"
_CLEANUP_SECONDS = 5
_writing = threading.Lock()


def answer_interrupts() -> None:
    """Python runs handlers only on the main thread, so another thread listens for the signal."""
    heard, told = socket.socketpair()
    told.setblocking(False)
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _unwind_a_write)
    signal.set_wakeup_fd(told.fileno())
    threading.Thread(target=_watch, args=(heard, told), daemon=True).start()


@contextmanager
def writing() -> Iterator[None]:
    """Within this, an interrupt waits for the unfinished file to be removed."""
    with _writing:
        yield


def write_page(page: str, path: str) -> None:
    from nnstat._report.page import write

    with writing():
        write(page, path)


def _unwind_a_write(number: int, frame: FrameType | None) -> None:
    if _writing.locked():
        raise KeyboardInterrupt


def _watch(heard: socket.socket, kept_open: socket.socket) -> None:
    while (number := heard.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
        pass
    _writing.acquire(timeout=_CLEANUP_SECONDS)
    with suppress(OSError):
        os.write(2, (_RESTORE_TERMINAL if os.isatty(2) else b"") + b"Interrupted.\n")
    os._exit(128 + number)
