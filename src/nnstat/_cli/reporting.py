"""What the commands that write files share, and the command line that a report quotes."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from nnstat._cli.interrupts import writing
from nnstat._errors import InputError
from nnstat._files.atomic import check_destination, naming_destination

ARGUMENTS: ContextVar[tuple[str, ...]] = ContextVar("nnstat_arguments", default=())


def command_line() -> str:
    return shlex.join(["nnstat", *ARGUMENTS.get()])


def check_report(path: str, inputs: Iterable[str], model_file: str) -> None:
    """Refuse a destination that cannot be written, or that is one of the command's other files."""
    if path == "-":
        raise InputError("--report needs a file name, such as report.html.")
    if os.path.realpath(path) == os.path.realpath(model_file):
        raise InputError(
            f"'{path}' is both the report and the model. Give each its own name.",
            kind="output_is_input",
        )
    check_destination(path, inputs)


@contextmanager
def saving(path: str) -> Iterator[None]:
    """Around the writing of a command's file."""
    with writing, naming_destination(path):
        yield


def write_page(page: str, path: str) -> None:
    from nnstat._report.page import write

    with saving(path):
        write(page, path)
