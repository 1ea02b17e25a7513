"""Splitting lines of text into fields, and finding what separates them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import polars as pl

from nnstat._reading.layout.grid import Grid, Row, is_value
from nnstat._reading.layout.search import CONVINCING, layouts
from nnstat._reading.options import WHITESPACE

NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", WHITESPACE: "whitespace"}

_WEIGHTS = dict(zip(NAMES, (2.1, 2, 2, 1, 0.5), strict=True))
"""The rarer a mark is inside cells, the more it tells."""
_SURE = 100
"""For a separator and a header, which beat any number of lines that agree in their words."""
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_LOOKS, _BYTES_A_LINE, _JUDGED_COLUMNS = (64, 5000), 1000, 40


def records(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str], bool]]:
    """Each record's first line, counted from 0, its fields, and whether a quote is left open.

    Loose quoting is forgiven within a line. Across lines it would swallow whole rows, so such a
    line is split by itself.
    """
    if separator == WHITESPACE:
        for at, line in enumerate(lines):
            quoted = '"' in line and [a.replace('""', '"') or b for a, b in _WORD.findall(line)]
            yield at, quoted or line.split(), False
        return
    at, how = 0, {"delimiter": separator, "skipinitialspace": True}
    while at < len(lines):
        start, reader = at, csv.reader(map(lines.__getitem__, range(at, len(lines))), **how)  # type: ignore[arg-type]
        for fields in reader:
            end = start + reader.line_num
            if end > at + 1 or (end == len(lines) and "\n" in "".join(fields)):
                text = "".join(lines[at:end])
                spanning = (field.replace('"', '""') for field in fields if "\n" in field)
                if not all(f'"{field}"' in text for field in spanning):
                    yield at, next(csv.reader([lines[at].rstrip("\r\n")], **how)), True  # type: ignore[arg-type]
                    at += 1
                    break
            yield at, fields, False
            at = end


def guess_separator(data: bytes) -> str | None:
    """The mark that cuts all lines alike, or else gives the best table. None for one column."""
    for count in _LOOKS:
        ends = [end for end in _ends(data, count) if end]
        text, tables = "".join(map("".join, ends)), {}
        for mark in (mark for mark in NAMES if mark in text or mark == WHITESPACE):
            tables[mark] = [row for end in ends for row in _split(end, mark)]
            lengths = {len(fields) for fields in tables[mark] if fields}
            if mark != WHITESPACE and len(lengths) == 1 and min(lengths) > 1:
                return mark
        lines = [line for end in ends for line in map(str.rstrip, end) if line]
        scores = {mark: _score(rows, mark, lines) for mark, rows in tables.items()}
        best = max(scores, key=lambda mark: scores[mark])
        if len(ends) == 1 or scores[best] > 4 * CONVINCING:
            break
    return best if scores[best] else None


def _ends(data: bytes, count: int) -> list[list[str]]:
    """Up to `count` first lines and as many last ones, which are one list if they are all."""
    size = max(count * _BYTES_A_LINE, 5 * data.find(b"\n"))
    head, tail = (io.BytesIO(part).readlines() for part in (data[: 2 * size], data[-size:]))
    is_whole = len(data) <= 2 * size and len(head) <= 2 * count
    ends = [head] if is_whole else [head[:-1][:count] or head, tail[1:][-count:]]
    return [[line.decode(errors="ignore") for line in end] for end in ends]


def _split(lines: list[str], mark: str) -> list[list[str]]:
    try:
        return [fields for _, fields, _ in records(lines, mark)]
    except csv.Error:  # under the wrong mark, a wide row is one overlong cell
        return []


def _score(table: list[list[str]], mark: str, lines: list[str]) -> float:
    """0 unless the lines are better taken as a table than as one column."""
    lengths = sorted(len(fields) for fields in table)
    is_numbers = (is_value(line.strip()) for line in lines[1:])
    if not lengths or lengths[-1] < 2 or (mark not in lines[0].strip() and all(is_numbers)):
        return 0
    rows: list[Row] = []
    width = min(lengths[-1], _JUDGED_COLUMNS)
    for at, fields in enumerate(table):
        if any(map(str.strip, cells := (fields + [""] * width)[:width])):
            row = Row.of(cells, len(rows), at, min(len(fields), width + 1))
            rows.append(row._replace(is_apart=at > 0 and not "".join(table[at - 1]).strip()))
    for each in layouts(rows) if rows else ():
        share = sum(row.fields == each.profile.fields for row in each.rows) / len(rows)
        measured, width = len(each.profile.measured), len(each.profile.used)
        if mark == WHITESPACE:  # Any text has spaces.
            is_words = width > 2 and len(rows) > 2 and "." not in lines[-1]
            own = lines[each.rows[0].position : each.rows[-1].position + 1]
            is_aligned = len(own) > 3 and len(_starts(own)) == len(own[0].split()) > 1
            is_plain = (share > 0.8 and (measured or is_words)) or (is_aligned and measured)
            is_even = share * len(rows) > len(each.rows) / 2 and (each.has_names or share > 0.5)
            is_table = is_plain or (each.score >= CONVINCING and measured > 1 and is_even)
        else:
            is_table = share > 0.4 or each.score >= CONVINCING
        if is_table and each.profile.fields > 1:
            is_sure = mark != WHITESPACE and each.has_names and each.score >= CONVINCING
            return each.score * _WEIGHTS[mark] * (_SURE if is_sure else 1)
    return 0


def _starts(lines: list[str]) -> list[int]:
    """Where aligned columns begin. A single space under no name is part of a cell."""
    words = (word for line in lines for word in re.finditer(r"\S+", line))
    marks = {at for word in words for at in range(*word.span())}
    spans = pairwise([*(at for at in sorted(marks) if at - 1 not in marks), max(marks) + 1])
    return [a for a, b in spans if a - 2 not in marks or lines[0][a:b].strip()]


def recut(data: bytes, first_line: int, grid: Grid) -> Grid | None:
    """Lines whose words differ in number, cut at the places where they are all blank."""
    counts = grid.fields.filter(grid.fields > 0)
    if counts.n_unique() < 2 or b"\t" in data:
        return None
    every = pl.Series([data.decode()]).str.split("\n")[0]
    lines = every.gather(grid.lines - first_line).str.strip_chars_end()
    starts = _starts([line for line in lines.gather_every(1 + len(lines) // 1000) if line])
    sizes = [*(b - a for a, b in pairwise(starts)), None]
    columns = [
        lines.str.slice(a, size).str.strip_chars() for a, size in zip(starts, sizes, strict=True)
    ]
    gutters = (lines.str.slice(at - 1, 1).str.strip_chars() for at in starts[1:])
    if len(starts) < 2 or any((each != "").any() for each in gutters):
        return None
    if any(
        cells.str.contains(r"[0-9]\S* +[-+.]?[0-9]\S*$").sum() > cells.str.contains(r"\p{L}").sum()
        for cells in columns
    ):
        return None  # Two numbers share a cell, so the lines are not aligned.
    width = max(at + 1 for at, cells in enumerate(columns) if cells.filter(lines != "")[0])
    fields = pl.select(
        pl.max_horizontal(width, *((c != "").cast(int) * (at + 1) for at, c in enumerate(columns)))
    )
    return Grid.uneven(
        pl.DataFrame({str(at): c for at, c in enumerate(columns)}), grid.lines, fields.to_series()
    )
