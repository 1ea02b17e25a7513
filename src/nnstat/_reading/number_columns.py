"""Deciding whether a column holds numbers, and which mark is its decimal mark."""

import re

import polars as pl

from nnstat._reading import numbers
from nnstat._reading.options import setting
from nnstat._reading.styles import Style
from nnstat._reading.text_column import TextColumn, Typed

_CALENDAR_PART = re.compile(r"(?i)day|month|year|week|hour|minute|second|^(dd|mm|yy|hh|hr)$")
_CODE_NAME = re.compile(r"(?i)zip|post|plz|code|(\b|_)id$")
# The letters are statistics offices', such as p for provisional. No unit, such as k or m, is one.
_FLAG = (
    r"([0-9])(?: ?(?:[*#†‡§]{1,3}|[¹²³⁴-⁹]+|\([a-z]{1,2}\)|\[[a-z0-9 ]{1,8}\])"
    r"| [bcdefnprsuzEP]{1,3})$|([0-9][.,][0-9]+)[bepruEP]$"
)


def as_numbers(column: TextColumn) -> Typed | None:
    if column.expected is None and (not _mostly_numbers(column) or _are_codes(column)):
        return None
    cells, is_flagged = _without_flags(column.cells)
    if column.job.options.thousands == "_":
        cells = cells.str.replace_all("_", "", literal=True)
    parts = numbers.taken_apart(cells)
    unit = _main_unit(parts)
    in_unit = pl.col("unit").is_null() | pl.col("unit").eq_missing(pl.lit(unit, pl.String))
    parts = parts.with_columns(digits=pl.when(in_unit).then("digits"))

    earlier_doubts = len(column.job.doubts)
    decimal = _decimal_mark(column, parts)
    spelling = numbers.plain_spelling(parts, decimal)
    values = numbers.values_of(_with_stray_marks(column, parts, spelling, decimal))
    own_doubts = slice(earlier_doubts, len(column.job.doubts))
    if not column.accepts(values, "number"):
        del column.job.doubts[own_doubts]
        return None
    if is_flagged.any():
        what = (
            "has flags or footnote marks after some numbers, as in "
            + column.example(is_flagged)
            + f". They were left out. Pass {column.declaration('text')} to keep the cells as text."
        )
        column.doubt(what, kind="flagged_numbers", grave=False)
    digits = parts["digits"].filter(spelling.is_not_null())
    seen = [mark for mark in ".,' " if digits.str.contains(mark, literal=True).any()]
    thousands = next((mark for mark in seen if mark != decimal), None)
    return values, Style("number", decimal if decimal in seen else None, thousands, unit)


def _without_flags(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """And which had one. Letters that follow every number are its unit."""
    found = cells.str.contains(_FLAG).fill_null(False)
    if not found.any() or cells.str.ends_with(re.sub(r".*\W", " ", cells.filter(found)[0])).all():
        return cells, found & False
    return cells.str.replace(_FLAG, "${1}${2}"), found


def _mostly_numbers(column: TextColumn) -> bool:
    if not column.has_digits:
        return False
    cells = column.probe.to_list()
    if sum(map(bool, map(numbers.POSSIBLE.match, cells))) < len(cells) / 3:
        return False
    parts = numbers.taken_apart(
        _without_flags(column.probe)[0].str.replace_all("_", "", literal=True)
    )
    readable = [numbers.plain_spelling(parts, mark).count() for mark in ".,"]
    return max(readable) >= parts.height / 3


def _are_codes(column: TextColumn) -> bool:
    """Whole numbers with leading zeros, or with more digits than arithmetic could keep."""
    cells = column.cells
    if column.probe.str.contains("[.,]").any():
        return False
    if cells.str.contains(r"^[0-9]{19,}$").any():
        return cells.cast(pl.Int64, strict=False).null_count() > cells.null_count()
    if column.probe.str.starts_with("0").any() and column.conventions.pads_numbers:
        return bool(_CODE_NAME.search(column.name))
    if cells.str.contains(r"^0[0-9]{2,}$").any():
        return True
    return cells.str.contains(r"^0[0-9]$").any() and not _CALENDAR_PART.search(column.name)


def _main_unit(parts: pl.DataFrame) -> str | None:
    """Cells in any other unit are not comparable, and count as text."""
    units = parts["unit"].drop_nulls()
    if units.is_empty():
        return None
    unit = str(units.mode().sort()[0])
    is_word = unit.isalpha() and (units == unit).sum() < parts["digits"].count() / 2
    return None if is_word else unit


def _decimal_mark(column: TextColumn, parts: pl.DataFrame) -> str:
    point, comma = int(numbers.fits(parts, ".").sum()), int(numbers.fits(parts, ",").sum())
    options = column.job.options
    either = parts["digits"].str.contains(numbers.EITHER).fill_null(False)
    if point != comma:
        shown = "." if point > comma else ","
        outvoted = options.decimal_mark and abs(point - comma) < either.sum() / 10
        return str(options.decimal_mark) if outvoted else shown
    if options.decimal_mark or not either.any():
        return options.decimal_mark or "."
    mark = "," if "," in parts["digits"].filter(either)[0] else "."
    if options.thousands is not None:
        return mark
    decimal, sure, grave = _weigh(column, mark, all_marked=either.sum() == point)
    if not sure:
        role = "the decimal mark" if decimal == mark else "a mark between thousands"
        column.doubt(
            "can be read two ways, as in "
            + column.example(either)
            + f": {mark!r} was taken for {role}. Pass {setting('decimal', mark)} or "
            f"{setting('thousands', mark)} to settle it.",
            kind="ambiguous_number",
            grave=grave,
        )
    return decimal


def _weigh(column: TextColumn, mark: str, *, all_marked: bool) -> tuple[str, bool, bool]:
    """The decimal mark of a column like 1,234: the choice, if it is sure, if doubt is grave."""
    job, before, shown = column.job, column.before, column.conventions.decimal_marks
    other = numbers.other_mark(mark)
    trained = before and {before.decimal: mark, before.thousands: other}.get(mark)
    if trained and job.separator == job.precedent.separator and shown <= {trained}:
        return trained, True, False
    if shown == {mark} or (shown == {other} and mark == ","):
        return next(iter(shown)), True, False
    if shown == {other}:
        if column.conventions.groups_with_points:
            return other, True, False
        # Tables that quote their decimal commas often take other columns from elsewhere.
        return (mark if job.separator == "," and all_marked else other), False, False
    if mark == "." and job.separator != ";":
        return mark, trained != other, False
    if trained:
        return trained, False, False
    return (mark if mark == "." or job.separator == ";" else other), False, mark == ","


def _with_stray_marks(
    column: TextColumn, parts: pl.DataFrame, spelling: pl.Series, decimal: str
) -> pl.Series:
    """Fill in the cells that were typed with the other decimal mark."""
    other = numbers.other_mark(decimal)
    strays = spelling.is_null() & numbers.fits(parts, other)
    if not strays.any():
        return spelling
    column.doubt(
        f"has both decimal marks: mostly {decimal!r}, but {other!r} in "
        + column.example(strays)
        + f". Both were read as numbers. Correct the cells, or pass "
        f"{column.declaration('text')} if they are labels.",
        kind="mixed_decimal_marks",
        grave=parts["digits"].str.contains(numbers.EITHER).any(),
    )
    return spelling.fill_null(numbers.plain_spelling(parts, other))
