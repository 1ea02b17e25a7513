"""The tables of `fit`: each whole if it fits in memory, or else as a stream."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from nnstat._cluster.executors import Call
from nnstat._errors import InputError, warn
from nnstat._files.container import is_container
from nnstat._reading import Reading
from nnstat._reading.options import Options
from nnstat._reading.source import label
from nnstat._reading.sources.files import open_files
from nnstat._scoring.examples import Examples, Roles, warn_of_missing_targets
from nnstat._streaming.buckets import Layout
from nnstat._streaming.budget import doubt_limit, fits, surely_fits
from nnstat._streaming.stream import Stream
from nnstat._streaming.survey import place
from nnstat._workflow.loading import (
    labelled_examples,
    no_rows_to_score,
    precedent_to_score,
    read_data,
)
from nnstat._workflow.model_kinds import kind_named
from nnstat._workflow.piecewise import over_pieces
from nnstat._workflow.provenance import Provenance
from nnstat._workflow.training import check_seed


class StreamFlags(NamedTuple):
    """What the flags say of how the table is to be taken in."""

    model: str
    seed: int
    limit: float | None
    has_checkpoint: bool


def refusal_to_stream(model: str) -> InputError:
    kind = "A kernel SVM" if model == "svm" else f"--model {model}"
    return InputError(
        f"{kind} needs all rows in memory, and does not stream a table. Use --model auto, mlp or "
        "mdn, which do, or give it a sample of the rows and no --memory-limit."
    )


def table_to_fit(
    path: str, file: str, options: Options, roles: Roles, flags: StreamFlags
) -> tuple[Reading, Stream | None]:
    """`file` has what `path` names. With a stream, the reading's table is its sample."""
    if file == "-" or surely_fits(file, flags.limit) or is_container(file):
        return read_data(path, options), None
    unused = [name for name in roles.drop if name not in (*roles.time, *roles.group, *roles.weight)]
    source = open_files(file, options, unused=unused, label=label(path))
    if source is None or source.first is None:
        reading = read_data(path, options)
        if not fits(reading.table.height * reading.table.width, flags.limit):
            warn(f"{label(path)} was read whole: only Parquet and delimited text are streamed.")
        return reading, None
    has_room, streams = fits(source.cells, flags.limit), kind_named(flags.model).streams
    if flags.model == "svm" and not has_room:
        raise refusal_to_stream(flags.model)
    if not streams or (has_room and not source.is_partitioned):
        return read_data(path, options), None

    check_seed(flags.seed)
    roles = roles.found_in(list(source.columns))
    inputs = [name for name in source.columns if name not in roles.reasons()]
    named = inputs, roles.target, roles.weight, roles.group, roles.time, roles.categorical
    columns: list[Any] = [tuple(names) for names in named]
    layout = replace(Layout(*columns), skips_missing=True, seed=flags.seed)
    doubt_limit(flags.limit)
    stream = Stream.of(source, layout, flags.has_checkpoint)
    if stream.is_whole and not source.is_partitioned:
        return read_data(path, options), None
    if (found := stream.survey).first_unknown is not None:
        warn_of_missing_targets(found.n_unknown, found.n_read, place(source, *found.first_unknown))
    return replace(source.first, table=stream.table, doubts=stream.doubts()), stream


def test_pieces(path: str, options: Options, provenance: Provenance) -> Iterator[Examples]:
    """The rows of --test. The first are read at once, so that a mistake costs no training."""
    examples_of = Call(labelled_examples, path, provenance, True)
    found = over_pieces(path, options, precedent_to_score(provenance), examples_of, "Scoring")
    pieces = (examples for examples in found if len(examples))
    if (first := next(pieces, None)) is None:
        raise no_rows_to_score(provenance)
    return itertools.chain([first], pieces)
