"""Doing a command's work on a table one piece at a time, as if on all of it at once."""

import io
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from nnstat._cluster.executors import Call, executor
from nnstat._files.container import is_container
from nnstat._files.scratch import scratch_file, writing_scratch
from nnstat._progress import listener
from nnstat._reading import Reading
from nnstat._reading.findings import Doubt
from nnstat._reading.options import Options
from nnstat._reading.source import label
from nnstat._reading.sources.files import open_files
from nnstat._reading.sources.frames import pieces_of
from nnstat._reading.sources.notes import Notes
from nnstat._reading.sources.pieces import Source, after
from nnstat._reading.styles import Precedent
from nnstat._workflow.loading import read_data

T = TypeVar("T")

SMALL_BYTES = 2**19
_MOST_ROWS = 2**16
"""An ensemble's distribution takes some kilobytes for each row."""
_OPEN_FILES = "/proc/self/fd"


def over_pieces(
    path: str, options: Options, precedent: Precedent, do: Callable[[Reading], T], task: str
) -> Iterator[T]:
    """What `do` makes of each piece, in order. Its warnings come at the end, each kind once."""
    with reopenable(path) as file:
        is_small = os.path.isfile(file) and os.path.getsize(file) < SMALL_BYTES
        source = None
        if file != "-" and not is_small and not is_container(file):
            source = open_files(file, options, precedent, label=label(path))
        if source is None:
            yield do(read_data(path, options, precedent))
            return
        notes, done = Notes(), 0
        is_local = executor().is_local or path == "-"
        for count, result in (_here if is_local else _elsewhere)(source, do, notes):
            done += count
            listener().progress(task, min(1.0, done * len(source.columns) / source.cells))
            yield result
        notes.voice(done)


@contextmanager
def reopenable(path: str) -> Iterator[str]:
    """A path that can be read several times. A pipe is copied to a file, where one can be named."""
    piped = sys.stdin
    is_pipe = path == "-" and not piped.isatty() and hasattr(piped, "buffer")
    if not (is_pipe and os.path.isdir(_OPEN_FILES)):
        yield path
        return
    with scratch_file() as copy:
        with writing_scratch():
            shutil.copyfileobj(piped.buffer, copy)
            copy.seek(0)
        sys.stdin = io.TextIOWrapper(copy)
        try:
            yield f"{_OPEN_FILES}/{copy.fileno()}"
        finally:
            sys.stdin = piped


def _here(source: Source, do: Callable[[Reading], T], notes: Notes) -> Iterator[tuple[int, T]]:
    assert source.first is not None
    for part, name in zip(source.parts, source.labels, strict=True):
        for table, start, doubts in pieces_of(part, source.columns, name):
            for first in range(0, table.height, _MOST_ROWS):
                rows, own = table.slice(first, _MOST_ROWS), [] if first else list(doubts)
                with notes.hearing(after(start + first, name)):
                    result = do(replace(source.first, table=rows, doubts=own))
                yield rows.height, result


def _elsewhere(source: Source, do: Callable[[Reading], T], notes: Notes) -> Iterator[tuple[int, T]]:
    """The workers read the parts, a few at a time, so that their results do not pile up here."""
    pairs = zip(source.parts, source.labels, strict=True)
    calls = [Call(_all_of, replace(source, parts=(p,), labels=(name,)), do) for p, name in pairs]
    step = 2 * executor().slots()
    for first in range(0, len(calls), step):
        for results, theirs in executor().run(calls[first : first + step], 1):
            notes.add(theirs)
            yield from results


def _all_of(source: Source, do: Callable[[Reading], Any]) -> tuple[list[Any], list[Doubt]]:
    notes = Notes()
    return list(_here(source, do, notes)), notes.doubts()
