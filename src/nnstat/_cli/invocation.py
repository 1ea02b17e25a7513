"""The command line that is being run, for a report to quote."""

import shlex
from collections.abc import Sequence
from contextvars import ContextVar

_arguments: ContextVar[tuple[str, ...]] = ContextVar("nnstat_arguments", default=())


def remember(arguments: Sequence[str]) -> None:
    _arguments.set(tuple(arguments))


def command_line() -> str:
    return shlex.join(["nnstat", *_arguments.get()])
