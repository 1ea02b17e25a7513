"""Reports for `fit --report` and `explain --report`."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from nnstat._errors import InputError
from nnstat._reading import Reading
from nnstat._reading.writing import check_destination
from nnstat._workflow.table_description import describe_table

if TYPE_CHECKING:
    from nnstat._workflow.training import Training


def check_report(path: str, inputs: Iterable[str], model_file: str) -> None:
    """Refuse a destination that cannot be written, or that is one of the command's other files."""
    if path == "-":
        raise InputError("--report needs a file name, such as report.html.")
    if os.path.realpath(path) == os.path.realpath(model_file):
        raise InputError(f"'{path}' is both the report and the model. Give each its own name.")
    check_destination(path, inputs)


def fit_report(training: "Training", reading: Reading, source: str, command: str) -> str:
    """The page, with the held-out predictions that the fit has made already."""
    from nnstat._estimators.base import fitted
    from nnstat._report.held_out import HeldOutResults, held_out_results
    from nnstat._report.inputs import ReportInputs
    from nnstat._report.page import render
    from nnstat._report.repeats import overlap
    from nnstat._scoring.refits import HeldOutFit

    model, examples = fitted(training.estimator), training.examples
    summary, reasons = model.provenance["summary"], training.roles.reasons().items()
    inputs = ReportInputs(
        training.estimator,
        examples,
        training.targets,
        command,
        source=source.strip("'"),
        reading=describe_table(reading),
        set_aside={name: flag for name, flag in reasons if flag != "--target"},
        sampled_from=summary["rows"] if summary["rows"] > len(examples) else 0,
    )
    (rows, answers), method = training.held_out, summary["held_out"]["method"]
    if method != "the test table":
        held_out = HeldOutResults(rows, answers, method, training.copies)
    elif overlap(inputs, rows).any():
        held_out = held_out_results(inputs, rows)
    else:
        if len(rows) < summary["held_out"]["rows"]:
            method = f"the first rows of {method}"
        held_out = HeldOutResults(rows, answers, method, [HeldOutFit(model, rows)])
    return render(inputs, held_out)
