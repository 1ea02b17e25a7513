"""Text in any encoding and with any line ends, as UTF-8."""

import codecs
import locale
import re

from nnstat._errors import InputError, about_line
from nnstat._reading.findings import Job, excerpt
from nnstat._reading.options import setting

_UNICODE = [
    "utf-8",
    "utf-8-sig",
    *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")),
]
_CODE_PAGES = ["cp1252", "cp932", "cp949", "gb18030", "big5"]
_WHERE_NATIVE = {"cp1250", "cp1251"}
"""Among the candidates, these would misread Western text such as £12 and Orléans."""
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")
_SAMPLE = 65_536


def as_utf8(data: bytes, job: Job) -> bytes:
    """UTF-8 without a byte-order mark or NULs, whose lines all end with a line feed."""
    encoding = job.options.encoding or _detected(data)
    if encoding == "utf-8" and len(_CONTROLS.findall(data[:_SAMPLE])) > len(data[:_SAMPLE]) / 50:
        raise InputError(
            "It is not text or a known table format. Save it as CSV, xlsx or Parquet.",
            kind="unknown_format",
        )
    if encoding != "utf-8" or not data.isascii():
        data = _recoded(data, encoding, job)
    job.encoding = job.options.encoding or (None if encoding.startswith("utf-8") else encoding)
    data = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a").replace(b"\0", b"")
    has_bare_returns = b"\r" in data and re.search(rb"\r(?!\n)", data)
    return re.sub(rb"\r\r?\n|\r", b"\n", data) if has_bare_returns else data


def _detected(data: bytes) -> str:
    from chardet import detect

    native = _WHERE_NATIVE & {locale.getencoding().lower()}
    found = detect(
        data,
        max_bytes=_SAMPLE if data.isascii() else len(data),
        include_encodings=["ascii", *_UNICODE, *_CODE_PAGES, *native],
        compat_names=False,
    )["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def _recoded(data: bytes, encoding: str, job: Job) -> bytes:
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        what = (
            f"is not valid {encoding}. Save the file as UTF-8, or name its encoding, as in "
            f"{setting('encoding', 'cp1250')}."
        )
        raise InputError(about_line(line, what), kind="wrong_encoding") from error
    if encoding.startswith("utf-8"):
        return data
    if job.options.encoding is None:
        job.guess(f"encoding {encoding}", "encoding")
    if not (job.options.encoding or encoding in _UNICODE):
        at = found.start() if (found := re.search(r"[^\0-\x7f]", text)) else 0
        sample = text[max(at - 12, text.rfind("\n", 0, at) + 1) : at + 24].splitlines()[0]
        job.doubt(
            f"The file is not Unicode. It was read as {encoding}, which gives text such as "
            f"{excerpt(sample)}. Pass {setting('encoding', encoding)}, or the right name, to "
            "settle it.",
            kind="guessed_encoding",
        )
    return text.encode()
