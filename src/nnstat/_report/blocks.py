"""The pieces that a page is made of. All their text is plain, and is escaped by the template."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Block = Any
"""A paragraph as a str, or one of the classes here."""


@dataclass(frozen=True)
class PageSection:
    anchor: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Lead:
    text: str


@dataclass(frozen=True)
class Aside:
    """Small print: a method or a caveat."""

    text: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Caution:
    title: str
    text: str


@dataclass(frozen=True)
class Tiles:
    """A few large figures, each as (value, meaning)."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class TableBlock:
    """A table. The first cell of a row is its heading."""

    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    strong: Sequence[int] = ()
    """The rows to stress."""
    shades: Sequence[Sequence[float]] = ()
    """From 0 to 1, for each cell."""


@dataclass(frozen=True)
class Picture:
    source: str
    description: str


@dataclass(frozen=True)
class Gallery:
    """Side by side where there is room."""

    items: Sequence[Picture | TableBlock]


def amount(value: Any, digits: int = 3) -> str:
    """So many significant digits, with an exponent only where people would write one."""
    if value is None or math.isnan(value):
        return "–"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}".replace("-", "−", int(value < 0))
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits}g}")))))
    return f"{value:,.{decimals}f}".replace("-", "−")


def percent(share: float, decimals: int = 0) -> str:
    """With more decimals near 0% and 100%."""
    if math.isnan(share):
        return "–"
    gap = min(abs(share), abs(1 - share))
    if 0 < gap < 0.1:
        decimals = max(1, min(4, -math.floor(math.log10(gap)) - 2))
    return f"{100 * share:,.{decimals}f}%".replace("-", "−")


def in_words(names: Sequence[str], most: int = 5) -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    parts = [*names[:most], *([f"{len(names) - most:,} more"] if len(names) > most else [])]
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"
