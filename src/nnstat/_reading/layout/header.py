"""Which of a table's first rows are its header, and the names that they give."""

import re
from collections.abc import Sequence

import polars as pl

from nnstat._errors import about_line
from nnstat._reading.findings import Job, excerpt
from nnstat._reading.layout.grid import Row, is_value
from nnstat._reading.layout.profiles import Profile, Verdict, is_prose, is_remark, is_rule
from nnstat._reading.layout.search import MOST_HEADER_ROWS, TableLayout
from nnstat._reading.options import setting
from nnstat._table.names import folded

_UNIT = re.compile(r"[-–—]|[-=_+]{3,}|[(\[{].*[)\]}]")


def known_names(rows: Sequence[Row], job: Job) -> int | None:
    """The first row that is mostly names of the training table."""
    places = (
        at for at, row in enumerate(rows) if _count_known(row, job) > max(1, len(row.filled) / 2)
    )
    return next(places, None) if job.precedent.orders else None


def _count_known(row: Row, job: Job) -> int:
    return len(job.precedent.names & set(map(folded, row.filled))) if job.precedent.orders else 0


def from_names(layout: TableLayout) -> TableLayout:
    """Without the rows above the names, unless no row alone tells the columns apart."""
    rows, profile = layout.rows, layout.profile
    labels = rows[: _count_labels(rows, profile)]
    enough = [row for row in labels if _is_enough(row, profile)]
    # Of equals, the first has the names, and the rest are units or questions.
    best = max(
        enough,
        key=lambda row: (not (is_prose(row) or is_remark(row)), len(row.filled)),
        default=rows[0],
    )
    return layout._replace(rows=rows[rows.index(best) :])


def _is_enough(row: Row, profile: Profile) -> bool:
    return (
        len(set(row.filled))
        == len(row.filled)
        >= len(profile.used) - (not row.cells[profile.used[0]])
    )


def header_of(layout: TableLayout, job: Job) -> tuple[Row | None, int]:
    """The names, if there are any, and how many of the layout's rows are not data."""
    rows, profile, stated = layout.rows, layout.profile, job.options.header
    names, *_ = labels = rows[: _count_labels(rows, profile)]
    if stated is False:
        return None, 0
    if not (stated or len(labels) > 1 or _holds_names(names, list(rows[1:]), profile, job)):
        job.guess("no header", "header")
        return None, 0
    is_partial = not _is_enough(names, profile) and names.fields >= profile.fields
    if is_partial and len(labels) > 1 and len(set(_joined(labels).filled)) > len(set(names.filled)):
        job.guess(f"names joined from lines {names.line:,} to {labels[-1].line:,}", "header")
        return _joined(labels), len(labels)
    if stated is None:
        job.guess(f"names in line {names.line:,}", "header")
    for row in labels[1:]:
        what = (
            f"({excerpt(' '.join(row.filled))}) was taken for a row of units or labels and left "
            "out. If it is data, write its missing values as NA."
        )
        if not is_rule(row):
            job.doubt(about_line(row.line, what, "d"), kind="units_row")
    return names, len(labels)


def _count_labels(rows: Sequence[Row], profile: Profile) -> int:
    """The first row, and those after it that describe the columns too. One row is left for data."""
    for at, row in enumerate(rows[1 : min(MOST_HEADER_ROWS + 1, len(rows) - 1)], 1):
        words, values = profile.words_in(row), profile.values_in(row)
        marks = [*profile.labels_in(row).values(), *(row.cells[at] for at in profile.measured)]
        units = [bool(_UNIT.fullmatch(cell)) for cell in marks if cell]
        labels = units[: len(profile.labels_in(row))]
        is_units = bool(profile.measured) and all(labels) and (bool(words) or all(units))
        is_names = len(words) > 1 or (
            bool(words) and profile.judge(rows[at - 1]) is not Verdict.NAMES
        )
        may_head = len(values) > 1 and not _is_enough(rows[0], profile)
        if may_head and _are_headings(values, list(rows[at + 1 :]), profile):
            return at + 1
        if len(values) >= max(len(words), 1) or not (is_units or is_names):
            return at
    return max(1, min(MOST_HEADER_ROWS + 1, len(rows) - 1))


def _joined(rows: Sequence[Row]) -> Row:
    """Above the fullest row, a label also spans the empty cells to its right."""
    fullest, parts = max(reversed(range(len(rows))), key=lambda at: len(rows[at].filled)), []
    for at, row in enumerate(rows):
        if len(set(row.filled)) > 1 or len(row.filled) <= len(row.cells) / 2 or at == len(rows) - 1:
            spans = pl.Series(row.cells).replace("", None).forward_fill().fill_null("")
            parts.append(
                [span * bool(below) for span, below in zip(spans, rows[fullest].cells, strict=True)]
                if at < fullest
                else row.cells
            )
            parts[-1] = [part or cell for part, cell in zip(parts[-1], row.cells, strict=True)]
    cells = [" ".join(dict.fromkeys(filter(None, each))) for each in zip(*parts, strict=True)]
    return Row.of(cells, rows[0].position, rows[0].line, max(row.fields for row in rows))


def _holds_names(first: Row, below: list[Row], profile: Profile, job: Job) -> bool:
    if _count_known(first, job):
        return True
    if job.precedent.orders and not job.precedent.had_header:
        return bool(profile.words_in(first))
    values, words = profile.values_in(first), profile.words_in(first)
    if not below:
        return not any(map(is_value, first.filled))
    others = [row for row in below if row.cells != first.cells]
    labels = profile.labels_in(first)
    seen = {at: [row.cells[at] for row in others] for at in labels}
    recurring = sum(cell in seen[at] for at, cell in labels.items())
    if not profile.measured:
        return recurring <= len(labels) / 2
    if len(words) >= len(values) and (words or not recurring):
        return bool(words or labels)
    if not recurring and _are_headings(values, others, profile):
        return True
    are_sorted = values == sorted(values, key=lambda cell: (len(cell), cell))
    if not words and (recurring or not labels or (len(values) > 3 and not are_sorted)):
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


def _are_headings(values: list[str], others: list[Row], profile: Profile) -> bool:
    """Numbers that name columns, such as years or 0, 1, 2: they count up as no other row does."""

    def are_years(cells: list[str]) -> bool:
        years = all(re.fullmatch(r"(19|20)[0-9]{2}", cell) for cell in cells)
        return years and len(set(cells)) == len(cells)

    def count_up(cells: list[str]) -> bool:
        counts = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
        return cells in counts

    rows = [profile.values_in(row) for row in others]
    if are_years(values):
        return sum(map(are_years, rows)) < len(rows) / 4
    fractions = any("." in cell for row in rows for cell in row)
    positions = values[:1] == ["0"] and len(values) > 2 and fractions
    return count_up(values) and (len(values) > 4 or positions) and not any(map(count_up, rows))
