"""nnstat predict"""

import sys
from pathlib import Path
from typing import Annotated

from nnstat._cli import console
from nnstat._cli.flags import Data, ModelFile, Options, Scheduler, flag, reads_a_table
from nnstat._cli.reporting import saving
from nnstat._cli.startup import import_scikit_learn_lightly, load_model
from nnstat._cli.streams import is_standard_output
from nnstat._errors import counted
from nnstat._files.atomic import check_destination


@reads_a_table
def predict(
    model_file: ModelFile,
    data: Data,
    output: Annotated[
        str,
        flag("FILE", "A .csv, .parquet, .xlsx or .jsonl file. Default: CSV on standard output."),
    ] = "-",
    interval: Annotated[
        float | None, flag("LEVEL", "Add lower and upper bounds at this level, such as 0.9.")
    ] = None,
    quantiles: Annotated[str | None, flag("Q,Q", "Add quantiles, such as 0.05,0.5,0.95.")] = None,
    keep: Annotated[list[str] | None, flag("COL", "Copy a column of DATA. Repeatable.")] = None,
    threshold: Annotated[
        float | None, flag("P", "Predict the positive class from this probability on.")
    ] = None,
    reasons: Annotated[
        int | None, flag("K", "Add the K columns that move each prediction most.")
    ] = None,
    scheduler: Scheduler = None,
    *,
    options: Options,
) -> None:
    """Predict for each row of a table, in its order."""
    from nnstat._cluster.connection import connected
    from nnstat._reading.writing import write_table, writer_for
    from nnstat._workflow.piecewise import over_pieces
    from nnstat._workflow.predictions import PredictionRequest
    from nnstat._workflow.staged_output import StagedTable

    if not Path(output).suffix and is_standard_output(output):
        output = "-"
    if output != "-":
        check_destination(output, (model_file, data))
    write = writer_for(output)
    model = load_model(model_file)
    if reasons is not None or model.encoding.text_numbers:
        import_scikit_learn_lightly()
    request = PredictionRequest(model, keep or (), interval, quantiles, threshold, reasons)
    precedent = request.provenance.precedent_for((), verbatim=request.keep)
    with StagedTable() as result:
        with connected(scheduler):
            result.take(over_pieces(data, options, precedent, request, "Predicting"))
        console.clear_progress()
        if output == "-":
            write(result.pieces(), sys.stdout.buffer)
        else:
            with saving(output):
                write_table(result.pieces(), output)
            console.note(f"Wrote {counted(result.n_rows, 'row')} to '{output}'.")
