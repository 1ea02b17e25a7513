"""What `infer` finds for a report, or why it finds nothing."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from nnstat._scoring.refits import y_of
from nnstat.inference import infer
from nnstat.inference._cost import is_quick

if TYPE_CHECKING:
    from nnstat._report.inputs import ReportInputs


class Findings(NamedTuple):
    notes: Sequence[str]
    effects: Sequence[dict[str, Any]] = ()
    tests: Sequence[dict[str, Any]] = ()
    inference: Any = None


def is_affordable(inputs: "ReportInputs") -> bool:
    subject = inputs.subject
    return not subject.has_learned or is_quick(
        inputs.model, len(inputs.examples), len(subject.used)
    )


def findings_of(inputs: "ReportInputs") -> Findings:
    if inputs.sampled_from:
        return Findings(["There is no inference, since the table was too large to hold in memory."])
    if not inputs.is_training:
        return Findings(["There is no inference, since it needs the model's own training rows."])
    if not is_affordable(inputs):
        return Findings(
            [
                "Inference is left out, as it would take long on a table of this size. In Python, "
                "nnstat.infer(model, X, y).summary() gives it."
            ]
        )
    rows = inputs.examples
    given: dict[str, Any] = {"sample_weight": rows.weights, "groups": rows.groups}
    try:
        with warnings.catch_warnings(action="ignore"):  # The notes repeat them.
            y, output = y_of(rows, inputs.targets), inputs.subject.output.label
            result = infer(inputs.model, rows.inputs, y, output=output, **given)
            effects, tests = result.average_effects().to_dicts(), result.variable_tests().to_dicts()
    except ValueError as error:
        return Findings([f"There is no inference: {error}"])
    return Findings(result._notes(), effects, tests, result)
