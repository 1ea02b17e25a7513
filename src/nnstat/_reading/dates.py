"""Dates that follow a stated pattern, and those that a spreadsheet left as counts of days."""

import polars as pl

SPREADSHEET_EPOCH = -25_569  # 30 December 1899, in days from 1970


def by_format(cells: pl.Series, date_format: str) -> pl.Series:
    """The cells that follow a strptime pattern."""
    values = cells.str.to_datetime(date_format, time_unit="us", strict=False)
    values = values.dt.replace_time_zone(None)
    # The parser would take '14' for the year 14, and a short number for a date without marks.
    sound = values.dt.year() >= 1000
    if date_format.replace("%", "").isalpha():
        sound &= values.dt.strftime(date_format).str.len_bytes() == cells.str.len_bytes()
    return pl.select(pl.when(sound).then(values)).to_series()


def from_serials(cells: pl.Series) -> pl.Series:
    """Dates that a spreadsheet left as counts of days, between 1927 and 2119."""
    days = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = ((days + SPREADSHEET_EPOCH) * 86_400).round()
    likely = pl.when(days.is_between(10_000, 80_000)).then(seconds * 1_000_000)
    return pl.select(likely.cast(pl.Int64, strict=False).cast(pl.Datetime("us"))).to_series()


def without_empty_clock(moments: pl.Series) -> pl.Series:
    days = moments.cast(pl.Date)
    return days if (days.cast(moments.dtype) == moments).all() else moments
