"""The rows of data, without the blanks, repeated headers, totals and notes among them."""

import re

import polars as pl

from nnstat._errors import InputError, Notice, about_line, counted, how_many, line_number, slot
from nnstat._reading.findings import Job, excerpt
from nnstat._reading.layout.grid import WORD, Grid, Row, blank_positions, is_value
from nnstat._reading.layout.profiles import Profile, Verdict, is_prose
from nnstat._reading.options import WHITESPACE, setting

_TOTAL = re.compile(
    r"(?i)(grand |sub)?totals?:?|(sum|summe|gesamt|insgesamt|totale|totaal|合計|合计|итого):?"
)
_TAIL_ROWS = 12


def body_of(grid: Grid, header: Row | None, profile: Profile, job: Job) -> Grid:
    grid = _without_blank_rows(grid, job)
    if header is not None:
        grid = _without_repeats(grid, header, profile, job)
    if len(profile.used) > 1 and not job.options.is_block:
        grid = _without_totals(grid, job)
    return _evened(grid, header, profile, job) if grid.cells.height else grid


def _without_blank_rows(grid: Grid, job: Job) -> Grid:
    if grid.cells.width == 1 or not (blank := blank_positions(grid.cells)):
        return grid  # In one column, a blank line between values is a missing value.
    if job.precedent.orders:  # answers are matched to rows by their order
        job.doubt(
            "Skipped "
            + how_many(len(blank), "blank row")
            + " among the data, first line "
            + line_number(grid.lines[blank[0]])
            + ". Write NA in a row whose values are all unknown.",
            kind="blank_rows",
        )
    job.guess(f"skipped {counted(len(blank), 'blank row')}")
    return grid.without(blank)


def _without_repeats(grid: Grid, header: Row, profile: Profile, job: Job) -> Grid:
    """Drop the header where it comes again, with the title above it."""
    named = [at for at, name in enumerate(header.cells) if name]
    if len(named) < 2 and not profile.measured:
        return grid
    at = next((at for at in named if header.kinds[at] == WORD), named[0])
    alike = grid.cells.to_series(at).str.contains(header.cells[at], literal=True)
    if not alike.any():
        return grid
    alike = alike.arg_true()
    for other in named[:3]:
        cells = grid.cells.to_series(other)[alike].str.strip_chars(" \t\ufeff")
        alike = alike.filter(cells == header.cells[other])
    repeats = [row for row in grid.rows(alike.to_list()) if row.filled[1:] == header.filled[1:]]
    if not repeats or WORD not in header.kinds:
        return grid
    above = grid.rows([row.position - 1 for row in repeats if row.position])
    titles = [row for row in above if len(row.filled) == 1 < len(named) and _is_note(row, profile)]
    job.guess(f"skipped {counted(len(repeats), 'repeated header')}, from line {repeats[0].line:,}")
    return grid.without([row.position for row in repeats + titles])


def _is_note(row: Row, profile: Profile) -> bool:
    """Whether a row among the data is text, and not a record with many missing values."""
    is_text = len(row.filled) == 1 or is_prose(row) or profile.judge(row) is Verdict.FOREIGN
    return is_text and row.kinds.lstrip()[0] == WORD and not profile.values_in(row)


def _without_totals(grid: Grid, job: Job) -> Grid:
    rows = grid.rows([*range(grid.cells.height)[-_TAIL_ROWS:]])
    while len(rows) > 1:
        words = [
            cell for cell, kind in zip(rows[-1].cells, rows[-1].kinds, strict=True) if kind == WORD
        ]
        if (
            len(words) != 1
            or not _TOTAL.fullmatch(words[0])
            or any(words[0] in row.cells for row in rows[:-1])
        ):
            break
        what = (
            f"({excerpt(words[0])}) was taken for a row of totals and left out. If it is data, "
            "give it another label."
        )
        job.doubt(about_line(rows[-1].line, what), kind="totals_row")
        grid = grid[: rows.pop().position]
    return grid


def _evened(grid: Grid, header: Row | None, profile: Profile, job: Job) -> Grid:
    """Deal with rows that have more or fewer fields than the rest."""
    if (grid.fields == (grid.fields[0] if header is None else header.fields)).all():
        return grid
    usual = int(grid.fields.mode().max())  # type: ignore[arg-type]
    width = usual if header is None else header.fields
    if header is not None and has_unnamed_row_names(grid, header):
        width += 1
    short = grid.rows((grid.fields < min(width, usual)).arg_true().head(10_000).to_list())
    short = [row for row in short if row.filled]
    notes = [row for row in short if _is_note(row, profile)]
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
    grid = _without_remarks(grid, width, job)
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


def _without_remarks(grid: Grid, width: int, job: Job) -> Grid:
    """Between spaces, a word after a row's last number is a remark. Other surplus is refused."""
    for cells in grid.cells.get_columns()[width:]:
        if not len(beyond := (cells.str.strip_chars() != "").arg_true()):
            continue
        rows = grid.rows(beyond.head(_TAIL_ROWS).to_list())
        are_remarks = all(row.kinds[width - 1] != WORD == row.kinds[width] for row in rows)
        if job.separator != WHITESPACE or not are_remarks:
            what = (
                f"has {rows[0].fields} fields, but the table has {counted(width, 'column')}. Put "
                f"quotes around cells that contain {job.separator!r}, or name the right separator, "
                f"as in {setting('separator', ',' if job.separator == ';' else ';')}."
            )
            raise InputError(about_line(rows[0].line, what), kind="long_row")
        what = (
            f"ends in {excerpt(rows[0].cells[width])}, beyond the last column. Such remarks were "
            "left out: give their column a name to keep them."
        )
        job.doubt(about_line(rows[0].line, what), kind="remarks", count=len(beyond))
        return Grid(grid.cells[:, :width], grid.lines, grid.fields.clip(upper_bound=width))
    return grid
