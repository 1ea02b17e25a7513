"""Where compiled kernels are kept between runs."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numba
from numba.misc.appdirs import user_cache_dir

from nnstat._kernels import processor

# Read once, because compilation points the setting at our own folder for a moment.
_CHOSEN_BY_USER: str = numba.config.CACHE_DIR


@functools.cache
def folder_for(package: Path) -> Path | None:
    """A writable folder for the kernels of one subpackage, or None if there is none to be had.

    Numba notices edits only to a function's own file, so the folder is named for everything that
    can reach the machine code: the subpackage, the shared modules, the compiler and the processor.
    """
    target = (numba.__version__, processor.NAME, processor.FEATURES, processor.VECTOR_BYTES)
    digest = hashlib.sha256(repr(target).encode())
    for source in sorted({*Path(__file__).parent.glob("*.py"), *package.glob("*.py")}):
        # Numba also compiles anew for another path or date, and that must be announced too.
        digest.update(f"{source} {source.stat().st_mtime}".encode() + source.read_bytes())
    for root in _roots():
        folder = root / f"{package.name}-{digest.hexdigest()[:16]}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


def _roots() -> Iterator[Path]:
    if _CHOSEN_BY_USER:
        yield Path(_CHOSEN_BY_USER) / "nnstat"
    yield Path(user_cache_dir("nnstat", False))
    if hasattr(os, "getuid"):
        # Cached kernels are code, so a folder in a shared place must be ours and ours alone.
        try:
            private = Path(tempfile.gettempdir()) / f"nnstat-{os.getuid()}"
            private.mkdir(mode=0o700, exist_ok=True)
            status = private.lstat()
        except OSError:
            return
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            yield private
