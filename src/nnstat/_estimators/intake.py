"""From what `fit` is given, which may lie on a disk or a cluster, to rows in memory."""

import contextlib
import numbers
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nnstat._cluster.connection import default_cluster
from nnstat._cluster.executors import executor
from nnstat._errors import InputError, row_number, suggestion, warn
from nnstat._reading import read_table
from nnstat._reading.options import Options
from nnstat._reading.sources.files import open_files
from nnstat._reading.sources.frames import collected, is_dask, open_dask, open_lazy
from nnstat._reading.sources.pieces import Source, placing
from nnstat._streaming.buckets import Layout
from nnstat._streaming.budget import checked_limit, doubt_limit, fits, surely_fits
from nnstat._streaming.stream import Stream
from nnstat._table.frames import Table, as_table


class Arrival(NamedTuple):
    X: Any
    y: Any
    weights: Any
    groups: Any
    stream: Stream | None = None
    """Set if the rows are only a sample of it."""
    is_pandas: bool = False


@contextlib.contextmanager
def arriving(model: Any, given: Arrival) -> Iterator[Arrival]:
    X = given.X
    if not (isinstance(X, Stream | pl.LazyFrame | str | os.PathLike) or is_dask(X)):
        yield without_named_columns(given)
        return
    with default_cluster() if is_dask(X) else contextlib.nullcontext():
        stream = X if isinstance(X, Stream) else _stream_for(model, given)
        if stream is None:
            table = collected(X) if isinstance(X, pl.LazyFrame) else read_table(X)
            yield without_named_columns(given._replace(X=table))
            return
        with placing(stream.row_number):
            yield _sample_of(stream)


def without_named_columns(given: Arrival) -> Arrival:
    for field in ("weights", "groups"):
        if isinstance(name := getattr(given, field), str):
            table, column = as_table(given.X).split_off([name])
            values = column.iloc[:, 0] if table.is_pandas else column.to_series()
            given = given._replace(X=table, **{field: values})
    return given


def _stream_for(model: Any, given: Arrival) -> Stream | None:
    """None if the table is to be read whole."""
    limit = checked_limit(model.memory_limit, "memory_limit")
    if is_dask(given.X):
        given = as_one_frame(given)
        source: Source | None = open_dask(given.X, executor().client)
    elif isinstance(given.X, pl.LazyFrame):
        source = open_lazy(given.X)
    else:
        source = None if surely_fits(given.X, limit) else open_files(given.X, Options())
    if source is None or not (source.is_partitioned or not fits(source.cells, limit)):
        return None
    layout = _layout(model, source, given)
    doubt_limit(limit)
    stream = Stream.of(source, layout, hashes=model.checkpoint is not None)
    for doubt in stream.doubts():
        warn(doubt)
    cv = getattr(model, "cv", None)
    if not (stream.is_whole or cv is None or isinstance(cv, numbers.Integral)):
        raise InputError(
            "A streamed table has no row positions for a splitter. Pass cv as a count, and groups "
            "as a column's name; for time-ordered rows, use nnstat fit --time."
        )
    return stream


def as_one_frame(given: Arrival) -> Arrival:
    """Dask series beside a Dask frame become columns of it."""
    frame, names = given.X, dict[str, Any]()
    for field in ("y", "weights", "groups"):
        if is_dask(frame) and is_dask(values := getattr(given, field)):
            columns = [values] if values.ndim == 1 else [values[name] for name in values.columns]
            added = {str(cells.name or field): cells for cells in columns}
            frame, names[field] = frame.assign(**added), list(added)
    return given._replace(X=frame, **names)


def _layout(model: Any, source: Source, given: Arrival) -> Layout:
    columns = source.columns
    targets, weights, groups = (
        _named(value, columns, argument)
        for value, argument in zip(given[1:4], ("y", "sample_weight", "groups"), strict=True)
    )
    inputs = tuple(name for name in columns if name not in (*targets, *weights, *groups))
    if not (targets and inputs):
        raise InputError("A streamed table needs y, the name of its target, and other columns.")
    declared = model.categorical_features
    items = [declared] if isinstance(declared, str | numbers.Integral) else declared
    items = [] if items is None else list(items)
    if items and all(str(item) in ("True", "False") for item in items):
        items = [at for at, chosen in enumerate(items) if chosen]
    at = Table(None, inputs).positions([item for item in items if isinstance(item, str)])
    at += [int(item) for item in items if isinstance(item, int | np.integer) and item < len(inputs)]
    categorical = tuple(inputs[j] for j in at if j is not None and j >= -len(inputs))
    return Layout(inputs, targets, weights, groups, (), categorical, seed=model._seed())


def _named(value: Any, columns: tuple[str, ...], argument: str) -> tuple[str, ...]:
    names = [] if value is None else [value] if isinstance(value, str) else value
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise InputError(
            f"This table is streamed, so {argument} must name a column of it, not be a "
            f"{type(value).__name__}. Add those values to the table, and pass their name."
        )
    positions = Table(None, columns).positions(names)
    for name, position in zip(names, positions, strict=True):
        if position is None:
            raise InputError(f"X has no column {name!r}. {suggestion(name, columns)}")
    return tuple(columns[position] for position in positions if position is not None)


def _sample_of(stream: Stream) -> Arrival:
    table, layout, is_pandas = stream.table, stream.layout, stream.source.is_pandas
    X, y = table[list(layout.inputs)], stream.y_of(table[list(layout.targets)])
    for name in layout.groups:
        if table[name].null_count():
            row = row_number(table[name].is_null().arg_true()[0] + 1)
            raise InputError("The group is missing in row " + row + ". Give every row a group.")
    if not stream.is_whole:
        return Arrival(X, y, stream.weights, stream.buckets, stream, is_pandas)
    groups = table[layout.groups[0]] if layout.groups else None
    return Arrival(X, y, layout.weights_in(table), groups, None, is_pandas)
