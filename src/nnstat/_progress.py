"""How long work tells whoever is listening what it is doing.

Fitting is silent unless a listener is installed; the command line installs one that draws bars.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from nnstat._context import setting


class Listener:
    """Receives reports of progress. This one shows only that a first compilation is under way."""

    def progress(self, task: str, done: float) -> None:
        """The share `done`, from 0 to 1, of `task` is finished."""

    def note(self, message: str) -> None:
        """One line that explains a wait."""
        print(message, file=sys.stderr, flush=True)


class _Occasional(Listener):
    """Says nothing at first, and then a line every few seconds."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _INTERVAL

    def progress(self, task: str, done: float) -> None:
        if time.monotonic() >= self._due and done < 1:
            self._due = time.monotonic() + _INTERVAL
            self.note(f"nnstat: {task}, {done:.0%}")


_INTERVAL = 5.0  # seconds
_QUIET = Listener()
_current: ContextVar[Listener] = ContextVar("nnstat_listener", default=_QUIET)


def listener() -> Listener:
    return _current.get()


def listening(new: Listener) -> AbstractContextManager[Listener]:
    return setting(_current, new)


@contextmanager
def showing_progress() -> Iterator[None]:
    """For work that may take long and has no `verbose`. A listener that is installed stays."""
    with listening(_Occasional() if listener() is _QUIET else listener()):
        yield
