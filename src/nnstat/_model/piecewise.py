"""Predicting and scoring for a lazy frame or a Dask frame, which need not fit in memory."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from nnstat._cluster.executors import executor
from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._reading.sources.frames import is_dask, open_lazy, pieces_of
from nnstat._reading.sources.notes import Notes
from nnstat._reading.sources.pieces import after
from nnstat._streaming.arguments import FitArguments, without_named_columns
from nnstat._sums import SquaredErrors
from nnstat._table.frames import as_table
from nnstat._table.targets import as_numeric_target, as_weights


def comes_in_pieces(X: Any) -> bool:
    return not isinstance(X, np.ndarray) and (isinstance(X, pl.LazyFrame) or is_dask(X))


def piecewise(method: Callable[..., np.ndarray], model: Model, X: Any, *arguments: Any) -> Any:
    """Call a method of `Model` that answers row by row. A Dask frame gets a lazy Dask array."""
    if not comes_in_pieces(X):
        return method(model, X, *arguments)
    answer = functools.partial(_answer, method, model, arguments)
    if isinstance(X, pl.LazyFrame):
        return np.concatenate(list(_over_pieces(X, answer)))
    import dask
    import dask.array

    none = answer(model.encoding.typical_rows())[:0]
    shape, task = (np.nan, *none.shape[1:]), dask.delayed(_unless_empty)
    shared = dask.delayed(answer, traverse=False)
    parts = (task(part, shared, none) for part in X.to_delayed())
    return dask.array.concatenate([dask.array.from_delayed(p, shape, none.dtype) for p in parts])


def piecewise_score(model: Model, given: FitArguments) -> float:
    """Accuracy or R², added up over the pieces of X. The other arguments name its columns."""
    sums_of = functools.partial(_sums, model, given._replace(X=None))
    if is_dask(given.X):
        import dask

        shared, task = dask.delayed(sums_of, traverse=False), dask.delayed(_unless_empty)
        tasks = [task(part, shared, None) for part in given.X.to_delayed()]
        found = dask.compute(*tasks, scheduler=executor().client)
    else:
        found = tuple(_over_pieces(given.X, sums_of))
    if not (found := [sums for sums in found if sums is not None]):
        raise InputError(
            "All weights are zero, so no row counts. Give some a non-zero weight.",
            kind="zero_weights",
        )
    if model.targets.classifies:
        mass, wrong = np.array(found).T.copy()
        return float(1 - wrong.sum() / mass.sum())
    return functools.reduce(operator.add, found).score()


def _answer(method: Callable[..., Any], model: Model, arguments: Any, rows: Any) -> np.ndarray:
    return method(model, rows, *arguments)


def _unless_empty(partition: Any, do: Callable[[Any], Any], otherwise: Any) -> Any:
    return do(partition) if len(partition) else otherwise


def _over_pieces(frame: pl.LazyFrame, do: Callable[[Any], Any]) -> Iterator[Any]:
    source, notes = open_lazy(frame), Notes()
    if not source.cells:
        as_table(frame)  # refuses it
    for part in source.parts:
        for table, start, _ in pieces_of(part, source.columns, ""):
            with notes.hearing(after(start)):
                result = do(table)
            yield result
    notes.voice()


def _sums(
    model: Model, given: FitArguments, rows: Any
) -> SquaredErrors | tuple[float, float] | None:
    """For a classifier, the weight of all rows and of those that it gets wrong."""
    name = given.weights[0] if isinstance(given.weights, list) else given.weights
    rows, y, weights, _ = without_named_columns(given._replace(X=rows, weights=name))
    table, y = as_table(rows).split_off([y] if isinstance(y, str) else y)
    if weights is not None and not np.any(np.asarray(weights)):
        return None
    y, weights = model.targets.in_order(y), as_weights(weights, table.n_rows)
    answers = model.predict(table).reshape(table.n_rows, -1)
    if model.targets.classifies:
        wrong = (answers != np.asarray(y).reshape(answers.shape)).any(axis=1)
        return weights.sum(), weights @ wrong
    return SquaredErrors.of(as_numeric_target(y, table.n_rows), answers, weights)
