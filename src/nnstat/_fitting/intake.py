"""From what `fit` is given, which may lie on a disk or a cluster, to rows in memory."""

import contextlib
import numbers
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nnstat._cluster.connection import default_cluster
from nnstat._cluster.executors import executor
from nnstat._errors import InputError, row_number, suggestion, warn
from nnstat._files.checkpoint import Checkpoint, keeping
from nnstat._fitting.ensemble import EnsembleSettings
from nnstat._fitting.network_settings import NetworkSettings
from nnstat._fitting.seeds import draw_seed
from nnstat._reading.options import Options
from nnstat._reading.reader import read_and_warn
from nnstat._reading.sources.files import open_files
from nnstat._reading.sources.frames import collected, is_dask, open_dask, open_lazy
from nnstat._reading.sources.pieces import Source, placing
from nnstat._streaming.arguments import FitArguments, as_one_frame, without_named_columns
from nnstat._streaming.buckets import Layout
from nnstat._streaming.budget import checked_limit, doubt_limit, fits, surely_fits
from nnstat._streaming.dataset import Dataset
from nnstat._streaming.stream import Stream
from nnstat._table.frames import Table
from nnstat._table.schema import declared_positions
from nnstat._version import __version__

Settings = NetworkSettings | EnsembleSettings


@contextlib.contextmanager
def intake(settings: Settings, given: FitArguments) -> Iterator[Dataset]:
    """All the rows, or a sample with the stream of the rest. A fit within keeps its checkpoint."""
    terms = __version__, settings.time_limit if isinstance(settings, EnsembleSettings) else None
    checkpoint = None if settings.checkpoint is None else Checkpoint(settings.checkpoint, terms)
    X = given.X
    with keeping(checkpoint), default_cluster() if is_dask(X) else contextlib.nullcontext():
        if not (isinstance(X, Stream | pl.LazyFrame | str | os.PathLike) or is_dask(X)):
            yield Dataset.of(*without_named_columns(given))
        elif (stream := X if isinstance(X, Stream) else _stream_for(settings, given)) is None:
            table = (
                collected(X)
                if isinstance(X, pl.LazyFrame)
                else read_and_warn(X, _options(settings))
            )
            yield Dataset.of(*without_named_columns(given._replace(X=table)))
        else:
            with placing(stream.row_number):
                yield replace(_sample_of(stream), row_number=stream.row_number)


def _stream_for(settings: Settings, given: FitArguments) -> Stream | None:
    """None if the table is to be read whole."""
    limit = checked_limit(settings.memory_limit, "memory_limit")
    if is_dask(given.X):
        given = as_one_frame(given)
        source: Source | None = open_dask(given.X, executor().client)
    elif isinstance(given.X, pl.LazyFrame):
        source = open_lazy(given.X)
    else:
        source = None if surely_fits(given.X, limit) else open_files(given.X, _options(settings))
    if source is None or not (source.is_partitioned or not fits(source.cells, limit)):
        return None
    layout = _layout(settings, source, given)
    doubt_limit(limit)
    stream = Stream.of(source, layout, hashes=settings.checkpoint is not None)
    for doubt in stream.doubts():
        warn(doubt)
    cv = settings.cv if isinstance(settings, EnsembleSettings) else None
    if not (stream.is_whole or cv is None or isinstance(cv, numbers.Integral)):
        raise InputError(
            "A streamed table has no row positions for a splitter. Pass cv as a count, and groups "
            "as a column's name; for time-ordered rows, use nnstat fit --time."
        )
    return stream


def _layout(settings: Settings, source: Source, given: FitArguments) -> Layout:
    columns = source.columns
    targets, weights, groups = (
        _named(value, columns, argument)
        for value, argument in zip(given[1:], ("y", "sample_weight", "groups"), strict=True)
    )
    inputs = tuple(name for name in columns if name not in (*targets, *weights, *groups))
    if not (targets and inputs):
        raise InputError(
            "A streamed table needs y, the name of its target, and other columns.", kind="no_target"
        )
    table = Table(np.empty((0, len(inputs))), inputs)
    at = declared_positions(settings.categorical_features, table, "categorical_features")
    at |= declared_positions(_text_features(settings), table, "text_features")
    categorical = tuple(inputs[j] for j in sorted(at))
    return Layout(
        inputs, targets, weights, groups, (), categorical, seed=draw_seed(settings.random_state)
    )


def _text_features(settings: Settings) -> Any:
    return settings.text_features if isinstance(settings, EnsembleSettings) else None


def _options(settings: Settings) -> Options:
    given = _text_features(settings)
    items = given if np.iterable(given) and not isinstance(given, str) else [given]
    return Options(text=tuple(item for item in items if isinstance(item, str)))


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
            raise InputError(
                f"X has no column {name!r}. {suggestion(name, columns)}",
                kind="unknown_column",
                column=name,
            )
    return tuple(columns[position] for position in positions if position is not None)


def _sample_of(stream: Stream) -> Dataset:
    table, layout, from_dask = stream.table, stream.layout, stream.source.is_pandas
    X, y = table[list(layout.inputs)], stream.y_of(table[list(layout.targets)])
    for name in layout.groups:
        if table[name].null_count():
            row = row_number(table[name].is_null().arg_true()[0] + 1)
            message = "The group is missing in row " + row + ". Give every row a group."
            raise InputError(message, kind="missing_group", column=name)
    if not stream.is_whole:
        data = Dataset.of(X, y, stream.weights, stream.buckets)
        return replace(data, stream=stream, from_dask=from_dask)
    groups = table[layout.groups[0]] if layout.groups else None
    return replace(Dataset.of(X, y, layout.weights_in(table), groups), from_dask=from_dask)
