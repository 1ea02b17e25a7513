"""A frame's column of dates as text, read as a file's is, or of months or quarters."""

import contextlib
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from nnstat._errors import InputError, about_column, how_many, row_number, warn
from nnstat._table import date_spellings
from nnstat._table.forks import may_lack_threads
from nnstat._table.frames import as_labels
from nnstat._table.periods import are_look_alikes, mostly_periods, period_starts
from nnstat._table.zones import FROM_OFFSETS, in_zone, zone_of

_PROBE = 100
_MARKER = r"(?i)^([-–—*.?_ ]*|n/?a|n\.a\.?|na[nt]|null|<na>|#n/a)$"
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?", re.ASCII)
_ISO_LAYOUTS = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M")


class TextDates(NamedTuple):
    text: pl.Series
    moments: pl.Series
    """Null for what is no date. In UTC, if the text has offsets."""
    day_first: bool | None
    """None where the spelling has no such choice."""
    doubtful: pl.Series
    """The positions of cells that rest on a guess of that, or on another order than training's."""

    @property
    def offsets(self) -> np.ndarray | None:
        """The seconds by which each time is ahead of UTC, if the text says."""
        return date_spellings.offsets(self.text) if zone_of(self.moments) else None

    @property
    def strays(self) -> pl.Series:
        """The positions of text that is neither a date nor a mark of a missing value."""
        lost = (self.moments.is_null() & self.text.is_not_null()).arg_true()
        return lost.filter(~self.text.gather(lost).str.contains(_MARKER))

    @property
    def is_sound(self) -> bool:
        """Whether other text is rare, or of few kinds, and the column is dates."""
        strays, n_dates = self.text.gather(self.strays), self.moments.count()
        is_varied = self.moments.n_unique() > 12
        are_few = len(strays) <= max(1, n_dates / 5) or (strays.n_unique() <= 3 and is_varied)
        are_levels = not is_varied and len(strays) >= max(3 * strays.n_unique(), 0.02 * n_dates)
        return are_few and not are_levels and len(strays) < n_dates

    def tell(self) -> None:
        if len(rows := self.doubtful):
            what = (
                "has dates that can be read two ways, as in row "
                + row_number(rows[0] + 1)
                + f" ({self.text[rows[0]]!r}): the {'day' if self.day_first else 'month'} was "
                "taken to come first. Convert the column to dates to settle it."
            )
            warn(about_column(self.text.name, what), kind="ambiguous_date")
        if len(rows := self.strays):
            what = (
                "has text among its dates in "
                + how_many(len(rows), "row")
                + ", first in row "
                + row_number(rows[0] + 1)
                + f" ({self.text[rows[0]][:50]!r}), read as missing. Correct it, or make it a "
                "missing value."
            )
            warn(about_column(self.text.name, what), kind="stray_text")

    def require_all(self) -> None:
        """Refuse what is no date, or might be either of two."""
        if len(rows := self.strays) or len(rows := self.doubtful):
            what = (
                f"has {self.text[rows[0]]!r} in row "
                + row_number(rows[0] + 1, "d")
                + ", but in training it held dates (as text, write them 2024-12-31). Correct it, "
                "or make it a missing value."
            )
            raise InputError(about_column(self.text.name, what), kind="wrong_type", count=len(rows))


def find_dates(text: pl.Series, order_elsewhere: Callable[[], bool | None]) -> TextDates | None:
    """None unless the cells are dates. The order is asked for if they leave it open."""
    if mostly_periods(probe := _probe(text)):
        if are_look_alikes(as_labels(text)):
            return None
    elif not date_spellings.mostly_dates(probe):
        return None
    found = read_dates(as_labels(text), None, order_elsewhere)
    return found if found.is_sound else None


def read_dates(
    text: pl.Series, trained: bool | None, order_elsewhere: Callable[[], bool | None] = lambda: None
) -> TextDates:
    """`trained` is whether the day came first in training, which holds if the cells allow both."""
    doubtful = pl.Series(dtype=pl.UInt32)
    if not text.count():
        return TextDates(text, text.cast(pl.Int64).cast(pl.Datetime("us")), trained, doubtful)
    if (standard := date_spellings.from_iso(text)) is not None:
        return TextDates(text, standard, None, doubtful)
    if mostly_periods(_probe(text)):
        return TextDates(text, period_starts(text), None, doubtful)
    readings, day_first = date_spellings.both_ways(text), None
    if readings["ordered"].any():
        day_first = _known_order(readings, trained, order_elsewhere)
        if day_first is None or trained not in (None, day_first):
            doubtful = (readings["day_first"] != readings["month_first"]).arg_true()
        if day_first is None:
            day_first = bool(date_spellings.monthly_order(readings))
    moments = readings["day_first" if day_first else "month_first"].alias(text.name)
    if moments.null_count() > text.null_count():  # The usual spellings end with the year 2999.
        iso = text.str.replace("T", " ")
        iso = iso.set(~iso.str.contains("^[0-9]{4}-").fill_null(False), None)
        for layout in _ISO_LAYOUTS:
            moments = moments.fill_null(iso.str.to_datetime(layout, time_unit="us", strict=False))
    zoned = date_spellings.has_offsets(text)
    return TextDates(
        text, in_zone(moments, FROM_OFFSETS) if zoned else moments, day_first, doubtful
    )


def read_iso_in_fork(text: pl.Series) -> pl.Series | None:
    """Where `read_dates` might hang, the moments if all are periods or in the standard spelling."""
    if not may_lack_threads():
        return None
    if all(_ISO.fullmatch(cell) for cell in text.to_list() if cell):
        with contextlib.suppress(ValueError):  # such as 30 February
            return pl.Series(text.name, np.array(text.to_list(), "M8[us]"))
    starts = period_starts(text)
    return starts if starts.null_count() == text.null_count() else None


def order_shown(columns: list[pl.Series]) -> bool | None:
    """Whether the day comes first, if some of these columns of text show it and none disagrees."""
    dated = (text for text in columns if date_spellings.mostly_dates(_probe(text)))
    orders = {date_spellings.proven_order(date_spellings.both_ways(text)) for text in dated}
    return None if (True in orders) == (False in orders) else True in orders


def _known_order(
    readings: pl.DataFrame, trained: bool | None, order_elsewhere: Callable[[], bool | None]
) -> bool | None:
    for order in (date_spellings.proven_order(readings), trained):
        if order is not None:
            return order
    if (order := order_elsewhere()) is not None:
        return order
    return readings.filter("ordered")["dotted"].all() or None


def _probe(text: pl.Series) -> list[str]:
    """A few values from all over the column, trimmed."""
    cells = text.gather_every(1 + len(text) // _PROBE).to_list()
    values = {cell: cell.strip() for cell in set(cells) if cell and not re.match(_MARKER, cell)}
    if values:
        return [values[cell] for cell in cells if cell in values]
    return text.filter(~text.str.contains(_MARKER)).head(_PROBE).str.strip_chars().to_list()
