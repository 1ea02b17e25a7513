"""What the sheets of a workbook would take in memory, found before any is loaded.

A sheet is loaded as a full rectangle, so one far-off cell can ask for all the memory, and the
library that loads it cannot recover from that. The extent that a sheet declares cannot be trusted.
"""

import io
import re
import zipfile
from typing import IO

from nnstat._memory import require_memory
from nnstat._reading.source import unzipping

_CHUNK = 4 * 1024**2
_PLACE_OF_A_VALUE = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,9})"[^>]*+(?<!/)>')
_BYTES_A_PLACE, _BYTES_A_VALUE = 64, 128


def check_extent(data: bytes) -> None:
    if not data.startswith(b"PK"):
        return
    archive = unzipping(zipfile.ZipFile, io.BytesIO(data))
    texts = sum(2 * m.file_size for m in archive.infolist() if m.filename.endswith("Strings.xml"))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with unzipping(archive.open, name) as sheet:
                _check_sheet(sheet, texts)


def _check_sheet(sheet: IO[bytes], texts: int) -> None:
    last_column, last_row, n_values, rest = b"A", 1, 0, b""
    while chunk := sheet.read(_CHUNK):
        if places := _PLACE_OF_A_VALUE.findall(rest + chunk):
            columns, rows = zip(*places, strict=True)
            last_column = max({last_column, *columns}, key=lambda letters: (len(letters), letters))
            last_row = max(last_row, *map(int, set(rows)))
        n_values, rest = n_values + chunk.count(b"c>"), chunk[-256:]
        width = sum((letter - 64) * 26**at for at, letter in enumerate(last_column[::-1]))
        require_memory(
            texts + _BYTES_A_PLACE * width * last_row + _BYTES_A_VALUE * n_values,
            "Reading even a part of it" if len(chunk) == _CHUNK else "Reading it",
            f"A sheet reaches as far as {last_column.decode()}{last_row}: delete any stray cells, "
            "or save it as CSV."
            if width * last_row > 2 * n_values
            else "Save it as CSV or Parquet, or use fewer rows.",
        )
