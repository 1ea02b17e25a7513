"""The pieces that a page is made of. All their text is plain, and is escaped by the template."""

from collections.abc import Sequence
from typing import Any, NamedTuple

Block = Any
"""A paragraph as a str, or one of the classes here."""


class PageSection(NamedTuple):
    anchor: str
    title: str
    blocks: Sequence[Block]


class Lead(NamedTuple):
    text: str


class Aside(NamedTuple):
    """Small print: a method or a caveat."""

    text: str


class Heading(NamedTuple):
    text: str


class Code(NamedTuple):
    text: str


class Caution(NamedTuple):
    title: str
    text: str


class Tiles(NamedTuple):
    """A few large figures, each as (value, meaning)."""

    items: Sequence[tuple[str, str]]


class TableBlock(NamedTuple):
    """A table. The first cell of a row is its heading."""

    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    strong: Sequence[int] = ()
    """The rows to stress."""
    shades: Sequence[Sequence[float]] = ()
    """From 0 to 1, for each cell."""


class Picture(NamedTuple):
    source: str
    description: str


class Gallery(NamedTuple):
    """Side by side where there is room."""

    items: Sequence[Picture | TableBlock]
