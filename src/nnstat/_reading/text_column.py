"""One column of text on its way to a type."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from nnstat._errors import InputError, Notice, about_column, counted, row_number, slot
from nnstat._reading.conventions import Conventions
from nnstat._reading.findings import Job, excerpt
from nnstat._reading.missing_markers import is_marker
from nnstat._reading.options import Kind, setting
from nnstat._reading.styles import Style
from nnstat._schedule import cached_property

Typed = tuple[pl.Series, Style]

_NOUNS = {"number": "numbers", "date": "dates", "boolean": "booleans"}
_PROBE = 100
NUMBER_LIKE = re.compile(r"(?i)\d|^-?inf")


@dataclass
class TextColumn:
    """Trimmed cells, with all that is known about them.

    `demanded` is the type that the user or the file declared; `before` is the style in training.
    """

    cells: pl.Series
    job: Job
    conventions: Conventions
    demanded: Kind | None = None
    before: Style | None = None
    sample: Sequence[str | None] = ()

    @property
    def name(self) -> str:
        return self.cells.name

    @property
    def expected(self) -> Kind | None:
        return self.demanded or (self.before.kind if self.before else None)

    @cached_property
    def probe(self) -> pl.Series:
        """A few values from all over the column, to rule a type out quickly."""
        markers = {cell for cell in set(self.sample) if not cell or is_marker(cell)}
        values = [cell for cell in self.sample if cell not in markers]
        if len(values) > _PROBE / 2:
            return pl.Series(values, dtype=pl.String)
        filled = self.cells.drop_nulls() if self.cells.null_count() else self.cells
        spread = filled[list(range(0, len(filled), 1 + len(filled) // _PROBE))].to_list()
        values = [cell for cell in spread if not is_marker(cell)]
        if not values:
            values = [cell for cell in filled.unique(maintain_order=True) if not is_marker(cell)]
        return pl.Series(values[:_PROBE], dtype=pl.String)

    @cached_property
    def has_digits(self) -> bool:
        """Whether enough cells have digits for the column to be numbers or dates."""
        counts = Counter(self.probe.to_list())
        alike = sum(n for cell, n in counts.items() if NUMBER_LIKE.search(cell))
        return alike >= len(self.probe) / 3

    def example(self, where: pl.Series) -> Notice:
        """The first of some cells, as in "row 3 ('n.d.')"."""
        row = int(where.arg_true()[0])
        return "row " + row_number(row + 1) + f" ({excerpt(self.cells[row])})"

    def declaration(self, kind: Kind) -> str:
        """The override that gives this column a type."""
        return setting("dtypes", {self.name: kind})

    def guess(self, text: str, keyword: str | None = None) -> None:
        self.job.guess(text, keyword, self.name)

    def doubt(self, what: Notice, *, kind: str, grave: bool = True) -> None:
        self.job.doubt(about_column(self.name, what), kind=kind, grave=grave)

    def accepts(self, values: pl.Series, kind: Kind) -> bool:
        """Whether `values` is the column, though it may be missing where the cells had text."""
        lost = values.is_null() & self.cells.is_not_null()
        unread = self.cells.filter(lost).unique(maintain_order=True).to_list()
        words = [cell for cell in unread if not is_marker(cell)]
        if words and not self._tolerates(values, kind, words):
            return False
        if markers := [cell for cell in unread if is_marker(cell)]:
            self.note_missing(markers)
        return True

    def note_missing(self, markers: list[str]) -> None:
        shown = ", ".join(excerpt(marker) for marker in sorted(markers)[:4])
        self.guess(f"{shown} read as missing", "dtypes")

    def _tolerates(self, values: pl.Series, kind: Kind, words: list[str]) -> bool:
        where = self.cells.is_in(words).fill_null(False)
        n_words, n_values = int(where.sum()), values.count()
        rows = self.example(where) + slot(_and_more, count=n_words)
        found = f"has text among its {_NOUNS[kind]} in " + rows
        as_missing = setting("missing", [word[:50] for word in words[:3]])
        as_text = self.declaration("text")
        if n_words > n_values:
            if not self.expected:
                return False
            why = "was declared to hold" if self.demanded else "held, in training,"
            what = f"{why} {_NOUNS[kind]}, but has text in " + rows
            advice = f". Correct it, or pass {as_missing} to read it as a missing value."
            raise InputError(about_column(self.name, what + advice), kind="wrong_type")
        few_levels = values.n_unique() <= 12 and not values.dtype.is_float()
        are_levels = few_levels and n_words >= max(3 * len(words), 0.02 * n_values)
        are_strays = n_words <= max(1, n_values / 5) or (len(words) <= 3 and not few_levels)
        if self.expected or (are_strays and not are_levels and n_values > 1):
            self.doubt(
                found + f", read as missing. Pass {as_missing} to confirm that, "
                f"or {as_text} to keep the column as text.",
                kind="stray_text",
            )
            return True
        self.doubt(
            found + f", so all of it was read as text. Pass {as_text} to confirm that, "
            f"or {as_missing} to read missing values there.",
            kind="stray_text",
            grave=not are_levels,
        )
        return False


def _and_more(notice: Notice) -> str:
    return f" and {counted(more, 'more row')}" if (more := (notice.count or 1) - 1) else ""
