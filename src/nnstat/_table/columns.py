"""What each column of a table is, and how its values become numbers or codes."""

import bisect
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError, about_column, how_many, listing, row_number, warn
from nnstat._files.records import require, storable
from nnstat._table.date_text import find_dates, read_dates, read_iso_in_fork
from nnstat._table.forks import require_polars_threads
from nnstat._table.frames import as_labels, places_among
from nnstat._table.spellings import bare, find_variants
from nnstat._table.zones import days_as_in_training, days_of, is_zone, local_days, zone_of

UNSEEN = -1
"""The code of a level, or a missing value, that training never had."""

MAX_LEVELS = 1_000_000
MOST_INDICATORS = 256
"""Beyond this many levels the rarest share one feature, which bounds the matrix's width."""
DAYS_IN = {"year": 365.2425, "week": 7.0, "day": 1.0}
COUNTS_ROWS = "only counts the rows"
_TRUTH = {"true": 1, "t": 1, "yes": 1, "y": 1, "false": 0, "f": 0, "no": 0, "n": 0}
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|key)|id[\W_].*|index|row[\W_]?(names?|number|no)?|unnamed: ?\d+|)"
    r"|.*[a-z](Id|ID)"
)
_KEEP = "Name it in categorical_features (--categorical) to keep it."


@storable("column")
@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """number, boolean, date or category; or identifier, text or empty, which are never used."""
    used: bool = True
    reason: str = ""
    levels: tuple[str | None, ...] = ()
    """In sorted order, with None last if values are missing."""
    shares: tuple[float, ...] = ()
    """Each level's share of the training weight."""
    cycles: tuple[str, ...] = ()
    """The calendar periods that a date is placed in, besides its place in time."""
    variants: tuple[str, ...] = ()
    """Rare spellings of levels, which training met and read as those levels."""
    order: tuple[str, ...] = ()
    """The levels of an ordered category, as its dtype declares them."""
    most_indicators: int = MOST_INDICATORS
    zone: str | None = None
    """A date's in training: "" if it had none, and None if that was not recorded."""
    is_text: bool = False
    """Whether a date was text in training."""
    day_first: bool | None = None
    """None if that text left no such choice."""

    def __post_init__(self) -> None:
        require(len(set(self.levels)) == len(self.levels) == len(self.shares), "column")
        require(isinstance(self.name, str) and set(self.cycles) <= set(DAYS_IN), "column")
        require(self.most_indicators > 1 and (not self.zone or is_zone(self.zone)), "column")

    @property
    def ranks(self) -> np.ndarray:
        """Each level's place in tables and plots."""
        declared = {level: rank for rank, level in enumerate(self.order)}
        levels = enumerate(self.levels, len(declared))
        return np.array([declared.get(level or "", rank) for rank, level in levels], int)

    @property
    def clock(self) -> str | None:
        """The zone of the cycles. For whole days, any clock would only turn them by one angle."""
        return self.zone if "day" in self.cycles else None

    @property
    def number_names(self) -> list[str]:
        """Constant and empty columns keep their place, so that weights line up with X."""
        if self.kind not in ("number", "boolean", "date", "empty"):
            return []
        waves = [f"{self.name}_{wave}_{cycle}" for cycle in self.cycles for wave in ("sin", "cos")]
        return [self.name, *waves]

    def numbers(self, series: pl.Series, quiet: bool = False) -> list[np.ndarray]:
        """One array for each of `number_names`, with NaN for missing values."""
        if self.kind != "date":
            return [self._as_numbers(series).to_numpy()]
        moments = self._as_dates(series.alias(self.name), quiet)
        return self.expanded(days_as_in_training(moments, self.zone, quiet))

    def expanded(self, values: Any) -> list[Any]:
        """The values, and for a date's days also their places in its cycles."""
        clock = local_days(values, self.clock)
        angles = [2 * np.pi * (clock / DAYS_IN[cycle] % 1) for cycle in self.cycles]
        return [values, *(wave(angle) for angle in angles for wave in (np.sin, np.cos))]

    def codes(self, series: pl.Series, quiet: bool = False) -> np.ndarray:
        """The position of each value among the levels, or UNSEEN."""
        if series.dtype == pl.String and (self.levels[-1] is None or not series.has_nulls()):
            # The usual case, in one step: every value is a level, spelt as it was in training.
            named = [level for level in self.levels if level is not None]
            codes = places_among(named, series)
            if np.count_nonzero(codes == len(named)) == series.null_count():
                return codes
        labels = as_labels(series)
        distinct = labels.unique(maintain_order=True).to_list()
        found = [label for label in distinct if label is not None]
        known = {level: code for code, level in enumerate(self.levels)}
        if new := [label for label in found if label not in known]:
            known |= self._respelt(new)
        lookup = np.array([known.get(label, UNSEEN) for label in (*found, None)], np.int32)
        codes = lookup[places_among(found, labels)]
        if not quiet and (unseen := codes == UNSEEN).any():
            levels = [label or "(missing)" for label in distinct if label not in known]
            what = (
                "has "
                + how_many(unseen.sum(), "row")
                + f" with a level unseen in training ({listing(levels, 5)}). They are predicted as "
                "an average level."
            )
            warn(about_column(self.name, what), kind="unseen_level")
        return codes

    def _respelt(self, labels: list[str]) -> dict[str | None, int]:
        """Codes for labels that differ from just one level in case, or in how a number is spelt."""
        forms = [None if level is None else _plain(level) for level in self.levels]
        rivals = Counter(forms)
        codes = {form: code for code, form in enumerate(forms) if rivals[form] == 1}
        return {label: codes[_plain(label)] for label in labels if _plain(label) in codes}

    def _as_numbers(self, series: pl.Series) -> pl.Series:
        if series.dtype.is_temporal():
            cause = "holds dates, but it held numbers in training."
            raise InputError(about_column(self.name, cause), kind="wrong_type")
        if series.dtype != pl.String:
            return series.cast(pl.Float64)
        text = as_labels(series)
        parsed = text.cast(pl.Float64, strict=False)
        if self.kind == "boolean":
            require_polars_threads()
            words = text.str.to_lowercase()
            parsed = parsed.fill_null(words.replace_strict(_TRUTH, default=None).cast(pl.Float64))
        if parsed.null_count() > text.null_count():
            failed = np.flatnonzero(parsed.is_null() & text.is_not_null()).tolist()
            what = (
                f"has {text[failed[0]]!r} in row "
                + row_number(failed[0] + 1, "d")
                + f", but in training it held {self.kind}s. Correct it, or make it a missing value."
            )
            raise InputError(about_column(self.name, what), kind="wrong_type", count=len(failed))
        return parsed

    def _as_dates(self, series: pl.Series, quiet: bool) -> pl.Series:
        if series.dtype.is_temporal():
            return series
        if (moments := read_iso_in_fork(text := as_labels(series))) is not None:
            return moments
        require_polars_threads()
        found = read_dates(text, self.day_first)
        if not self.is_text:
            found.require_all()
        if not quiet:
            found.tell()
        return found.moments


