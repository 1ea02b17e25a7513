"""How long work tells whoever is listening what it is doing.

The library is silent unless a listener is installed; the command line installs one that draws bars.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Listener:
    """Hears about progress. This one shows only that a first compilation is under way."""

    def progress(self, task: str, done: float) -> None:
        """The share `done`, from 0 to 1, of `task` is finished."""

    def note(self, message: str) -> None:
        """One line that explains a wait."""
        print(message, file=sys.stderr, flush=True)


_QUIET = Listener()
_current: ContextVar[Listener] = ContextVar("nnstat_listener", default=_QUIET)


def listener() -> Listener:
    return _current.get()


@contextmanager
def listening(new: Listener) -> Iterator[None]:
    token = _current.set(new)
    try:
        yield
    finally:
        _current.reset(token)
