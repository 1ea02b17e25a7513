"""The rows of data, without the blanks, repeated headers, totals and notes among and below them."""

import re

import polars as pl

from nnstat._errors import InputError, Notice, about_line, counted, how_many, line_number, slot
from nnstat._reading.findings import Job, excerpt
from nnstat._reading.layout.grid import Grid, Row, Sketch, is_comment, is_value, is_word
from nnstat._reading.options import setting

_TOTAL = re.compile(
    r"(?i)(grand |sub)?totals?:?|(sum|summe|gesamt|insgesamt|totale|totaal|合計|合计|итого):?"
)
_NOTE = re.compile(r"(?i)[#*©]|(sources?|notes?|generated|exported|copyright)\b|(\S+ ){4}")
_TAIL_ROWS = 40


def body_of(grid: Grid, header: Row | None, sketch: Sketch, job: Job) -> Grid:
    blank = blank_positions(grid.cells)
    blank_lines = grid.lines.gather(blank)
    grid = _without_blank_rows(grid, blank, job)
    if header is not None:
        grid = _without_repeats(grid, header, sketch, job)
    if len(sketch.used) > 1 or (header is not None and len(header.filled) > 1):
        grid = _without_footer(grid, blank_lines, sketch, job)
    return _evened(grid, header, sketch, job) if grid.cells.height else grid


def blank_positions(table: pl.DataFrame) -> list[int]:
    """The rows that hold nothing. Each column narrows the search, and a full one ends it."""
    positions, first = None, table.to_series(0) if table.width else pl.Series()
    if not first.null_count() and (first.dtype != pl.String or str(first.min()) >= "!"):
        return []
    for cells in sorted(table, key=lambda cells: (cells.null_count(), cells.dtype == pl.String)):
        cells = cells if positions is None else cells[positions]
        if cells.dtype == pl.String:
            found = (cells.is_null() | (cells < "!")).arg_true()  # spaces sort before all else
            found = found.filter(cells[found].fill_null("").str.strip_chars() == "")
        else:
            found = cells.is_null().arg_true()
        positions = found if positions is None else positions[found]
        if positions.is_empty():
            break
    return [] if positions is None else positions.to_list()


def _without_blank_rows(grid: Grid, blank: list[int], job: Job) -> Grid:
    end = grid.cells.height - len(blank)
    inner = [position for at, position in enumerate(blank) if position != end + at]
    if grid.cells.width == 1:  # there a blank line between values is a missing value
        blank = blank[len(inner) :]
    elif inner and job.precedent.orders:  # answers are matched to rows by their order
        job.doubt(
            "Skipped "
            + how_many(len(inner), "blank row")
            + " among the data, first line "
            + line_number(grid.lines[inner[0]])
            + ". Write NA in a row whose values are all unknown.",
            kind="blank_rows",
        )
    if blank:
        job.guess(f"skipped {counted(len(blank), 'blank row')}")
    return grid.without(blank)


def _without_repeats(grid: Grid, header: Row, sketch: Sketch, job: Job) -> Grid:
    """Drop the header where it comes again, with the title above it."""
    named = [at for at, name in enumerate(header.cells) if name]
    if len(named) < 2 and not sketch.measured:
        return grid
    at = next((at for at in named if is_word(header.cells[at])), named[0])
    alike = grid.cells.to_series(at).str.contains(header.cells[at], literal=True)
    if not alike.any():
        return grid
    alike = alike.arg_true()
    for other in named[:3]:
        cells = grid.cells.to_series(other)[alike].str.strip_chars(" \t\ufeff")
        alike = alike.filter(cells == header.cells[other])
    repeats = [row for row in grid.rows(alike.to_list()) if row.filled[1:] == header.filled[1:]]
    if not repeats or not any(map(is_word, header.filled)):
        return grid
    above = grid.rows([row.position - 1 for row in repeats if row.position])
    titles = [row for row in above if len(row.filled) == 1 < len(named) and _is_note(row, sketch)]
    job.guess(f"skipped {counted(len(repeats), 'repeated header')}, from line {repeats[0].line:,}")
    return grid.without([row.position for row in repeats + titles])


def _is_note(row: Row, sketch: Sketch, *, set_apart: bool = False) -> bool:
    """Whether a row is prose, and not a record with many missing values."""
    first = row.filled[0]
    if is_comment(row) and not sketch.values_in(row):
        return True
    if len(row.filled) == 1 and is_word(first):
        short = row.fields < len(sketch.used)
        return short or set_apart or bool(sketch.words_in(row) or _NOTE.match(first))
    sparse = len(row.filled) <= len(sketch.used) / 2 or row.fields < len(sketch.used)
    if set_apart and (first.endswith(":") or (sparse and _NOTE.match(first))):
        return True
    prose = bool(_NOTE.match(first)) or (set_apart and bool(sketch.words_in(row)))
    return is_word(first) and (sparse or set_apart) and prose and not sketch.values_in(row)


