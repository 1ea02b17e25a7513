"""Reports for `fit --report` and `explain --report`."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from nnstat._cli.interrupts import writing
from nnstat._cli.invocation import command_line
from nnstat._errors import InputError
from nnstat._reading import Reading
from nnstat._reading.writing import check_destination
from nnstat._workflow.descriptions import table_account

if TYPE_CHECKING:
    from nnstat._report.held_out import Evidence
    from nnstat._report.inputs import Case
    from nnstat._workflow.training import Training


def check_report(path: str, inputs: Iterable[str], model_file: str) -> None:
    """Refuse a destination that cannot be written, or that is one of the command's other files."""
    if path == "-":
        raise InputError("--report needs a file name, such as report.html.")
    if os.path.realpath(path) == os.path.realpath(model_file):
        raise InputError(f"'{path}' is both the report and the model. Give each its own name.")
    check_destination(path, inputs)


def report_on_fit(path: str, training: "Training", reading: Reading, source: str) -> None:
    """With the held-out predictions that the fit has made already."""
    from nnstat._report.held_out import Evidence, Witness, gather
    from nnstat._report.inputs import Case
    from nnstat._report.repeats import overlap

    model, examples = training.model, training.examples
    summary, reasons = model._provenance["summary"], training.roles.reasons().items()
    study = Case(
        model,
        examples,
        training.targets,
        command_line(),
        source=source.strip("'"),
        reading=table_account(reading),
        set_aside={name: flag for name, flag in reasons if flag != "--target"},
        sampled_from=summary["rows"] if summary["rows"] > len(examples) else 0,
    )
    (rows, answers), method = training.held_out, summary["held_out"]["method"]
    if method != "the test table":
        copies = [Witness(copy, examples[held]) for copy, held in training.copies]
        evidence = Evidence(rows, answers, method, copies)
    elif overlap(study, rows).any():
        evidence = gather(study, rows)
    else:
        if len(rows) < summary["held_out"]["rows"]:
            method = f"the first rows of {method}"
        evidence = Evidence(rows, answers, method, [Witness(model, rows)])
    write_report(path, study, evidence)


def write_report(path: str, study: "Case", evidence: "Evidence") -> None:
    from nnstat._report.page import render, write

    page = render(study, evidence)
    with writing():
        write(page, path)
