"""Temporary files that have no name, and so go with their process however it ends."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nnstat._cluster.connection import present_worker
from nnstat._errors import InputError
from nnstat._memory import spelt_size


def scratch_file(size: float = 0) -> Any:
    """An open binary file on a disk with room for `size` bytes."""
    folder = _folder()
    if size > (free := shutil.disk_usage(folder).free):
        raise _no_room(f"it needs {spelt_size(size)}, and {spelt_size(free)} is free")
    with writing_scratch():
        return tempfile.TemporaryFile(dir=folder)


@contextmanager
def writing_scratch() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _no_room(error.strerror) from error


def _folder() -> str:
    """A temporary folder that is kept in memory would defeat the purpose, unless it was chosen."""
    import psutil

    worker = present_worker()
    folder = worker.local_directory if worker else tempfile.gettempdir()
    if "TMPDIR" in os.environ or not os.access("/var/tmp", os.W_OK):
        return folder  # On Windows, listing the mounts would query every drive.
    mounts = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
    mount = max((m for m in mounts if f"{folder}/".startswith(m.rstrip("/") + "/")), default="")
    return "/var/tmp" if mounts.get(mount) in ("tmpfs", "ramfs") else folder


def _no_room(reason: str | None) -> InputError:
    return InputError(
        f"Cannot keep a temporary file in '{_folder()}': {reason}. Make room, or set TMPDIR to a "
        "folder on a larger disk.",
        kind="no_scratch_space",
    )
