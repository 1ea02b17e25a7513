"""Warnings about many pieces of a table, each said once, with its count over all of them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from nnstat._errors import Placer, collecting, warn
from nnstat._reading.findings import Doubt
from nnstat._reading.sources.pieces import placing


class Notes:
    """The first note of each kind and column stands, and later ones add to its counts."""

    def __init__(self) -> None:
        self._merged: dict[object, Doubt] = {}

    def add(self, doubts: Iterable[Doubt]) -> None:
        """Those of one piece, in which a repeated one counts once."""
        for doubt in dict.fromkeys(doubts):
            column = None if doubt.by_column else doubt.column
            key = (doubt.kind, column, doubt.labels) if doubt.kind else doubt
            self._merged[key] = _merged(self._merged[key], doubt) if key in self._merged else doubt

    @contextmanager
    def hearing(self, row: Placer) -> Iterator[None]:
        """Keep the warnings about one piece, whose rows are placed by `row`, and pass errors on."""
        with collecting() as caught, placing(row):
            yield
        self.add(Doubt.of(each).placed(row=row) for each in caught)

    def doubts(self) -> list[Doubt]:
        return list(self._merged.values())

    def voice(self, n_rows: int = 0) -> None:
        """`n_rows` are those of all the pieces."""
        for doubt in self.doubts():
            warn(doubt, total=doubt.total and n_rows)


def _merged(first: Doubt, later: Doubt) -> Doubt:
    if first.by_column and later.by_column:
        columns = {at: (at, name, count) for at, name, count in first.by_column}
        for at, name, count in later.by_column:
            columns[at] = at, name, count + (columns[at][2] if at in columns else 0)
        column = first.column if len(columns) == 1 else None
        first = replace(first, column=column, by_column=tuple(sorted(columns.values())))
    return replace(first, count=first.count and first.count + (later.count or 0))
