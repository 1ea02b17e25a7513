"""Ending at once on Ctrl-C, even while compiled code or the compiler holds the main thread."""

import os
import signal
import socket
import threading
from contextlib import suppress
from types import FrameType

_RESTORE_TERMINAL = b"\r\x1b[2K\x1b[?25h"
_CLEANUP_SECONDS = 5

writing = threading.Lock()
"""While this is held, an interrupt waits for the unfinished file to be removed."""


def answer_interrupts() -> None:
    """Python runs handlers only on the main thread, so another thread listens for the signal."""
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _unwind_a_write)
    signal.set_wakeup_fd(sender.fileno())
    threading.Thread(target=_watch, args=(receiver, sender), daemon=True).start()


def _unwind_a_write(number: int, frame: FrameType | None) -> None:
    if writing.locked():
        raise KeyboardInterrupt


def _watch(receiver: socket.socket, kept_open: socket.socket) -> None:
    while (number := receiver.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
        pass
    writing.acquire(timeout=_CLEANUP_SECONDS)
    with suppress(OSError):
        os.write(2, (_RESTORE_TERMINAL if os.isatty(2) else b"") + b"Interrupted.\n")
    os._exit(128 + number)
