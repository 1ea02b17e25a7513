"""How a table was written, kept so that later files are read the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nnstat._reading.options import Kind
from nnstat._schedule import cached_property
from nnstat._table.names import folded

ANY_WITH_OFFSET = "%z"
"""All that is kept of the pattern, for times in one of the usual spellings."""


@dataclass(frozen=True)
class Style:
    """What one column holds and how its cells were spelt. None means that it did not show."""

    kind: Kind
    decimal: str | None = None
    thousands: str | None = None
    unit: str | None = None
    day_first: bool | None = None
    date_format: str | None = None
    code_width: int | None = None
    no: str | None = None
    yes: str | None = None
    keeps_markers: bool = False
    may_count_days: bool = False
    """Numbers that may be a spreadsheet's dates."""

    @property
    def has_offsets(self) -> bool:
        return "z" in (self.date_format or "")

    def describe(self) -> str:
        parts = [
            self.decimal == "," and "decimal comma",
            self.thousands and f"{self.thousands!r} between thousands",
            self.unit and f"without the sign {self.unit!r}",
            self.day_first is not None and ("day first" if self.day_first else "month first"),
            self.date_format != ANY_WITH_OFFSET and self.date_format,
            self.has_offsets and "converted to UTC by their offsets",
            self.code_width and f"codes of {self.code_width} digits",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))


@dataclass(frozen=True)
class Precedent:
    """The training table: it settles what a later file leaves open.

    `orders` lists the columns that a file without a header may have, one list for each width.
    """

    styles: Mapping[str, Style] = field(default_factory=dict)
    orders: tuple[tuple[str, ...], ...] = ()
    separator: str | None = None
    had_header: bool = True
    missing: tuple[str, ...] = ()

    @cached_property
    def names(self) -> set[str]:
        return {folded(name) for order in self.orders[:1] for name in order}
