"""Whole-or-nothing writes."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from nnstat._errors import InputError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Refuse a destination that cannot be written, before any work is spent on its content."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise _unwritable(path, "it is a folder. Give a file name.")
    if _is_stream(path):
        return
    if not target.parent.is_dir():
        raise _unwritable(path, f"there is no folder '{target.parent}'. Create it first.")
    draft = _draft_for(target)
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise _unwritable(path, f"{error.strerror}. Choose another folder.") from error
    draft.unlink()


def check_destination(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that cannot be written, or that would replace one of the inputs."""
    for source in inputs:
        if os.path.isfile(path) and os.path.isfile(source) and os.path.samefile(path, source):
            raise InputError(
                f"The output '{path}' is also an input. Give the output another name.",
                kind="output_is_input",
            )
    check_writable(path)


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` only once all of it is on the disk."""
    check_writable(path)
    if _is_stream(path):
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = _draft_for(target)
    try:
        with open(draft, "xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        try:
            os.replace(draft, target)
        except PermissionError as error:  # as on Windows, while a spreadsheet shows the file
            remedy = "Close any program that has it open, or choose another name."
            raise _unwritable(path, f"{error.strerror}. {remedy}") from error
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def naming_destination(path: PathLike) -> Iterator[None]:
    """Around the writing of a file: a full disk or a broken pipe is put into words."""
    try:
        yield
    except OSError as error:
        remedy = "Make room or choose another place."
        raise _unwritable(path, f"{error.strerror or error}. {remedy}") from error


def _unwritable(path: PathLike, why: str) -> InputError:
    return InputError(f"Cannot write '{path}': {why}", kind="unwritable_file", file=f"'{path}'")


def _is_stream(path: PathLike) -> bool:
    """Devices and pipes are written through: renaming a file over one would destroy it."""
    return os.path.exists(path) and not os.path.isfile(path)


def _draft_for(target: Path) -> Path:
    return target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
