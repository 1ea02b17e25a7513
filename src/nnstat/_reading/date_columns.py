"""Deciding whether a column holds dates, and whether the day or the month comes first.

A spreadsheet may also have left its dates as counts of days, which it calls serials.
"""

import re
from dataclasses import replace

import polars as pl

from nnstat._reading import dates
from nnstat._reading.options import setting
from nnstat._reading.styles import ANY_WITH_OFFSET, Style
from nnstat._reading.text_column import TextColumn, Typed
from nnstat._table import date_spellings
from nnstat._table.periods import mostly_periods, period_starts
from nnstat._table.zones import FROM_OFFSETS, in_zone

_DATE_NAME = re.compile(
    r"Date|(?i:(?<![a-z])(date|datum|fecha|day|time|when|dob|birth|born|since|until|due|expir"
    r"|created|updated|start|end\b)|stamp|_at$|_on$|_dt$)"
)
_OTHER_NAME = re.compile(r"(?i)zip|post|plz|code|price|cost|salary|wage|income|amount|(\b|_)id$")
_NAMED_DAYS, _ANY_DAYS = (10_000, 60_000), (36_526, 49_310)
"""The years 1927 to 2064 under the name of a date, and 2000 to 2034 under any other."""
_FEWEST_DAYS = 10


def as_formatted_dates(column: TextColumn) -> Typed | None:
    """The column, if it follows the pattern that was given now or in training."""
    date_format = column.job.options.date_format or (column.before and column.before.date_format)
    if not date_format or date_format == ANY_WITH_OFFSET:
        return None
    if dates.by_format(column.probe, date_format).count() <= 0.8 * len(column.probe):
        return None
    values = dates.by_format(column.cells, date_format)
    if not column.accepts(values, "date"):
        return None
    style = Style("date", day_first=_order_in(date_format), date_format=date_format)
    return _typed(column, values, style)


def as_dates(column: TextColumn) -> Typed | None:
    if column.expected is None and not (
        column.has_digits and date_spellings.mostly_dates(column.probe.to_list())
    ):
        return None
    if (standard := date_spellings.from_iso(column.cells)) is not None:
        return _typed(column, standard, Style("date"))
    readings = date_spellings.both_ways(column.cells)
    day_first = _day_first(column, readings)
    values = readings["day_first" if day_first else "month_first"]
    if column.expected:
        values = values.fill_null(dates.by_format(column.cells, "%Y%m%d"))
        values = values.fill_null(dates.from_serials(column.cells))
        if mostly_periods(column.probe.to_list()):
            values = values.fill_null(period_starts(column.cells))
    if not column.accepts(values, "date"):
        return None
    return _typed(column, values, Style("date", day_first=day_first))


def _typed(column: TextColumn, values: pl.Series, style: Style) -> Typed:
    """Times with offsets are now in UTC, which a model must know unless its own were so too."""
    trained = column.before if column.job.precedent.orders else None
    was_utc = trained is not None and trained.has_offsets
    if not date_spellings.has_offsets(column.probe):
        if was_utc:
            what = (
                "has times without an offset, as in "
                + column.example(values.is_not_null())
                + ", but they had one in training. They were taken as UTC. Add their offset, as "
                "in 2024-01-31T09:00+01:00."
            )
            column.doubt(what, kind="changed_time_zone", grave=False)
        return dates.without_empty_clock(values), style
    style = replace(style, date_format=style.date_format or ANY_WITH_OFFSET)
    if trained is None or was_utc:
        return dates.without_empty_clock(values), style
    return in_zone(values, FROM_OFFSETS), style


def _order_in(date_format: str | None) -> bool | None:
    first = re.match(r"%-?([dem])", date_format or "")
    return None if first is None else first[1] != "m"


def _day_first(column: TextColumn, readings: pl.DataFrame) -> bool | None:
    """None where the spelling has no such choice."""
    if not readings["ordered"].any():
        return None
    day, month = readings["day_first"], readings["month_first"]
    if (given := _order_in(column.job.options.date_format)) is not None:
        return given
    if (proven := date_spellings.proven_order(readings)) is not None:
        return proven
    if column.conventions.day_first is not None:
        return column.conventions.day_first
    if readings.filter("ordered")["dotted"].all():
        return True
    if column.before and column.before.day_first is not None:
        guess = column.before.day_first
        if column.job.separator == column.job.precedent.separator:
            return guess
    elif (monthly := date_spellings.monthly_order(readings)) is not None:
        guess = monthly
    else:
        guess = column.job.separator == ";" or column.conventions.decimal_marks == {","}
    differs = (day != month).fill_null(False)
    if differs.any():
        column.doubt(
            "has dates that can be read two ways, as in "
            + column.example(differs)
            + f": the {'day' if guess else 'month'} was taken to come first. Pass "
            f"{setting('date_format', '%d/%m/%Y')} or {setting('date_format', '%m/%d/%Y')} "
            "to settle it.",
            kind="ambiguous_date",
        )
    return guess


def question_serials(column: TextColumn) -> bool:
    """Ask about numbers that all have the size of such counts. True if it was asked."""
    values = column.cells
    first = values[0] if len(values) else 0
    if first is not None and not _NAMED_DAYS[0] <= first <= _NAMED_DAYS[1]:
        return False
    if _DATE_NAME.search(column.name):
        likely = values.count() and values.is_between(*_NAMED_DAYS).all()
    else:
        recent = not _OTHER_NAME.search(column.name) and values.is_between(*_ANY_DAYS).all()
        likely = recent and (values % 1 == 0).all() and values.n_unique() >= _FEWEST_DAYS
    if likely:
        column.doubt(
            "holds numbers such as the one in "
            + column.example(values.is_not_null())
            + ", which may be a spreadsheet's dates. Pass "
            f"{column.declaration('date')} or {column.declaration('number')} to settle it.",
            kind="possible_dates",
            grave=False,
        )
    return bool(likely)


def as_day_counts(column: TextColumn) -> Typed | None:
    """Dates, in a column that training read as numbers which may have been counts of days."""
    if column.demanded or not (column.before and column.before.may_count_days):
        return None
    if (typed := as_dates(replace(column, before=None))) is None:
        return None
    column.guess("dates read as a spreadsheet's counts of days, as in training")
    days = typed[0].cast(pl.Datetime("us")).dt.epoch("us") / 86_400e6
    return days - dates.SPREADSHEET_EPOCH, column.before
