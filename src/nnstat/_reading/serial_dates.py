"""Dates that a spreadsheet left as its counts of days."""

import re
from dataclasses import replace

import polars as pl

from nnstat._reading import dates
from nnstat._reading.date_columns import as_dates
from nnstat._reading.options import setting
from nnstat._reading.text_column import TextColumn, Typed

_DATE_NAME = re.compile(
    r"Date|(?i:(?<![a-z])(date|datum|fecha|day|time|when|dob|birth|born|since|until|due|expir"
    r"|created|updated|start|end\b)|stamp|_at$|_on$|_dt$)"
)
_OTHER_NAME = re.compile(r"(?i)zip|post|plz|code|price|cost|salary|wage|income|amount|(\b|_)id$")
_NAMED_DAYS, _ANY_DAYS = (10_000, 60_000), (36_526, 49_310)
"""The years 1927 to 2064 under the name of a date, and 2000 to 2034 under any other."""
_FEWEST_DAYS = 10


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
            f"{setting('dtypes', {column.name: 'date'})} or "
            f"{setting('dtypes', {column.name: 'number'})} to settle it.",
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
    column.job.guess(
        "dates read as a spreadsheet's counts of days, as in training", None, column.name
    )
    days = typed[0].cast(pl.Datetime("us")).dt.epoch("us") / 86_400e6
    return days - dates.SPREADSHEET_EPOCH, column.before
