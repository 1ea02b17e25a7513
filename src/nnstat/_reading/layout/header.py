"""Where the table starts, and whether its first row holds names."""

import re
from itertools import pairwise

from nnstat._errors import about_line, counted
from nnstat._reading.findings import Job, excerpt
from nnstat._reading.layout.grid import Row, Sketch, is_comment, is_value, is_word
from nnstat._reading.options import setting
from nnstat._table.names import folded

_UNIT = re.compile(r"[-–—]|[(\[].*[)\]]")


def find_start(sketch: Sketch, job: Job) -> tuple[Row | None, int]:
    """The header, if there is one, and the position of the first row below it."""
    rows = sketch.rows
    if job.options.skip_rows is None and (above := _rows_above(sketch, job)):
        skipped = counted(rows[above].line - 1, "line")
        job.guess(f"skipped {skipped} above the table ({excerpt(rows[0].filled[0])})", "skip_rows")
        rows = rows[above:]
    first, below = rows[0], rows[1:]
    has_header = job.options.header
    if has_header is None:
        has_header = _holds_names(first, below, sketch, job)
        job.guess(f"names in line {first.line}" if has_header else "no header", "header")
    if not has_header:
        return None, first.position
    if len(below) > 1 and _holds_units(below[0], sketch):
        what = (
            f"({excerpt(' '.join(below[0].filled))}) was taken for a row of units and left out. "
            "If it is data, write its missing values as NA."
        )
        job.doubt(about_line(below[0].line, what, "d"), kind="units_row")
        return first, below[0].position + 1
    return first, first.position + 1


def _known_names(row: Row, job: Job) -> int:
    if not job.precedent.orders:
        return 0
    return len({folded(name) for name in job.precedent.orders[0]} & set(map(folded, row.filled)))


def _rows_above(sketch: Sketch, job: Job) -> int:
    """How many of the first rows are titles, comments and details of the export."""
    rows, width = sketch.rows, len(sketch.used)
    known = [_known_names(row, job) for row in rows[:30]]
    if max(known) > 1:
        return known.index(max(known))
    for at, (row, following) in enumerate(pairwise(rows)):
        is_full = len(row.filled) == width > 1
        is_last = not (is_comment(following) or _is_names(following, sketch))
        if is_comment(row) and not (is_full and is_last):
            continue
        if len(sketch.values_in(row)) > width / 2 and not row.filled[0].endswith(":"):
            return at
        unbroken = rows[: at + 30][-1].position - row.position < len(rows[at : at + 30])
        if is_full and unbroken and _is_names(row, sketch) and not row.filled[0].endswith(":"):
            return at
        candidates = [later for later in rows[at + 1 : at + 30] if _is_names(later, sketch)]
        names = max(candidates, key=lambda later: len(later.filled), default=None)
        if not _is_preamble(row, names, rows[at:], sketch):
            return at
    return len(rows) - 1 if len(rows) > 1 and _is_names(rows[-1], sketch) else 0


def _is_names(row: Row, sketch: Sketch) -> bool:
    full = len(row.filled) > len(sketch.used) / 2
    if not sketch.measured:
        return full and len(row.filled) >= len(sketch.used)
    return full and len(sketch.words_in(row)) >= len(sketch.measured) / 2


def _is_preamble(row: Row, names: Row | None, rest: list[Row], sketch: Sketch) -> bool:
    """Whether a row stands above the table, given the next row that could be its header."""
    width, filled = len(sketch.used), len(row.filled)
    if width > 1 and filled == 1 and is_word(row.filled[0]):
        beside_row_names = width == 2 and (not row.cells[sketch.used[0]] or rest[1].cells[0] == "1")
        if not beside_row_names or names is rest[1]:
            return width > 2 or row.fields == 1 or names is not None
    if names is None or names.cells == row.cells:
        return False
    between = [other for other in rest if other.position < names.position]
    after_blank = names.position - between[-1].position > 1
    if not sketch.measured:
        return filled <= width / 2 or (after_blank and filled < width)
    if any(len(sketch.values_in(other)) > max(1, width / 2) for other in between):
        return False
    records = (len(sketch.values_in(other)) == len(sketch.measured) for other in between[1:])
    if _is_names(row, sketch) and any(records):
        return False
    if not row.cells[0] and filled == width - 1 > 1 and not after_blank:
        return False  # the names above a column of row names
    if _holds_units(names, sketch) and not after_blank and filled > width / 2:
        return False
    if filled < len(names.filled) or row.filled[0].endswith(":"):
        return True
    return after_blank and (len(between) <= 6 or not _is_names(row, sketch))


def _holds_names(first: Row, below: list[Row], sketch: Sketch, job: Job) -> bool:
    if _known_names(first, job) > 0:
        return True
    if job.precedent.orders and not job.precedent.had_header:
        return bool(sketch.words_in(first))
    values, words = sketch.values_in(first), sketch.words_in(first)
    if not below:
        return not any(map(is_value, first.filled))
    others = [row for row in below if row.cells != first.cells]
    labels = sketch.labels_in(first)
    seen = {at: [row.cells[at] for row in others] for at in labels}
    recurring = sum(cell in seen[at] for at, cell in labels.items())
    if not sketch.measured:
        return recurring <= len(labels) / 2
    if len(words) >= len(values) and (words or not recurring):
        return bool(words or labels)
    if not recurring and _are_headings(values, others, sketch):
        return True
    if not words and (recurring or not labels):
        return False
    repetitive = [len(set(cells)) <= len(cells) / 3 for cells in seen.values()]
    could_name = any(repetitive) and len(set(values)) == len(values)
    guess = not recurring and (bool(words) or could_name)
    what = (
        f"({excerpt(', '.join(first.filled))}) could hold names or data, and was taken for "
        f"{'names' if guess else 'data'}. Pass {setting('header', True)} or "
        f"{setting('header', False)} to settle it."
    )
    job.doubt(about_line(first.line, what, "d"), kind="ambiguous_header")
    return guess


def _are_headings(values: list[str], others: list[Row], sketch: Sketch) -> bool:
    """Numbers that name columns, such as years or 0, 1, 2: they count up as no other row does."""

    def are_years(cells: list[str]) -> bool:
        years = all(re.fullmatch(r"(19|20)[0-9]{2}", cell) for cell in cells)
        return years and len(set(cells)) == len(cells)

    def count_up(cells: list[str]) -> bool:
        counts = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
        return cells in counts

    rows = [sketch.values_in(row) for row in others]
    if are_years(values):
        return sum(map(are_years, rows)) < len(rows) / 4
    fractions = any("." in cell for row in rows for cell in row)
    positions = values[:1] == ["0"] and len(values) > 2 and fractions
    return count_up(values) and (len(values) > 4 or positions) and not any(map(count_up, rows))


def _holds_units(row: Row, sketch: Sketch) -> bool:
    if not sketch.measured or sketch.values_in(row) or any(len(cell) > 20 for cell in row.cells):
        return False
    labels = sketch.labels_in(row).values()
    cells = [row.cells[at] for at in sketch.measured]
    has_unit = any(is_word(cell) or _UNIT.fullmatch(cell) for cell in cells)
    return has_unit and all(map(_UNIT.fullmatch, labels))
