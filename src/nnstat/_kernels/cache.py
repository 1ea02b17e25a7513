"""Where compiled kernels are kept between runs."""

import functools
import hashlib
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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


@contextmanager
def verified(folder: Path, name: str) -> Iterator[bool]:
    """Delete a function's damaged files, say if it is still cached, and checksum what is written.

    Numba trusts its files: one that is cut short raises, and one with a wrong byte can crash.
    """
    pattern = f"*/*.{name}-*.nb[ic]"
    sound = set()
    for path in folder.glob(pattern):
        if _is_sound(path):
            sound.add(path.suffix)
        else:
            path.unlink(missing_ok=True)
    yield sound == {".nbi", ".nbc"}
    for path in folder.glob(pattern):
        if not _is_sound(path):
            with suppress(OSError):
                _checksum_file(path).write_bytes(_checksum(path))


def _is_sound(path: Path) -> bool:
    try:
        return _checksum_file(path).read_bytes() == _checksum(path)
    except OSError:
        return False


def _checksum(path: Path) -> bytes:
    return b"%08x" % zlib.crc32(path.read_bytes())


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc")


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
