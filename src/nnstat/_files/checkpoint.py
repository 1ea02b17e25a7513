"""A folder of finished and half-finished jobs, from which a killed fit goes on.

A job's file is named for a digest of all that the job is given, so none can be taken for another.
"""

import dataclasses
import hashlib
import os
import secrets
import time
from collections.abc import Callable, Generator, Sequence
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nnstat._cluster.executors import Call, executor
from nnstat._context import setting
from nnstat._errors import InputError, warn
from nnstat._files.atomic import PathLike, check_writable
from nnstat._files.codec import Codec
from nnstat._files.container import read_container, write_container
from nnstat._progress import listener
from nnstat._scipy import issparse

_VERSION = 2
_SUFFIX = ".checkpoint"
LEAST_SECONDS, _MOST_SECONDS = 0.5, 60.0
"""Between two snapshots of one job: a tenth of its age, within these bounds."""


class Record:
    """One file of a checkpoint."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._opened = self._written = time.monotonic()

    def read(self) -> Any:
        """What was written, or None."""
        if not self.path.exists():
            return None
        try:
            _, content, arrays = read_container(self.path, _VERSION)
            return Codec(arrays).unpack(content)
        except (ValueError, LookupError, TypeError):
            warn(
                f"The checkpoint file '{self.path}' is damaged, so its work is done again.",
                kind="damaged_checkpoint",
            )
            return None

    def write(self, value: Any) -> None:
        codec = Codec()
        write_container(self.path, _VERSION, codec.pack(value), codec.arrays)
        self._written = time.monotonic()

    def is_due(self) -> bool:
        pause = min(max((self._written - self._opened) / 10, LEAST_SECONDS), _MOST_SECONDS)
        return time.monotonic() - self._written >= pause


class Checkpoint:
    """`terms` is whatever bears on the results without being among the jobs' arguments."""

    def __init__(self, folder: PathLike, terms: Any = ()) -> None:
        self.folder, self._terms = Path(os.path.expanduser(folder)), terms
        self._fit: str | None = None
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot keep a checkpoint in '{folder}': {error.strerror}. Name a folder.",
                kind="unwritable_file",
            ) from error
        check_writable(self.folder / f"seed{_SUFFIX}")

    def seed(self) -> int:
        """For a fit that was given none, since its second run must draw as its first did."""
        record = Record(self.folder / f"seed{_SUFFIX}")
        if (seed := record.read()) is None:
            record.write(seed := secrets.randbits(31))
        return int(seed)

    def records(self, calls: Sequence[Call[Any]]) -> list[Record]:
        """Keywords are left out of a call's name: they carry what changes from run to run."""
        seen: dict[int, str] = {}
        names = [_digest((_VERSION, self._terms, c.func.__name__, c.args), seen) for c in calls]
        if self._fit is None:
            self._fit = names[0][:12]
            self._announce()
        return [Record(self.folder / f"{self._fit}-{n[:20]}{_SUFFIX}") for n in names]

    def _announce(self) -> None:
        fits = {path.name.split("-")[0] for path in self.folder.glob(f"*-*{_SUFFIX}")}
        if self._fit in fits:
            listener().note(f"Resuming from the checkpoint in '{self.folder}'.")
        elif fits:
            warn(
                f"The checkpoint in '{self.folder}' is of other data or settings, so it is not "
                "used: this fit starts afresh beside it. Delete the folder to free its space.",
                kind="other_checkpoint",
            )


_checkpoint: ContextVar[Checkpoint | None] = ContextVar("nnstat_checkpoint", default=None)
_snapshot: ContextVar[Record | None] = ContextVar("nnstat_snapshot", default=None)

present_checkpoint = _checkpoint.get
present_snapshot = _snapshot.get
"""Where the job that is running may keep its state, if anywhere."""
keeping = partial(setting, _checkpoint)


def run_resumably(
    calls: Sequence[Call[Any]], kind: Callable[..., Any], n_jobs: int | None, task: str
) -> list[Any]:
    """Run the calls that the checkpoint lacks. Each job returns a `kind` of named tuple."""
    if not calls or (checkpoint := _checkpoint.get()) is None:
        return executor().run(calls, n_jobs, task)
    records = checkpoint.records(calls)
    snapshots = [Record(record.path.with_suffix(f".begun{_SUFFIX}")) for record in records]
    results = [None if (kept := record.read()) is None else kind(*kept) for record in records]
    left = [number for number, result in enumerate(results) if result is None]

    def note(at: int, result: Any) -> None:
        results[left[at]] = result
        records[left[at]].write(result)
        snapshots[left[at]].path.unlink(missing_ok=True)

    # Workers need not share this machine's disk, so only their finished jobs are kept.
    here = executor().is_local
    rest = [Call(_with_snapshot, calls[k], snapshots[k]) if here else calls[k] for k in left]
    executor().run(rest, n_jobs, task, note)
    return results


def _with_snapshot(call: Call[Any], snapshot: Record) -> Generator[float, None, Any]:
    job = call()
    while True:
        try:
            with setting(_snapshot, snapshot):
                done = next(job)
        except StopIteration as end:
            return end.value
        yield done


def _digest(value: Any, seen: dict[int, str]) -> str:
    """`seen` spares hashing a table again for each job that shares it."""
    if isinstance(value, np.ndarray):
        if id(value) not in seen:
            cells = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            seen[id(value)] = hashlib.sha256(cells.data).hexdigest()
        parts = [value.dtype.name, repr(value.shape), seen[id(value)]]
    elif issparse(value):
        return _digest((value.shape, value.data, value.indices, value.indptr), seen)
    elif dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.compare]
        parts = [_digest(getattr(value, name), seen) for name in fields]
    elif isinstance(value, tuple | list):
        parts = [_digest(item, seen) for item in value]
    else:
        parts = [repr(value)]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()