def _without_footer(grid: Grid, blank_lines: pl.Series, sketch: Sketch, job: Job) -> Grid:
    height = grid.cells.height
    rows = grid.rows(list(range(max(0, height - _TAIL_ROWS), height)))
    # Line numbers alone would not do: they also jump at a cell of two lines or a repeated header.
    blanks_above = blank_lines.search_sorted(grid.lines.tail(len(rows))).to_list()
    after_blank = [at for at in range(1, len(rows)) if blanks_above[at] > blanks_above[at - 1]]
    apart = after_blank[-1] if 0 < len(after_blank) <= 3 else len(rows)
    end = len(rows)
    while end > 1:
        row = rows[end - 1]
        if _is_total(row, rows[: end - 1], sketch):
            what = (
                f"({excerpt(row.filled[0])}) was taken for a row of totals and left out. If it is "
                "data, give it another label."
            )
            job.doubt(about_line(row.line, what), kind="totals_row")
        elif _recurs(row, rows[: end - 1]) or not _is_note(row, sketch, set_apart=end > apart):
            break
        end -= 1
    if end == len(rows):
        return grid
    skipped = counted(len(rows) - end, "line")
    job.guess(f"skipped {skipped} below the table ({excerpt(rows[end].filled[0])})")
    return grid[: rows[end].position]


def _recurs(row: Row, above: list[Row]) -> bool:
    at = row.cells.index(row.filled[0])
    return any(other.cells[at] == row.cells[at] and len(other.filled) > 1 for other in above)


def _is_total(row: Row, above: list[Row], sketch: Sketch) -> bool:
    words = [cell for cell in row.filled if is_word(cell)]
    labelled = len(words) == 1 and _TOTAL.fullmatch(words[0]) is not None
    return labelled and not any(words[0] in other.cells for other in above)


def _evened(grid: Grid, header: Row | None, sketch: Sketch, job: Job) -> Grid:
    """Deal with rows that have more or fewer fields than the rest."""
    if (grid.fields == (grid.fields[0] if header is None else header.fields)).all():
        return grid
    usual = int(grid.fields.mode().max())  # type: ignore[arg-type]
    width = usual if header is None else header.fields
    if header is not None and has_unnamed_row_names(grid, header):
        width += 1
    short = grid.rows((grid.fields < min(width, usual)).arg_true().head(10_000).to_list())
    short = [row for row in short if row.filled]
    notes = [row for row in short if _is_note(row, sketch)]
    if notes:
        job.doubt(
            how_many(len(notes), "line")
            + " of text among the rows, first line "
            + line_number(notes[0].line)
            + f" ({excerpt(notes[0].filled[0])}), left out. If that is data, add its separators.",
            kind="text_among_rows",
        )
    noted = {row.position for row in notes}
    grid = _mended(grid, [row for row in short if row.position not in noted], width, job)
    grid = grid.without(sorted(noted))
    _refuse_long_rows(grid, width, job)
    if header is not None and usual < len(header.filled):
        job.doubt(
            f"The header has {len(header.filled)} names, but most rows have "
            f"{counted(usual, 'field')}: the rest were read as missing. Check the separator.",
            kind="long_header",
        )
    return grid


def has_unnamed_row_names(grid: Grid, header: Row) -> bool:
    """R writes one name fewer than there are fields, and starts each row with its own name."""
    if not (grid.fields == header.fields + 1).all():
        return False
    first, last = grid.cells.to_series(0), grid.cells.to_series(header.fields)
    return last.null_count() < len(last) and first.n_unique() == first.count() == len(first)


def _mended(grid: Grid, short: list[Row], width: int, job: Job) -> Grid:
    """Split cells where a space was typed for a separator. Other short rows are padded."""
    mended, padded = {}, []
    for row in short:
        pieces = [
            piece
            for cell in row.cells[: row.fields]
            for piece in (cell.split() if _is_two_numbers(cell) else [cell])
        ]
        if len(pieces) == width:
            mended[row.position] = pieces
        else:
            padded.append(row)
    if padded:
        shortfall = (
            f"has {counted(padded[0].fields, 'field')} instead of {width}"
            + slot(_and_more_short, count=len(padded))
            + ". The last columns were read as missing there: check that no separator was lost."
        )
        job.doubt(about_line(padded[0].line, shortfall), kind="short_rows")
    if not mended:
        return grid
    what = (
        "is short of a field and has two numbers in one cell, which were read as two cells. Put "
        "the separator between them to confirm that."
    )
    job.doubt(about_line(grid.lines[min(mended)], what), kind="lost_separator", count=len(mended))
    columns = grid.cells.get_columns()
    for at in range(width):
        columns[at] = columns[at].clone().scatter(list(mended), [r[at] for r in mended.values()])
    return Grid(pl.DataFrame(columns), grid.lines, grid.fields)


def _and_more_short(notice: Notice) -> str:
    return f", and {more:,} more are short" if (more := (notice.count or 1) - 1) else ""


def _is_two_numbers(cell: str) -> bool:
    two = re.fullmatch(r"(-?[0-9.]+) +(-?[0-9.]+)", cell)
    return two is not None and is_value(two[1]) and not re.fullmatch(r"-?\d+ \d{3}(\.\d*)?", cell)


def _refuse_long_rows(grid: Grid, width: int, job: Job) -> None:
    for cells in grid.cells.get_columns()[width:]:
        if len(beyond := (cells.str.strip_chars() != "").arg_true()):
            row = grid.rows([beyond[0]])[0]
            what = (
                f"has {row.fields} fields, but the table has {counted(width, 'column')}. Put "
                f"quotes around cells that contain {job.separator!r}, or name the right separator, "
                f"as in {setting('separator', ',' if job.separator == ';' else ';')}."
            )
            raise InputError(about_line(row.line, what), kind="long_row")
