"""A polars lazy frame or a Dask data frame as a source, and the pieces of any source's part."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from narwhals.dependencies import is_pandas_dataframe

from nnstat._errors import InputError
from nnstat._files.scratch import scratch_file
from nnstat._reading.formats.parquet import CHANGED_CALL, POLARS_ERRORS
from nnstat._reading.options import Options
from nnstat._reading.sources import pieces
from nnstat._reading.sources.categories import as_category
from nnstat._reading.sources.files import open_files
from nnstat._reading.sources.pieces import Piece, Source
from nnstat._table.forks import require_polars_threads
from nnstat._table.frames import Table, as_series


@dataclass(frozen=True)
class LazyRows:
    """Some rows of a plain scan of Parquet, or all rows of any other query."""

    frame: pl.LazyFrame
    step: int
    rows: range | None = None

    def pieces(self) -> Iterator[Piece]:
        with _naming_the_part(self.frame):
            if self.rows is None:
                start = 0
                for table in self._batches():
                    yield Piece(table, start)
                    start += table.height
            else:
                for rows in pieces.stretches(self.rows, self.step):
                    yield Piece(self.frame.slice(rows.start, len(rows)).collect(), rows.start)

    def _batches(self) -> Iterator[pl.DataFrame]:
        try:
            return iter(self.frame.collect_batches(chunk_size=self.step))
        except CHANGED_CALL:
            return self._through_a_file()

    def _through_a_file(self) -> Iterator[pl.DataFrame]:
        """Each slice of the query itself would run it again, and perhaps in another order."""
        with scratch_file() as file:
            self.frame.sink_parquet(file, row_group_size=self.step)
            file.seek(0)
            copy = pl.scan_parquet(file)
            for rows in pieces.stretches(range(copy.select(pl.len()).collect().item()), self.step):
                yield copy.slice(rows.start, len(rows)).collect()


def open_lazy(frame: pl.LazyFrame) -> Source:
    require_polars_threads()
    with _naming_the_part(frame):
        columns, plan = tuple(frame.collect_schema().names()), frame.explain()
        n_rows = frame.select(pl.len()).collect(engine="streaming").item()
    step = pieces.piece_rows(len(columns))
    parts = [LazyRows(frame, step)]
    # Polars reads far ahead of its batches, but a slice of such a scan touches only its own rows.
    if n_rows and plan.startswith("Parquet SCAN") and "SELECTION" not in plan:
        parts = [LazyRows(frame, step, rows) for rows in pieces.part_rows(n_rows, len(columns))]
    return Source(tuple(parts), ("",) * len(parts), columns, n_rows * len(columns))


def collected(frame: pl.LazyFrame) -> pl.DataFrame:
    with _naming_the_part(frame):
        return frame.collect()


def is_dask(value: Any) -> bool:
    """Whether this is a Dask data frame or series."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(value, module.DataFrame | module.Series)


def open_dask(frame: Any, client: Any) -> Source:
    """With a client, each partition is computed once, and stays with the workers."""
    parts = frame.to_delayed()
    parts = parts if client is None else client.compute(parts)
    labels = tuple(f"partition {number}" for number in range(len(parts)))
    columns = tuple(map(str, frame.columns))
    return Source(tuple(parts), labels, columns, float("inf"), None, True, True)


def pieces_of(part: Any, columns: tuple[str, ...], label: str) -> Iterator[Piece]:
    if hasattr(type(part), "pieces"):
        yield from (piece for piece in part.pieces() if piece.table.height)
        return
    frame = part if is_pandas_dataframe(part) else _fetched(part)
    names, step = [str(name) for name in frame.columns], pieces.piece_rows(len(columns))
    pieces.require_columns(names, columns, label.capitalize())
    for start in range(0, len(frame), step):
        rows = frame.iloc[start : start + step]
        yield Piece(pl.DataFrame([_column(rows, names.index(n), n) for n in columns]), start)


def _column(rows: Any, position: int, name: str) -> pl.Series:
    cells, order = as_series(rows.iloc[:, position], name), Table(rows).declared_order(position)
    return cells if order is None else as_category(cells, [dict.fromkeys(filter(None, order))])


def _fetched(partition: Any) -> Any:
    if hasattr(type(partition), "compute"):
        return partition.compute(scheduler="synchronous")
    import distributed

    return distributed.get_client().submit(_itself, partition).result()


def _itself(value: Any) -> Any:
    return value


@contextmanager
def _naming_the_part(frame: pl.LazyFrame) -> Iterator[None]:
    """Polars seldom says which file it failed on, so look through the folder that it scans."""
    try:
        yield
    except POLARS_ERRORS as error:
        try:
            found = re.search(r"Parquet SCAN \[([^,\]]+)(,?)", frame.explain(optimized=False))
        except POLARS_ERRORS:
            found = None
        if found and (path := Path(found[1])).exists():
            while found[2] and (path.is_file() or "=" in path.name):
                path = path.parent
            source = open_files(path, Options())
            for part in source.parts if source else ():
                for _ in part.pieces():
                    pass
        raise InputError(f"Cannot read the lazy frame: {error}", kind="unreadable_frame") from error