@storable("numbered_columns")
@dataclass(frozen=True)
class Numbered(Sequence[Column]):
    """The columns of a numeric matrix, made when asked for, since there may be a million."""

    size: int
    constant: tuple[int, ...] = ()

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, position: Any) -> Any:
        position = range(self.size)[position]
        at = bisect.bisect_left(self.constant, position)
        unused = self.constant[at : at + 1] == (position,)
        return Column(f"x{position}", "number", not unused, "constant" if unused else "")


class NumberedNames(Sequence[str]):
    def __init__(self, columns: Numbered) -> None:
        self._columns = columns

    def __len__(self) -> int:
        return len(self._columns)

    def __getitem__(self, position: Any) -> Any:
        return self._columns[position].name


def describe(
    series: pl.Series, weights: np.ndarray, *, declared: bool, order: list[str] | None
) -> Column:
    """Decide what a column is. `declared` makes it a category, and `order` is its dtype's."""
    name = series.name
    if not series.count():
        return Column(name, "empty", False, "no values")
    if declared or series.dtype == pl.String:
        column = _describe_labels(as_labels(series), weights, declared)
        levels = set(column.levels) - {None}
        return replace(column, order=tuple(o for o in dict.fromkeys(order or ()) if o in levels))
    if series.dtype.is_temporal():
        return _describe_moments(series)
    return Column(name, "boolean" if series.dtype == pl.Boolean else "number")


def as_text_dates(
    series: pl.Series, present: np.ndarray, order_elsewhere: Callable[[], bool | None]
) -> Column | None:
    """The column, if it is text and the rows that are `present` hold dates."""
    if series.dtype != pl.String:
        return None
    text = series if present.all() else series.clone().set(pl.Series(~present), None)
    if (found := find_dates(text, order_elsewhere)) is None:
        return None
    found.tell()
    return replace(_describe_moments(found.moments), is_text=True, day_first=found.day_first)


def left_out_identifier(name: str, reason: str) -> Column:
    advice = "To use it, make it a float (--dtypes COL=number)."
    warn(about_column(name, f"is left out: it {reason}. {advice}"), kind="identifier")
    return Column(name, "identifier", False, reason)


