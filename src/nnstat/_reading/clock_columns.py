"""Durations and times of day, which models use as seconds."""

import polars as pl

from nnstat._reading.styles import Style
from nnstat._reading.text_column import TextColumn, Typed

_CLOCK = (
    r"^(?<sign>-)?(?:(?<days>[0-9]{1,6}) days?,? )?(?<first>[0-9]{1,6}):(?<second>[0-5][0-9])"
    r"(?::(?<third>[0-5][0-9]))?(?<part>[.,][0-9]+)? ?(?i:(?<half>[ap])\.?m\.?)?$"
)


def as_clock(column: TextColumn) -> Typed | None:
    """`1:30` is hours and minutes, and `1:30.5` minutes and seconds."""
    if not column.has_digits or 2 * column.probe.str.contains(_CLOCK).sum() <= len(column.probe):
        return None
    parts = column.cells.str.extract_groups(_CLOCK).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    first, half = pl.col("first").cast(pl.Float64), pl.col("half").str.to_lowercase()
    first = pl.when(half.is_null()).then(first).otherwise(first % 12 + 12 * (half == "p"))
    is_short = pl.col("third").is_null() & pl.col("part").is_not_null()
    seconds = (60 * first + number("second")) * pl.when(is_short).then(1).otherwise(60)
    seconds += 86_400 * number("days") + number("third") + number("part")
    values = parts.select(
        seconds * pl.when(pl.col("sign").is_null()).then(1).otherwise(-1)
    ).to_series()
    if not column.accepts(values, "number"):
        return None
    if column.expected:  # Every piece of a long file then has the same type.
        return values, Style("number")
    column.guess("hours, minutes and seconds, used as seconds", "dtypes")
    is_padded = ((parts["first"].str.len_bytes() == 2) | parts["half"].is_not_null()).all()
    is_time = is_padded and values.is_between(0, 86_400, closed="left").all()
    span = (values * 1e6).round().cast(pl.Int64)
    return (1000 * span).cast(pl.Time) if is_time else span.cast(pl.Duration("us")), Style("number")
