"""Finding the table in a grid of cells: its header, its rows of data and its columns."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise

import polars as pl

from nnstat._errors import about_line, counted
from nnstat._reading import limits
from nnstat._reading.findings import Job, excerpt
from nnstat._reading.layout.body import body_of
from nnstat._reading.layout.grid import Grid, Row, blank_positions
from nnstat._reading.layout.header import from_names, header_of, known_names
from nnstat._reading.layout.names import named
from nnstat._reading.layout.search import CONVINCING, TableLayout, layouts
from nnstat._reading.options import setting

__all__ = ["Grid", "table_in"]

_FEWEST_ROWS, _USUAL_ROWS, _USUAL_CELLS, _MOST_CELLS = 12, 150, 20_000, 100_000


def table_in(
    grid: Grid, job: Job, recut: Callable[[Grid], Grid | None] | None = None
) -> pl.DataFrame:
    """The rows of data, still as text, under their names.

    `recut` may split the table's own lines better, once they are known.
    """
    blank = blank_positions(grid.cells)
    if len(blank) == grid.cells.height:
        return pl.DataFrame()
    best, *others = _searched(filled := grid.without(blank), set(grid.lines.gather(blank)), job)
    best = from_names(best) if job.options.skip_rows is None else best
    start, last = (grid.lines.search_sorted(best.rows[at].line) for at in (0, -1))
    inside = grid[start : last + 1]
    if recut and (better := recut(inside)):
        inside = better
        rows = [
            row for row in better.rows(_spread(0, len(better.lines), _USUAL_ROWS)) if row.filled
        ]
        best = layouts(rows, is_pinned=True, is_open=True)[0]
    if best.profile.fields > inside.cells.width:
        raise limits.buried(best.rows[0].line)
    header, first = header_of(best, job)
    job.has_header, job.top_line = header is not None, best.rows[0].line
    below = inside[inside.lines.search_sorted(best.rows[first - 1].line) + 1 :] if first else inside
    job.body_line, job.last_line = below.lines[0] if len(below.lines) else 0, best.rows[-1].line
    _tell_of_the_rest(filled, others, job)
    body = body_of(below, header, best.profile, job)
    if body.cells.height:
        job.guess(f"data in lines {body.lines[0]:,} to {body.lines[-1]:,}")
    return named(body, header, job) if body.cells.height else pl.DataFrame()


def _searched(grid: Grid, blank_lines: set[int], job: Job) -> list[TableLayout]:
    """Among a sample of the rows, which grows around the table's ends until those are exact."""
    height, width = grid.cells.shape
    count = max(_FEWEST_ROWS, min(_USUAL_ROWS, _USUAL_CELLS // width))
    seen: dict[int, Row] = {}
    wanted, is_thorough = _spread(0, height, count), False
    while True:
        for row in grid.rows(sorted(set(wanted) - seen.keys())):
            seen[row.position] = row._replace(is_apart=row.line - 1 in blank_lines)
        places = sorted(seen)
        rows, is_stated = [seen[at] for at in places], job.options.skip_rows is not None
        named_at = None if is_stated else known_names(rows, job)
        found = layouts(rows[named_at:], is_stated or named_at is not None, job.options.is_block)
        best, wanted = found[0], []
        for row in (best.rows[0], best.rows[-1], *best.records):
            around = places[max(bisect_left(places, row.position) - 2, 0) :][:5]
            wanted += [at for gap in pairwise(around) for at in _spread(*gap, count)]
        is_all = (
            best.score > 0
            and len(best.profile.used) >= min(2, width)
            and len(best.rows) == len(places)
        )
        if not (is_thorough or is_all or (best.has_names and best.score > 2 * CONVINCING)):
            wanted, is_thorough = wanted + _spread(0, height, _MOST_CELLS // width), True
        if seen.keys() >= set(wanted):
            return found


def _spread(start: int, stop: int, count: int) -> list[int]:
    """About `count` positions: the first, the last, and some between."""
    every, third = range(start, stop), max(count // 3, 2)
    return sorted({*every[:third], *every[-third:], *every[:: len(every) // third + 1]})


def _tell_of_the_rest(grid: Grid, others: list[TableLayout], job: Job) -> None:
    """`grid` has all the lines that are not blank."""
    top, last = job.top_line, job.last_line
    for where, rest, keyword in (
        ("above", grid[: grid.lines.search_sorted(top)], "skip_rows"),
        ("below", grid[grid.lines.search_sorted(last) + 1 :], None),
    ):
        if rows := rest[:1].rows([0] * bool(len(rest.lines))):
            span = counted(rest.lines[-1] - rows[0].line + 1, "line")
            what = f"from line {rows[0].line:,} ({excerpt(rows[0].filled[0])})"
            job.guess(f"skipped {span} {where} the table, {what}", keyword)
    for start, end in ((o.rows[0], o.rows[-1]) for o in others if o.score >= CONVINCING):
        if job.options.skip_rows is None and (end.line < top or start.line > last):
            what = (
                f"({excerpt(start.filled[0])}) begins another table, which was left out. Pass "
                f"{setting('skip_rows', start.line - 1)} for that one, or "
                f"{setting('skip_rows', top - 1)} to confirm this one."
            )
            job.doubt(about_line(start.line, what, "d"), kind="several_tables")
            break
