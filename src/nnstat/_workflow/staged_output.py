"""Holding the pieces of an output table on disk until all are made, so that a fault leaves none."""

import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import polars as pl

from nnstat._files.scratch import scratch_file, writing_scratch


class StagedTable(ExitStack):
    """Columns get the types that they would have had in one piece."""

    def __init__(self) -> None:
        super().__init__()
        self.n_rows = 0
        self._first = self._empty = pl.DataFrame()
        self._file: Any = None
        self._sizes: list[int] = []
        self._written_as: dict[str, set[Any]] = {}

    def take(self, pieces: Iterable[tuple[pl.DataFrame, int]]) -> None:
        """Each comes with the count of its first columns that were copied from the input."""
        for piece, n_kept in pieces:
            for cells in piece.get_columns()[:n_kept]:
                if cells.count():
                    self._written_as.setdefault(cells.name, set()).add(_as_written(cells).dtype)
            if not self.n_rows:
                self._first, self._empty = piece, piece.clear()
            else:
                self._empty = pl.concat([self._empty, piece.clear()], how="vertical_relaxed")
                self._file = self._file or self.enter_context(scratch_file())
                with writing_scratch():
                    self._sizes.append(self._file.write(piece.write_ipc(None).getbuffer()))
                    self._file.flush()
            self.n_rows += piece.height

    def pieces(self) -> Iterator[pl.DataFrame]:
        yield self._typed(self._first)
        if self._file:
            self._file.seek(0)
        for size in self._sizes:
            yield self._typed(pl.read_ipc(io.BytesIO(self._file.read(size))))

    def _typed(self, piece: pl.DataFrame) -> pl.DataFrame:
        piece = piece.cast(self._empty.schema)  # type: ignore[arg-type]
        agreed = {name: min(kinds) for name, kinds in self._written_as.items() if len(kinds) == 1}
        texts = [cells for cells in piece if cells.name in agreed and cells.dtype == pl.String]
        return piece.with_columns(_as_written(cells).cast(agreed[cells.name]) for cells in texts)


def _as_written(cells: pl.Series) -> pl.Series:
    """A kept column of text gets a type only if that changes none of its cells."""
    if cells.dtype == pl.String and cells.count():
        typed = [cells.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64)]
        for values in (*typed, cells.str.to_date("%Y-%m-%d", strict=False)):
            if values.cast(pl.String).equals(cells):
                return values
    return cells
