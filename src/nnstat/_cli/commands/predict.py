"""nnstat predict"""

import sys
from typing import TYPE_CHECKING, Annotated

from nnstat._cli import console
from nnstat._cli.flags import Data, ModelFile, flag, with_reading_flags
from nnstat._cli.interrupts import writing
from nnstat._errors import counted

if TYPE_CHECKING:
    from nnstat._table.reading.options import Options


@with_reading_flags
def predict(
    model_file: ModelFile,
    data: Data,
    output: Annotated[
        str, flag("FILE", "A .csv, .parquet or .xlsx file. Default: CSV on standard output.")
    ] = "-",
    interval: Annotated[
        float | None, flag("LEVEL", "Add lower and upper bounds at this level, such as 0.9.")
    ] = None,
    quantiles: Annotated[str | None, flag("Q,Q", "Add quantiles, such as 0.05,0.5,0.95.")] = None,
    keep: Annotated[list[str] | None, flag("COL", "Copy a column of DATA. Repeatable.")] = None,
    threshold: Annotated[
        float | None, flag("P", "Predict the positive class from this probability on.")
    ] = None,
    *,
    options: "Options",
) -> None:
    """Predict for each row of a table, in its order."""
    from nnstat._cli.loading import inputs_in, load_model, model_inputs, read_data
    from nnstat._cli.predictions import as_written, check_threshold, prediction_table
    from nnstat._cli.provenance import Provenance
    from nnstat._cli.spreads import check_spreads, spread_columns
    from nnstat._scoring.examples import find_columns, voice_doubts
    from nnstat._scoring.forecasts import forecast
    from nnstat._table.writing import check_destination, write_csv, write_table, writer_for

    if output != "-":
        check_destination(output, (model_file, data))
        writer_for(output)
    model = load_model(model_file)
    provenance = Provenance.of_model(model)
    levels = check_spreads(model, interval, quantiles)
    if threshold is not None:
        check_threshold(threshold, provenance.targets, hasattr(model, "predict_proba"))

    reading = read_data(data, options, provenance.precedent_for((), verbatim=keep or ()))
    table = reading.table
    kept = find_columns(keep or (), table.columns, "--keep")
    inputs = inputs_in(reading, provenance, kept)
    voice_doubts(reading, [*inputs, *kept])
    rows = model_inputs(table, inputs, provenance)
    answers = forecast(model, rows, provenance.targets)
    spreads = spread_columns(model, rows, interval, levels)
    copies = [as_written(table[name]) for name in kept]
    result = prediction_table(copies, provenance.targets, answers, threshold, spreads)

    console.clear_progress()
    if output == "-":
        write_csv(result, sys.stdout.buffer)
    else:
        with writing():
            write_table(result, output)
        console.note(f"Wrote {counted(result.height, 'row')} to '{output}'.")
