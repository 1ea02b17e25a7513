"""Reports for `fit --report` and `explain --report`."""

from nnstat._reading import Reading
from nnstat._report.held_out import held_out_results, on_other_rows
from nnstat._report.inputs import ReportInputs
from nnstat._report.page import render
from nnstat._scoring.baselines import TEST_TABLE
from nnstat._workflow.table_description import describe_table
from nnstat._workflow.training import Training


def fit_report(training: Training, reading: Reading, source: str, command: str) -> str:
    """The page, with the held-out predictions that the fit has made already."""
    summary, held_out = training.provenance.summary, training.held_out
    inputs = ReportInputs(
        training.estimator,
        training.examples,
        command,
        source=source.strip("'"),
        reading=describe_table(reading),
        set_aside=training.roles.set_aside(),
        sampled_from=summary["rows"] if summary["rows"] > len(training.examples) else 0,
        weight_type=training.provenance.weight_type,
    )
    is_part = len(held_out.rows) < summary["held_out"]["rows"]
    if training.n_repeated:
        held_out = held_out_results(inputs, held_out.rows)
    if is_part and held_out.method == TEST_TABLE:
        held_out = held_out._replace(method=f"the first rows of {TEST_TABLE}")
    return render(inputs, held_out)


def explanation_report(inputs: ReportInputs) -> str:
    results = held_out_results(inputs) if inputs.may_be_training else on_other_rows(inputs)
    return render(inputs, results)
