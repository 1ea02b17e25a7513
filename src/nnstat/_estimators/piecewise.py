"""Predicting and scoring for a lazy frame or a Dask frame, which need not fit in memory."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
import polars as pl
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from nnstat._cluster.executors import executor
from nnstat._estimators.base import Method
from nnstat._estimators.intake import Arrival, as_one_frame, without_named_columns
from nnstat._reading.sources.frames import is_dask, open_lazy, pieces_of
from nnstat._reading.sources.notes import Notes
from nnstat._reading.sources.pieces import after
from nnstat._table.frames import as_table
from nnstat._table.targets import as_numeric_target, as_weights, separate_target


def piecewise(method: Method) -> Method:
    """For a method with a row of results for each row. A Dask frame gets a lazy Dask array."""

    @functools.wraps(method)
    def answering(self: Any, X: Any, *arguments: Any, **keywords: Any) -> Any:
        if not (isinstance(X, pl.LazyFrame) or is_dask(X)):
            return method(self, X, *arguments, **keywords)
        check_is_fitted(self)
        answer = functools.partial(_answer, self, method.__name__, arguments, keywords)
        if isinstance(X, pl.LazyFrame):
            return np.concatenate(list(_over_pieces(X, answer)))
        import dask
        import dask.array

        none = answer(self.encoder_._typical_rows())[:0]
        shape, task = (np.nan, *none.shape[1:]), dask.delayed(_unless_empty)
        shared = dask.delayed(answer, traverse=False)
        parts = (task(part, shared, none) for part in X.to_delayed())
        return dask.array.concatenate(
            [dask.array.from_delayed(p, shape, none.dtype) for p in parts]
        )

    return cast(Method, answering)


def scoring(score: Method) -> Method:
    """scikit-learn's `score`, also with y as a name, and added up over a large frame's pieces."""

    @functools.wraps(score)
    def summing(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        given = as_one_frame(Arrival(X, y, sample_weight, None))
        names = [given.y] if isinstance(given.y, str) else given.y
        is_named = isinstance(names, list) and all(isinstance(name, str) for name in names)
        if not (is_named and (isinstance(X, pl.LazyFrame) or is_dask(X))):
            return score(self, X, X[y] if isinstance(y, str) else y, sample_weight)
        sums_of = functools.partial(_sums, self, given._replace(X=None))
        if is_dask(X):
            import dask

            shared, task = dask.delayed(sums_of, traverse=False), dask.delayed(_unless_empty)
            tasks = [task(part, shared, None) for part in given.X.to_delayed()]
            found = dask.compute(*tasks, scheduler=executor().client)
        else:
            found = tuple(_over_pieces(X, sums_of))
        mass, errors, means, spreads = np.array([s for s in found if s is not None]).swapaxes(0, 1)
        if is_classifier(self):
            return float(1 - errors.sum() / mass.sum())
        spread = (spreads + mass * (means - np.average(means, 0, mass)) ** 2).sum(axis=0)
        return float(np.mean(1 - errors.sum(axis=0) / spread))

    return cast(Method, summing)


def _answer(model: Any, name: str, arguments: Any, keywords: Any, rows: Any) -> np.ndarray:
    return getattr(model, name)(rows, *arguments, **keywords)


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


def _sums(model: Any, given: Arrival, rows: Any) -> np.ndarray | None:
    """For each target: the weight, the sum of errors, the mean and the sum of squares about it."""
    name = given.weights[0] if isinstance(given.weights, list) else given.weights
    rows, y, weights, *_ = without_named_columns(given._replace(X=rows, weights=name))
    table, y, _ = separate_target(rows, y[0] if isinstance(y, list) and len(y) == 1 else y)
    if weights is not None and not np.any(np.asarray(weights)):
        return None
    weights = as_weights(weights, table.n_rows)
    answers = model.predict(table).reshape(table.n_rows, -1)
    if is_classifier(model):
        wrong = (answers != np.asarray(y).reshape(answers.shape)).any(axis=1)
        return np.array([[weights.sum()], [weights @ wrong], [0], [0]])
    truth = as_numeric_target(y, table.n_rows)
    mean = np.average(truth, 0, weights)
    errors, spreads = (weights @ (truth - centre) ** 2 for centre in (answers, mean))
    return np.array([np.full(len(mean), weights.sum()), errors, mean, spreads])
