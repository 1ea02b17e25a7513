"""The bytes of a file, a stream or standard input, unpacked."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from nnstat._errors import InputError, blaming_input, listing, suggestion
from nnstat._memory import has_room, spelt_size
from nnstat._reading import limits
from nnstat._reading.findings import Job

Source = str | os.PathLike[str] | IO[bytes] | IO[str] | bytes
T = TypeVar("T")

UNPACKING_ERRORS = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_CHUNK = 16 * 1024**2
_KEPT_UNCHECKED = 4 * _CHUNK


class Compression(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    """A regular expression that matches the start of such a file."""
    open: Callable[[IO[bytes]], Any]
    create: Callable[[IO[bytes]], Any]


def _gzip_into(stream: IO[bytes]) -> Any:
    """Without a name or a time, so that the same table gives the same bytes."""
    return gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0)


_COMPRESSIONS = (
    Compression("gzip", (".gz", ".gzip"), rb"\x1f\x8b", gzip.open, _gzip_into),
    Compression("bzip2", (".bz2",), rb"BZh\d1AY&SY", bz2.open, partial(bz2.open, mode="wb")),
    Compression("xz", (".xz",), rb"\xfd7zXZ\x00", lzma.open, partial(lzma.open, mode="wb")),
)
COMPRESSED = {suffix: each for each in _COMPRESSIONS for suffix in each.suffixes}


def compression_of(start: bytes) -> Compression | None:
    return next((each for each in _COMPRESSIONS if re.match(each.signature, start)), None)


def label(source: Source) -> str:
    """What messages call the source."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if os.fspath(source) == "-" else f"'{os.fspath(source)}'"
    return "the data"


def plain_name(source: Source) -> Path:
    """The file's name without the suffix of its compression."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    path = Path(name if isinstance(name, str | os.PathLike) else "")
    return path.with_suffix("") if path.suffix.lower() in (*COMPRESSED, ".zip") else path


def fetch(source: Source, job: Job) -> bytes:
    data = _raw(source)
    try:
        if compression := compression_of(data):
            job.guess(f"compressed with {compression.name}")
            return _unpacked(lambda: compression.open(io.BytesIO(data)))
        return _from_zip(data, job) if data.startswith(b"PK\x03\x04") else data
    except UNPACKING_ERRORS as bad:
        raise InputError(
            f"It is damaged or cut short ({bad}). Get a whole copy.", kind="damaged_file"
        ) from bad


def _raw(source: Source) -> bytes:
    if isinstance(source, bytes):
        return source
    if isinstance(source, str | os.PathLike):
        if os.fspath(source) != "-":
            return _from_file(Path(os.path.expanduser(source)))
        source = getattr(sys.stdin, "buffer", sys.stdin)
    if not hasattr(source, "read"):
        raise InputError(f"It is a {type(source).__name__}. Give a path or an open file.")
    with blaming_input("unreadable_file"):  # It may be closed, or opened in the wrong encoding.
        content = source.read()
    return content.encode("utf-8-sig", "replace") if isinstance(content, str) else content


def _from_file(path: Path) -> bytes:
    try:
        with blaming_input("unreadable_file"):
            limits.check_memory(2 * path.stat().st_size)
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"There is no such file. {_hint(path)}", kind="no_such_file") from None
    except IsADirectoryError:
        raise InputError("It is a folder. Name a file in it.", kind="unreadable_file") from None
    except OSError as error:
        raise InputError(
            f"{error.strerror}. Check the path and its permissions.", kind="unreadable_file"
        ) from error


def _hint(path: Path) -> str:
    if re.match(r"(https?|ftp|s3|gs):", str(path)):
        return "Download it first: only local files are read."
    try:
        advice = suggestion(path.name, os.listdir(path.parent))
    except OSError:
        return f"Check the folder '{path.parent}'."
    return advice if advice.startswith("Did") else "Check its name and its folder."


def _unpacked(opener: Callable[[], IO[bytes]]) -> bytes:
    """A large stream is measured before it is kept, so that a refusal takes little memory."""
    with opener() as stream:
        start = stream.read(_KEPT_UNCHECKED)
        size = len(start)
        while chunk := stream.read(_CHUNK):
            start, size = b"", size + len(chunk)
            limits.check_unpacked(size)
            if not has_room(3 * size):
                raise InputError(
                    f"It unpacks to over {spelt_size(size)}, which is too much for the memory "
                    "that this process has left. Use fewer rows or columns, or a larger machine.",
                    kind="out_of_memory",
                )
    limits.check_unpacked(size)
    if len(start) == size:
        return start
    with opener() as stream:
        return stream.read(size)


def _from_zip(data: bytes, job: Job) -> bytes:
    """The one file of an archive. A workbook is an archive too, and stays as it is."""
    archive = unzipping(zipfile.ZipFile, io.BytesIO(data))
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
    if "[Content_Types].xml" in names or "mimetype" in names:
        return data
    if len(names) != 1:
        raise InputError(
            f"It is an archive of {listing(names) or 'nothing'}. Unpack it first.", kind="archive"
        )
    job.guess(f"{names[0]!r} from a zip archive")
    return _unpacked(lambda: unzipping(archive.open, names[0]))


def unzipping(opener: Callable[[Any], T], what: Any) -> T:
    """zipfile meets a damaged offset or name with a ValueError."""
    try:
        return opener(what)
    except ValueError as error:
        raise zipfile.BadZipFile(error) from error
