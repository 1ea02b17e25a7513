"""What each column of a table is, and how its values become numbers or codes."""

import bisect
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError, about_column, how_many, listing, row_number, warn
from nnstat._files.records import require, storable
from nnstat._table.date_text import TextDates, read_dates, read_iso_in_fork
from nnstat._table.forks import require_polars_threads
from nnstat._table.frames import as_labels, places_among
from nnstat._table.spellings import bare
from nnstat._table.text import TextBasis
from nnstat._table.zones import compare_offsets, days_as_in_training, is_zone, local_days

UNSEEN = -1
"""The code of a level, or a missing value, that training never had."""

MOST_INDICATORS = 256
"""Beyond this many levels the rarest share one feature, which bounds the matrix's width."""
DAYS_IN = {"year": 365.2425, "week": 7.0, "day": 1.0}
COUNTS_ROWS = "only counts the rows"
_TRUTH = {"true": 1, "t": 1, "yes": 1, "y": 1, "false": 0, "f": 0, "no": 0, "n": 0}
_PADDED = re.compile(r"([-\d :]+?)( 00:00:00)?(\.0+)?")
"""A whole number with zeros for decimals, or a day with a time of midnight."""
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|key)|id[\W_].*|index|row[\W_]?(names?|number|no)?|unnamed: ?\d+|)"
    r"|.*[a-z](Id|ID)"
)


@storable("column")
@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """number, boolean, date, category or text; or identifier or empty, which are never used."""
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
    basis: TextBasis | None = None
    """Of free text that was asked for."""
    is_exposure: bool = False
    """Whether it multiplies the mean. It is then needed, but its feature is 0."""
    direction: int = 0
    """1 if predictions never fall as it rises, and −1 if they never rise."""

    def __post_init__(self) -> None:
        require(len(set(self.levels)) == len(self.levels) == len(self.shares), "column")
        require(isinstance(self.name, str) and set(self.cycles) <= set(DAYS_IN), "column")
        require(self.most_indicators > 1 and (not self.zone or is_zone(self.zone)), "column")
        require(self.direction in (-1, 0, 1), "column")
        require(not self.is_exposure or (self.used and self.kind == "number"), "exposure")

    @property
    def is_input(self) -> bool:
        return self.used and not self.is_exposure

    @property
    def shown_kind(self) -> str:
        return "exposure" if self.is_exposure else self.kind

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
        if self.basis:
            return [self.name, *(f"{self.name}_{at}" for at in range(1, self.basis.size))]
        if self.kind not in ("number", "boolean", "date", "empty"):
            return []
        waves = [f"{self.name}_{wave}_{cycle}" for cycle in self.cycles for wave in ("sin", "cos")]
        return [self.name, *waves]

    def numbers(
        self, series: pl.Series, offsets: np.ndarray | None = None, quiet: bool = False
    ) -> list[np.ndarray]:
        """One array for each of `number_names`, with NaN for missing values. See `Table.times`."""
        if self.basis:
            return list(self.basis.numbers(series))
        if self.kind != "date":
            return [self._as_numbers(series).to_numpy()]
        moments, text = self._as_dates(series.alias(self.name), quiet)
        days = days_as_in_training(moments, self.zone, quiet)
        if self.clock and not quiet and (ahead := text.offsets if text else offsets) is not None:
            compare_offsets(self.name, days, ahead, self.clock)
        return self.expanded(days)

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

    def _as_dates(self, series: pl.Series, quiet: bool) -> tuple[pl.Series, TextDates | None]:
        if series.dtype.is_temporal():
            return series, None
        if (moments := read_iso_in_fork(text := as_labels(series))) is not None:
            return moments, None
        require_polars_threads()
        found = read_dates(text, self.day_first)
        if not self.is_text:
            found.require_all()
        if not quiet:
            found.tell()
        return found.moments, found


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


def why_identifier(series: pl.Series) -> str:
    if not series.dtype.is_integer() or len(series) < 10 or series.null_count():
        return ""
    if _IDENTIFIER_NAME.fullmatch(series.name.strip()) and series.n_unique() == len(series):
        return "looks like an identifier, with another whole number in every row"
    if len(series) >= 50 and series[0] in (0, 1) and (series.cast(pl.Int128).diff() == 1).all():
        return COUNTS_ROWS
    return ""


def _plain(label: str) -> str:
    form = found[1] if (found := _PADDED.fullmatch(label)) else bare(label)
    return (form.lstrip("0") or "0") if form.isdigit() else form
