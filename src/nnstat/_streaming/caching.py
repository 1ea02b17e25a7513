"""The row caches of one fit: how a piece of the table is encoded for them, and when they go."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nnstat._cluster.executors import Call, executor
from nnstat._families import Family
from nnstat._network.problem import Sample
from nnstat._streaming.buckets import Layout
from nnstat._streaming.feed import StreamedSample
from nnstat._streaming.row_cache import CacheSpec, EncodedPiece, cache_for, fingerprint_of, release
from nnstat._streaming.stream import Stream
from nnstat._table.coding import CodedRows, Targets
from nnstat._table.encoding import Encoding
from nnstat._table.frames import Table, as_table
from nnstat._table.parsed import Parsed
from nnstat._table.targets import as_class_target, class_factors

_ENCODING = "Encoding the table"


@dataclass(frozen=True, eq=False)
class RowEncoder:
    """From a user's rows to a network's inputs and truth. It travels to a cluster's workers."""

    encoding: Encoding
    targets: Targets
    family: Family
    inputs_of: Callable[[Parsed], Any]

    def encode(
        self, layout: Layout, y_of: Callable[..., Any], table: pl.DataFrame, wanted: np.ndarray
    ) -> EncodedPiece:
        encoding, inputs = self.encoding, table[list(layout.inputs)]
        are_plain = set(inputs.dtypes) <= {pl.Float32(), pl.Float64()}
        are_numbers = all(column.kind == "number" and column.used for column in encoding.columns)
        cells = Table(inputs.to_numpy(order="c")) if are_plain and are_numbers else as_table(inputs)
        parsed = encoding.parse(cells, quiet=True)
        mark, truth = encoding.fingerprint_of(parsed), np.empty((0, 0))
        if not wanted.all():
            table, parsed = table.filter(wanted), parsed.take(wanted)
        if table.height:
            y = y_of(table[list(layout.targets)])
            coded, weights = self.targets.code(y, layout.weights_in(table))
            self.family.check(coded, self.targets)
            truth = np.column_stack([coded, encoding.exposed(parsed, coded, weights)])
        return EncodedPiece(lambda rows: self.inputs_of(parsed.take(rows)), truth, mark)


class RowCaches:
    """A context in which to make an engine's samples. Without a stream they are just the rows."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream, self._specs = stream, list[CacheSpec]()
        self.fingerprint = ""
        """Of the whole streamed table, once the context has ended."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        found = [each for spec in self._specs for each in _released(spec) if each]
        if self._specs and not (found or error):
            # Every result came from a checkpoint, so no worker has read the table.
            found = executor().run([Call(fingerprint_of, self._specs[0])], 1, _ENCODING)
            _released(self._specs[0])
        self.fingerprint = found[0] if found else ""

    def sample(
        self, inputs: Any, rows: CodedRows, encoder: RowEncoder, at_once: bool = False
    ) -> Sample:
        """Of these rows, or of all those that they stand for.

        `at_once` has a cluster's workers write their caches now, rather than when they first train.
        """
        sample, stream = Sample.of(inputs, rows.targets, rows.weights), self.stream
        if stream is None:
            return sample
        encoder = replace(encoder, targets=_with_fixed_class_weights(encoder.targets, stream))
        spec = CacheSpec(
            uuid.uuid4().hex,
            replace(stream.source, first=None),
            stream.bucketing,
            stream.admitted,
            Call(encoder.encode, stream.layout, stream.y_of),
            (inputs.shape[1], sample.truth.shape[1]),
            sample.dtype,
            stream.survey.n_rows,
        )
        self._specs.append(spec)
        if (pool := executor()).is_local:
            cache_for(spec)
        elif at_once:
            pool.run([Call(fingerprint_of, spec)] * pool.slots(), 1, _ENCODING)
        marks = stream.counts, stream.buckets, stream.admitted, stream.survey.digest
        return StreamedSample(sample.inputs, sample.truth, sample.rows, *marks, spec)


def _with_fixed_class_weights(targets: Targets, stream: Stream) -> Targets:
    """A balance is by the whole table, and a piece of it may hold one class only."""
    if targets.class_weight is None:
        return targets
    y = stream.y_of(stream.table[list(stream.layout.targets)])
    labels = as_class_target(y, len(y))
    factors = class_factors(targets.class_weight, labels, stream.weights)
    return replace(targets, class_weight=dict(zip(labels.classes.tolist(), factors, strict=True)))


def _released(spec: CacheSpec) -> list[str]:
    return executor().on_each_worker(release, spec.token)
