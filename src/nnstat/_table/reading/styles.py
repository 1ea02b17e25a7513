"""How a table was written, kept so that later files are read the same way."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

from nnstat._table.reading.options import Kind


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

    def describe(self) -> str:
        parts = [
            self.decimal == "," and "decimal comma",
            self.thousands and f"{self.thousands!r} between thousands",
            self.unit and f"without the sign {self.unit!r}",
            self.day_first is not None and ("day first" if self.day_first else "month first"),
            self.date_format,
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


def folded(name: str) -> str:
    """A name without its letter case, spaces and underscores."""
    return "".join(unicodedata.normalize("NFC", name).replace("_", " ").split()).casefold()


def matching(name: str, names: list[str]) -> str | None:
    """The one of `names` that `name` means, ignoring case and spaces where that is unambiguous."""
    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else None
