"""What lets the networks and the ensembles stream their table, and resume a killed fit."""

import contextlib
import copy
import functools
import inspect
import os
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl

import nnstat
from nnstat._cluster.executors import Call, executor
from nnstat._estimators import rules
from nnstat._estimators.base import Method, TableEstimator
from nnstat._estimators.intake import Arrival, arriving
from nnstat._files.checkpoint import Checkpoint, keeping, present_checkpoint
from nnstat._network.problem import Sample
from nnstat._streaming.buckets import Layout
from nnstat._streaming.budget import size_in_bytes
from nnstat._streaming.feed import StreamedSample
from nnstat._streaming.row_cache import CacheSpec, EncodedPiece, cache_for, fingerprint_of, release
from nnstat._streaming.stream import Stream
from nnstat._table.encoder import Parsed
from nnstat._table.fingerprint import Circumstances
from nnstat._table.frames import Table, as_table
from nnstat._table.targets import as_class_target, class_factors

_ENCODING = "Encoding the table"

RULES = {
    "memory_limit": rules.Rule(
        "a size such as '4GB', a number of bytes", lambda v: size_in_bytes(v) is not None
    )
    | rules.NONE,
    "checkpoint": rules.Rule("a folder's path", lambda v: isinstance(v, str | os.PathLike))
    | rules.NONE,
}


@dataclass(eq=False, repr=False, kw_only=True)
class LargeSettings(TableEstimator):
    memory_limit: Any = None
    checkpoint: Any = None


class LargeEstimator(LargeSettings):
    _stream: Stream | None = None
    """Set only during a streamed fit, as are the orders for its caches."""
    _orders: tuple[CacheSpec, ...] = ()

    def _engine_inputs(self, parsed: Parsed, dtype: np.dtype) -> Any:
        """The engine's inputs for rows of the training table."""
        raise NotImplementedError

    def _code_targets(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The targets as the head takes them, and the weights with any class weights."""
        raise NotImplementedError

    def _seed(self) -> int:
        checkpoint = present_checkpoint()
        return checkpoint.seed() if checkpoint and self.random_state is None else super()._seed()

    def _training_sample(self, inputs: Any, targets: np.ndarray, weights: np.ndarray) -> Sample:
        """Of these rows, or in a streamed fit of all those that they stand for."""
        sample, stream = Sample.of(inputs, targets, weights), self._stream
        if stream is None:
            return sample
        order = CacheSpec(
            uuid.uuid4().hex,
            replace(stream.source, first=None),
            stream.bucketing,
            stream.admitted,
            self._row_encoder(stream, sample.dtype),
            (inputs.shape[1], sample.truth.shape[1]),
            sample.dtype,
            stream.survey.n_rows,
        )
        self._orders += (order,)
        if executor().is_local:
            cache_for(order)
        elif getattr(self, "time_limit", None) is not None:  # before the clock starts
            executor().run([Call(fingerprint_of, order)] * executor().slots(), 1, _ENCODING)
        marks = stream.counts, stream.buckets, stream.admitted, stream.survey.digest
        return StreamedSample(sample.inputs, sample.truth, sample.rows, *marks, order)

    def _row_encoder(self, stream: Stream, dtype: np.dtype) -> Callable[..., EncodedPiece]:
        model, factors = copy.copy(self), None
        model._stream, model._orders = None, ()
        if (class_weight := getattr(self, "class_weight", None)) is not None:
            # "balanced" is by the whole table, and a piece of it may hold one class only.
            y = stream.y_of(stream.table[list(stream.layout.targets)])
            labels = as_class_target(y, len(y))
            factors = class_factors(class_weight, labels, stream.weights)
            model.set_params(class_weight=None)
        return Call(_encoded, model, stream.layout, stream.y_of, factors, dtype)

    def _forget_sample(self, stream: Stream, whole_fingerprint: str) -> None:
        """Nothing may take the sample for the training table."""
        self._circumstances = Circumstances()
        stream.held_out = self.__dict__.pop("oof_prediction_", None)
        self.encoder_ = encoder = copy.copy(self.encoder_)
        encoder._fingerprint = whole_fingerprint


def at_any_size(fit: Method) -> Method:
    """Give `fit` a table in memory: all of X, or else a sample while `_stream` has the rest."""
    takes_groups = "groups" in inspect.signature(fit).parameters

    @functools.wraps(fit)
    def fitting(
        self: LargeEstimator, X: Any, y: Any, sample_weight: Any = None, **more: Any
    ) -> Any:
        terms = nnstat.__version__, getattr(self, "time_limit", None)
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint, terms)
        given = Arrival(X, y, sample_weight, more.get("groups"))
        with keeping(checkpoint), arriving(self, given) as rows:
            more |= {"groups": rows.groups} if takes_groups else {}
            with _streaming(self, rows.stream) if rows.stream else contextlib.nullcontext():
                fit(self, rows.X, rows.y, rows.weights, **more)
            if rows.is_pandas:
                self.encoder_._from_pandas = True
        return self

    return cast(Method, fitting)


@contextlib.contextmanager
def _streaming(model: LargeEstimator, stream: Stream) -> Iterator[None]:
    model._stream, model._orders = stream, tuple[CacheSpec, ...]()
    try:
        yield
    finally:
        orders = model._orders
        del model._stream, model._orders
        found = [each for order in orders for each in _released(order) if each]
    if not found:  # Every result came from a checkpoint, so no worker has read the table.
        found = executor().run([Call(fingerprint_of, orders[0])], 1, _ENCODING)
        _released(orders[0])
    model._forget_sample(stream, found[0])


def _released(order: CacheSpec) -> list[str]:
    return executor().on_each_worker(release, order.token)


def _encoded(
    model: LargeEstimator,
    layout: Layout,
    y_of: Callable[[pl.DataFrame], Any],
    factors: np.ndarray | None,
    dtype: np.dtype,
    table: pl.DataFrame,
    wanted: np.ndarray,
) -> EncodedPiece:
    encoder, inputs = model.encoder_, table[list(layout.inputs)]
    are_plain = set(inputs.dtypes) <= {pl.Float32(), pl.Float64()}
    if are_plain and all(column.kind == "number" and column.used for column in encoder._columns):
        parsed = encoder._parse(Table(inputs.to_numpy(order="c")), quiet=True)
    else:
        parsed = encoder._parse(as_table(inputs), quiet=True)
    mark, truth = encoder._fingerprint_of(parsed), np.empty((0, 0))
    if not wanted.all():
        table, parsed = table.filter(wanted), parsed.take(wanted)
    if table.height:
        y = y_of(table[list(layout.targets)])
        targets, weights = model._code_targets(y, layout.weights_in(table))
        truth = np.column_stack([targets, weights * (1 if factors is None else factors[targets])])

    def inputs_of(rows: slice) -> np.ndarray:
        return model._engine_inputs(Parsed(parsed.numbers[rows], parsed.codes[rows]), dtype)

    return EncodedPiece(inputs_of, truth, mark)
