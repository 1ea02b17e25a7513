"""Text in any encoding and with any line ends, as UTF-8."""

import codecs
import re

from nnstat._errors import InputError, about_line
from nnstat._reading.findings import Job
from nnstat._reading.options import setting

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WESTERN = "cp1252"
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5"]
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")
_BARE_RETURN = re.compile(rb"\r(?!\n)")
_SAMPLE = 65_536


def as_utf8(data: bytes, job: Job) -> bytes:
    """UTF-8 without a byte-order mark or NULs, whose lines all end with a line feed."""
    encoding = job.options.encoding or _wide_encoding(data)
    if encoding is not None:
        data = _recoded(data, encoding)
    start = data[:_SAMPLE]
    if len(_CONTROLS.findall(start)) > 0.02 * len(start):
        raise InputError(
            "It is not text or a known table format. Save it as CSV, xlsx or Parquet.",
            kind="unknown_format",
        )
    if encoding is None and not _is_utf8(data):
        encoding = _legacy_encoding(data, job)
        data = _recoded(data, encoding)
    if encoding is not None and job.options.encoding is None:
        job.guess(f"encoding {encoding}", "encoding")
    job.encoding = encoding
    while data.startswith(codecs.BOM_UTF8):
        data = data[3:]
    if b"\0" in data:
        data = data.replace(b"\0", b"")
    if b"\r" in data and _BARE_RETURN.search(data):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a")


def _wide_encoding(data: bytes) -> str | None:
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    even, odd = data[0:2000:2], data[1:2000:2]
    for zeros, letters, name in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > 0.4 * len(zeros) and letters.count(0) < 0.1 * len(letters):
            return name
    return None


def _is_utf8(data: bytes) -> bool:
    if data.isascii():
        return True
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _legacy_encoding(data: bytes, job: Job) -> str:
    """Western text has an accent here and there; other scripts have whole words of high bytes."""
    lines = dict.fromkeys(line for line in data.splitlines() if not line.isascii())
    sample = b"\n".join(list(lines)[:500])
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if sum(len(run) > 1 and _is_utf8(run) for run in runs) > len(runs) / 2:
        return "utf-8"
    western = sum(len(run) > 2 for run in runs) <= len(runs) / 5
    if western and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", sample):
        return _WESTERN

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=[*_OTHER_SCRIPTS, "cp1250", _WESTERN]).best()
    name = "latin-1" if best is None else best.encoding
    example = max(runs, key=len)[:24].decode(name, "replace")
    job.doubt(
        f"The file is not UTF-8. It was read as {name}, which gives text such as {example!r}. "
        f"Pass {setting('encoding', name)}, or the right name, to settle it.",
        kind="guessed_encoding",
    )
    return name


def _recoded(data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        what = (
            f"is not valid {encoding}. Save the file as UTF-8, or name its encoding, as in "
            f"{setting('encoding', _WESTERN)}."
        )
        raise InputError(about_line(line, what), kind="wrong_encoding") from error
