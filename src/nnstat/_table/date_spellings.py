"""Dates and times as people write them."""

import re
from collections import Counter

import numpy as np
import polars as pl

_CLOCK = (
    r"(?i)(?:T|,? +| at )([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}(?:[.,][0-9]+)?))?"
    r" ?([ap]m)? ?(?:Z|UTC|GMT)?(?:([-+])([0-9]{2}):?([0-9]{2})?)?$"
)
_OFFSET = r"(?i):[0-9]{2}([.,][0-9]+)? ?([ap]m)? ?(Z|UTC|GMT|(UTC|GMT)?[-+][0-9]{2}:?([0-9]{2})?)$"
_DIGIT = re.compile("[0-9]")
_DATE_LIKE = re.compile(
    r"[0-9][-/.年][ 0-9]+[-/.月] ?[0-9]|(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)"
)
_DAY_AND_MONTH = (
    r"^(?:([0-9]{1,2})[-/]([0-9]{1,2})[-/]([0-9]{4}|[0-9]{2})"
    r"|([0-9]{1,2})\. ?([0-9]{1,2})\. ?([0-9]{4})|([0-9]{2})\.([0-9]{2})\.([0-9]{2}))$"
)
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
# Once its punctuation is made spaces, a date of each of these shapes can mean only one day.
_CLEAR_SHAPES = {
    r"^[12][0-9]{3} [0-9]{1,2} [0-9]{1,2}$": "%Y %m %d",
    r"^[12][0-9]{3} [a-z]{3,9} [0-9]{1,2}$": "%Y %B %d",
    r"^[0-9]{1,2} [a-z]{3,9} [0-9]{4}$": "%d %B %Y",
    r"^[0-9]{1,2} [a-z]{3,9} [0-9]{2}$": "%d %B %y",
    r"^[a-z]{3,9} [0-9]{1,2} [0-9]{4}$": "%B %d %Y",
}
_LONGEST = 100
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}


def from_iso(cells: pl.Series) -> pl.Series | None:
    """The column if all of it is in the one standard spelling, which is quick to read."""
    first = cells.drop_nulls()[0]
    if len(first) not in _ISO_FORMATS or first[4] != "-" or first[7] != "-" or first[0] not in "12":
        return None
    if len(first) == 10:
        values = cells.str.to_date(_ISO_FORMATS[10], strict=False, cache=False)
    else:
        spelling = _ISO_FORMATS[19].replace(" ", "T" if first[10] == "T" else " ")
        values = cells.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    lengths = cells.str.len_bytes()
    whole = values.null_count() == cells.null_count() and lengths.min() == lengths.max()
    return values if whole else None


def both_ways(cells: pl.Series) -> pl.DataFrame:
    """Each cell's moment if read `day_first` and if read `month_first`, and if it is `dotted`."""
    cell, day = pl.col("cell"), pl.col("day")
    words = (
        day.str.to_lowercase()
        .str.replace(r"([0-9])(st|nd|rd|th)\b", "${1}")
        .str.replace(r"\bsept\b", "sep")
        .str.replace(r"^([0-9]{2})([a-z]{3})([0-9]{4})$", "${1} ${2} ${3}")
        .str.replace_all(r"[-/., 年月日]+", " ")
        .str.strip_chars()
    )
    clear = [_date_if(pl.col("words"), shape, form) for shape, form in _CLEAR_SHAPES.items()]
    numeric = day.str.extract(f"({_DAY_AND_MONTH})").str.replace_all(r"[-/. ]+", " ")

    def moment(order: str) -> pl.Expr:
        long = _date_if(pl.col("numeric"), r" [12][0-9]{3}$", f"{order} %Y")
        short = _date_if(pl.col("numeric"), r" [0-9]{2}$", f"{order} %y")
        return pl.coalesce("clear", long, short).cast(pl.Datetime("us")) + pl.col("clock")

    return (
        cells.to_frame("cell")
        .lazy()
        .select(day=cell.str.replace(_CLOCK, "").str.replace(_WEEKDAY, ""), clock=_clock(cell))
        .with_columns(words=words, numeric=numeric)
        .with_columns(clear=pl.coalesce(clear))
        .select(
            day_first=moment("%d %m"),
            month_first=moment("%m %d"),
            ordered=pl.col("numeric").is_not_null(),
            dotted=day.str.contains(".", literal=True),
        )
        .collect()
    )


def mostly_dates(cells: list[str]) -> bool:
    """Whether over half of a few cells are dates."""
    starts = Counter(cell[:_LONGEST] for cell in cells)
    alike = (n for cell, n in starts.items() if _DIGIT.search(cell) and _DATE_LIKE.search(cell))
    if sum(alike) <= len(cells) / 2:
        return False
    probe = pl.Series(cells, dtype=pl.String)
    if from_iso(probe) is not None:
        return True
    readings = both_ways(probe)
    return readings["day_first"].fill_null(readings["month_first"]).count() > len(probe) / 2


def proven_order(readings: pl.DataFrame) -> bool | None:
    """Whether the day comes first, if more cells are dates in one order than in the other."""
    day, month = readings["day_first"].count(), readings["month_first"].count()
    return None if day == month else day > month


def monthly_order(readings: pl.DataFrame) -> bool | None:
    """The order that gives a monthly series, rather than the start of Januaries, if one does."""
    day, month = ((readings[way].dt.day() == 1).all() for way in ("day_first", "month_first"))
    return day if day != month and readings["day_first"].n_unique() > 2 else None


def has_offsets(cells: pl.Series) -> bool:
    """Whether some time says how far it is from UTC."""
    return cells.str.contains(_OFFSET).any()


def offsets(cells: pl.Series) -> np.ndarray:
    """The seconds by which each time says that it is ahead of UTC, or 0."""
    groups = cells.str.extract_groups(_CLOCK).struct
    hours, minutes = (np.nan_to_num(groups.field(at).cast(pl.Float64).to_numpy()) for at in "67")
    return np.where(groups.field("5").eq_missing("-").to_numpy(), -60, 60) * (60 * hours + minutes)


def _date_if(text: pl.Expr, shape: str, date_format: str) -> pl.Expr:
    return pl.when(text.str.contains(shape)).then(text).str.to_date(date_format, strict=False)


def _clock(cell: pl.Expr) -> pl.Expr:
    """The time since midnight, in UTC where an offset is given; null for an impossible time."""
    groups = cell.str.extract_groups(_CLOCK).struct

    def number(group: int) -> pl.Expr:
        return groups.field(str(group)).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    half = groups.field("4").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number(1)).otherwise(number(1) % 12 + 12 * (half == "pm"))
    east = pl.when(groups.field("5") == "-").then(-1).otherwise(1)
    seconds = 3600 * (hour - east * number(6)) + 60 * (number(2) - east * number(7)) + number(3)
    possible = (number(1) <= 24) & (number(2) < 60) & (number(3) < 61)
    return pl.when(possible).then((seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")))
