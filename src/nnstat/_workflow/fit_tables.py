"""The table of `fit`: whole if it fits in memory, or else as a stream."""

from dataclasses import replace
from typing import Any

from nnstat._errors import InputError, warn
from nnstat._files.container import is_container
from nnstat._reading import Reading
from nnstat._reading.options import Options
from nnstat._reading.source import label
from nnstat._reading.sources.files import open_files
from nnstat._scoring.examples import warn_of_missing_targets
from nnstat._streaming.buckets import Layout
from nnstat._streaming.budget import doubt_limit, fits, surely_fits
from nnstat._streaming.stream import Stream
from nnstat._streaming.survey import place
from nnstat._workflow.loading import read_data
from nnstat._workflow.model_kinds import kind_named
from nnstat._workflow.training import FitRequest, check_seed


def refusal_to_stream(model: str) -> InputError:
    kind = "A kernel SVM" if model == "svm" else f"--model {model}"
    return InputError(
        f"{kind} needs all rows in memory, and does not stream a table. Use --model auto, mlp or "
        "mdn, which do, or give it a sample of the rows and no --memory-limit.",
        kind="cannot_stream",
    )


def table_to_fit(
    path: str, file: str, options: Options, request: FitRequest
) -> tuple[Reading, Stream | None]:
    """`file` has what `path` names. With a stream, the reading's table is its sample."""
    roles, limit = request.roles, request.memory_limit
    options = replace(options, text=tuple(roles.text))
    if file == "-" or surely_fits(file, limit) or is_container(file):
        return read_data(path, options), None
    unused = [name for name in roles.drop if name not in (*roles.time, *roles.group, *roles.weight)]
    source = open_files(file, options, unused=unused, label=label(path))
    if source is None or source.first is None:
        reading = read_data(path, options)
        if not fits(reading.table.height * reading.table.width, limit):
            warn(
                f"{label(path)} was read whole: only Parquet and delimited text are streamed.",
                kind="cannot_stream",
            )
        return reading, None
    has_room, streams = fits(source.cells, limit), kind_named(request.model).streams
    if request.model == "svm" and not has_room:
        raise refusal_to_stream(request.model)
    if not streams or (has_room and not source.is_partitioned):
        return read_data(path, options), None

    check_seed(request.seed)
    roles = roles.found_in(list(source.columns))
    inputs = roles.inputs_among(source.columns)
    declared = *roles.categorical, *roles.text
    named = inputs, roles.target, roles.weight, roles.group, roles.time, declared
    columns: list[Any] = [tuple(names) for names in named]
    layout = replace(Layout(*columns), skips_missing=True, seed=request.seed)
    doubt_limit(limit)
    has_checkpoint = request.flags.get("checkpoint") is not None or "checkpoint" in request.settings
    stream = Stream.of(source, layout, has_checkpoint)
    if stream.is_whole and not source.is_partitioned:
        return read_data(path, options), None
    if (found := stream.survey).first_unknown is not None:
        first = place(source, *found.first_unknown)
        warn_of_missing_targets(found.n_unknown, found.n_read, first, roles.target)
    return replace(source.first, table=stream.table, doubts=stream.doubts()), stream
