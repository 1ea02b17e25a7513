"""Time zones.

A zone is a name that polars knows, a fixed offset such as UTC+05:30, or "" for times without one.
"""

import datetime
import functools
import re
import zoneinfo
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import about_column, warn
from nnstat._table.forks import may_lack_threads

UTC = "UTC"
FROM_OFFSETS = "Etc/UTC"
"""For exact moments whose clock polars cannot name. Their offsets travel beside them."""
_FIXED = re.compile(r"UTC([-+])(\d\d):(\d\d)")
_LIKELIEST = (
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Halifax")),
    *(f"Europe/{city}" for city in ("London", "Berlin", "Athens")),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
)
"""Many zones share their changes of the clock. These stand for the others."""
_DAY = 86_400
_FIRST_DAY, _LAST_DAY = -62_091, 84_006
"""The years 1800 and 2200, in days from 1970. No clock is known to change outside them."""


def zone_of(moments: pl.Series) -> str:
    return getattr(moments.dtype, "time_zone", None) or ""


def is_zone(name: str) -> bool:
    return bool(_FIXED.fullmatch(name)) or _has_name(name)


@functools.cache
def _has_name(name: str) -> bool:
    try:
        pl.Series([0]).cast(pl.Datetime("us", name))
    except pl.exceptions.PolarsError:
        return False
    return True


def zone_named(zone: datetime.tzinfo) -> str:
    """The name of a zoneinfo, pytz or dateutil zone, or of an offset of whole hours."""
    spelt = str(zone).replace("\\\\", "/")  # dateutil shows the path of the zone's file
    name = spelt.rpartition("zoneinfo/")[2].removeprefix("tzfile('").removesuffix("')")
    if (offset := zone.utcoffset(None)) and not offset.total_seconds() % 3600 and "/" not in name:
        name = f"Etc/GMT{-offset.total_seconds() / 3600:+.0f}"  # These names count westwards.
    if _has_name(name):
        return name
    return UTC if offset == datetime.timedelta(0) else FROM_OFFSETS


def zone_with(days: np.ndarray, offsets: np.ndarray) -> str:
    """A zone whose clock is so many seconds ahead at each moment, or else FROM_OFFSETS."""
    known = ~np.isnan(days + offsets)
    days, offsets = days[known], offsets[known]
    distinct, firsts = np.unique(offsets, return_index=True)
    if len(distinct) == 1:
        return _fixed_zone(distinct[0])
    for zone in filter(_has_name, (*_LIKELIEST, *sorted(zoneinfo.available_timezones()))):
        if all((_offsets_at(days[rows], zone) == offsets[rows]).all() for rows in (firsts, ...)):
            return zone
    return FROM_OFFSETS


def in_zone(moments: pl.Series, zone: str) -> pl.Series:
    """The same moments in microseconds, of which those without a zone are taken as UTC."""
    return _microseconds(moments).cast(pl.Datetime("us", zone or None))


def days_of(moments: pl.Series) -> np.ndarray:
    """Since 1970 in UTC."""
    return (_microseconds(moments) / 86_400e6).to_numpy()


def local_days(days: Any, zone: str | None) -> Any:
    """Days since 1970 in UTC, as the zone's clock counts them."""
    if not zone or zone in (UTC, FROM_OFFSETS):
        return days
    return days + _offsets_at(np.ravel(days), zone).reshape(np.shape(days)) / _DAY


def days_as_in_training(moments: pl.Series, trained: str | None, quiet: bool) -> np.ndarray:
    """Days since 1970 in UTC. `trained` is the zone in training, or None if that is not known."""
    days, zone = days_of(moments), zone_of(moments)
    if trained is None or zone == trained or not moments.count():
        return days
    if not zone:
        had = "had offsets from UTC" if trained == FROM_OFFSETS else f"kept the time of {trained}"
        what = (
            f"has no time zone, but {had} in training. Its times were taken as those of a clock "
            f"in {UTC if trained == FROM_OFFSETS else trained}. Give the column its zone to "
            "settle it."
        )
        # The offset is that of the moment itself, which the first step finds to within hours.
        near = days - (local_days(days, trained) - days)
        days = days - (local_days(near, trained) - near)
    elif not trained:
        has = "has offsets from UTC" if zone == FROM_OFFSETS else f"is in the time zone {zone}"
        what = (
            f"{has}, but had none in training. Its times were taken in UTC. "
            "Convert them to the clock of the training rows, and remove the zone."
        )
    elif FROM_OFFSETS in (zone, trained) or _clocks_agree(days, zone, trained):
        return days
    else:
        what = _other_clock(f"is in the time zone {zone}", trained)
    if not quiet:
        warn(about_column(moments.name, what), kind="changed_time_zone")
    return days


def compare_offsets(name: str, days: np.ndarray, offsets: np.ndarray, trained: str) -> None:
    """Warn of times that are written by another clock than the training zone's."""
    if trained == FROM_OFFSETS:
        return
    differs = np.abs(offsets - _offsets_at(days, trained)) >= 60
    if len(rows := np.flatnonzero(differs & ~np.isnan(days))):
        what = _other_clock(f"has times in {_fixed_zone(offsets[rows[0]])}", trained)
        warn(about_column(name, what), kind="changed_time_zone")


def clock_changes(zone: str) -> tuple[np.ndarray, np.ndarray]:
    """The seconds since 1970 from which each offset holds, the first being −∞, and the offsets."""
    grid = np.arange(_FIRST_DAY, _LAST_DAY) * _DAY
    offsets = _offsets(grid, zone)
    last = np.flatnonzero(np.diff(offsets))
    before, after = grid[last], grid[last + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        changed = _offsets(middle, zone) != offsets[last]
        before, after = np.where(changed, before, middle), np.where(changed, middle, after)
    return np.append(-np.inf, after), offsets[np.append(0, last + 1)]


def _other_clock(found: str, trained: str) -> str:
    return (
        f"{found}, but kept the time of {trained} in training. Each moment was placed in its day "
        f"by the clock in {trained}. Convert the column to that zone to confirm that, or relabel "
        "its times with it if they are another place's local times."
    )


def _fixed_zone(offset: float) -> str:
    hours, minutes = divmod(round(abs(offset) / 60), 60)
    return f"UTC{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if offset else UTC


def _clocks_agree(days: np.ndarray, zone: str, other: str) -> bool:
    return np.array_equal(local_days(days, zone), local_days(days, other), equal_nan=True)


def _offsets_at(days: np.ndarray, zone: str) -> np.ndarray:
    return _offsets((np.nan_to_num(days).clip(_FIRST_DAY, _LAST_DAY) * _DAY).round(3) // 1, zone)


def _offsets(seconds: np.ndarray, zone: str) -> np.ndarray:
    """How many seconds the zone's clock is ahead of UTC, at these whole seconds since 1970."""
    if fixed := _FIXED.fullmatch(zone):
        sign, hours, minutes = fixed.groups()
        return np.full(len(seconds), 3600.0 * int(sign + hours) + 60 * int(sign + minutes))
    moments = pl.Series(seconds.astype(np.int64) * 1_000_000).cast(pl.Datetime("us", zone))
    if may_lack_threads():
        clock = np.array([text[:19] for text in moments.cast(pl.String).to_list()], "M8[s]")
        return clock.astype(float) - seconds
    return _microseconds(moments.dt.replace_time_zone(None)).to_numpy() / 1e6 - seconds


def _microseconds(moments: pl.Series) -> pl.Series:
    return moments.cast(pl.Datetime("us"), strict=False).to_physical()