def can_be_used(series: pl.Series, declared: bool) -> bool:
    """Whether a column varies, and is neither an identifier nor free text. It warns of nothing."""
    if series.dtype != pl.String or declared:
        return series.n_unique() > 1 and (declared or not why_identifier(series))
    labels = as_labels(series)
    present = labels.drop_nulls()
    has_levels = not _is_crowded(present.n_unique(), len(present))
    return labels.n_unique() > 1 and (has_levels or find_dates(labels, lambda: None) is not None)


def _describe_moments(moments: pl.Series) -> Column:
    cycles = _cycles(days_of(moments.drop_nulls()))
    return Column(moments.name, "date", cycles=cycles, zone=zone_of(moments))


def _is_crowded(n_distinct: int, n_rows: int) -> bool:
    return n_distinct > max(20, n_rows / 2) or n_distinct == n_rows >= 10


def _describe_labels(labels: pl.Series, weights: np.ndarray, declared: bool) -> Column:
    name, present = labels.name, labels.drop_nulls()
    distinct = present.unique().sort()
    if distinct.is_empty():
        return Column(name, "empty", False, "no values")
    hint = "" if declared else _hint_if_numbers(distinct)
    if _is_crowded(len(distinct), len(present)) and not declared:
        wordy = distinct.str.contains(" ", literal=True).sum() > len(distinct) / 2
        kind, guess = ("text", "free text") if wordy else ("identifier", "an identifier")
        reason = f"looks like {guess}, with {len(distinct):,} values in {len(present):,} rows"
        what = f"is left out: it {reason}. {hint or _KEEP}"
        warn(about_column(name, what), kind="free_text" if wordy else kind)
        return Column(name, kind, False, reason)
    if hint:
        what = f"is text, so it is used as categories. {hint}"
        warn(about_column(name, what), kind="numbers_as_text")
    if len(distinct) > MAX_LEVELS:
        what = (
            f"has {len(distinct):,} levels, and the limit is {MAX_LEVELS:,}. Group the rare ones, "
            "or leave the column out (--drop)."
        )
        raise InputError(about_column(name, what), kind="too_many_levels")
    column = _category(labels, weights, (*distinct, *([None] if labels.null_count() else [])))
    shares = zip(distinct, column.shares, strict=False)
    if declared or not (variants := find_variants(name, dict(shares))):
        return column
    kept = tuple(level for level in column.levels if level not in variants)
    return replace(_category(labels, weights, kept), variants=tuple(variants))


def _category(labels: pl.Series, weights: np.ndarray, levels: tuple[str | None, ...]) -> Column:
    if len(levels) == 1:
        return Column(labels.name, "category", False, "constant")
    column = Column(labels.name, "category", levels=levels, shares=(0.0,) * len(levels))
    shares = np.bincount(column.codes(labels), weights, len(levels)) / weights.sum()
    return replace(column, shares=tuple(shares.tolist()))


def _hint_if_numbers(distinct: pl.Series) -> str:
    """Advice for text that is mostly numbers. Codes with leading zeros do not count."""
    is_number = distinct.cast(pl.Float64, strict=False).is_not_null()
    if len(distinct) <= 20 or is_number.sum() < 0.8 * len(distinct):
        return ""
    if distinct.str.contains(r"^0\d").any():
        return ""
    words = distinct.filter(~is_number)
    but = f" but for {listing(words, 3)}" if len(words) else ""
    return f"It holds numbers{but}: convert it to use them as numbers. {_KEEP}"


def why_identifier(series: pl.Series) -> str:
    if not series.dtype.is_integer() or len(series) < 10 or series.null_count():
        return ""
    if _IDENTIFIER_NAME.fullmatch(series.name.strip()) and series.n_unique() == len(series):
        return "looks like an identifier, with another whole number in every row"
    if len(series) >= 50 and series[0] in (0, 1) and (series.cast(pl.Int128).diff() == 1).all():
        return COUNTS_ROWS
    return ""


def _cycles(days: np.ndarray) -> tuple[str, ...]:
    """The periods that the dates run through, at a finer step than the period itself."""
    distinct = np.unique(days)
    if len(distinct) < 2:
        return ()
    span, step = distinct[-1] - distinct[0], np.diff(distinct).min()
    return tuple(name for name, length in DAYS_IN.items() if step <= length / 2 < span / 1.9)


def _plain(label: str) -> str:
    form = bare(label)
    return (form.lstrip("0") or "0") if label.isdigit() else form
