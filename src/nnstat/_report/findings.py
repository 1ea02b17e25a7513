"""What `infer` finds for a report, or why it finds nothing."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.linalg import LinAlgError

from nnstat._errors import InputError
from nnstat._estimators.base import TableEstimator
from nnstat._scoring.examples import Examples
from nnstat._scoring.refits import y_of
from nnstat._scoring.targets import Target
from nnstat.inference import infer
from nnstat.inference._inference import notes_of


class Findings(NamedTuple):
    notes: Sequence[str]
    effects: Sequence[dict[str, Any]] = ()
    tests: Sequence[dict[str, Any]] = ()
    inference: Any = None


def findings_of(
    estimator: TableEstimator, rows: Examples, targets: Sequence[Target], output: Any
) -> Findings:
    """`rows` are the model's training rows, and `output` the class or target that is shown."""
    given: dict[str, Any] = {"sample_weight": rows.weights, "groups": rows.groups}
    try:
        with warnings.catch_warnings(action="ignore"):  # The notes repeat them.
            result = infer(estimator, rows.inputs, y_of(rows, targets), output=output, **given)
            effects, tests = result.average_effects().to_dicts(), result.variable_tests().to_dicts()
    except (InputError, LinAlgError) as error:  # Extreme weights can make a system singular.
        return Findings([f"There is no inference: {error}"])
    return Findings(notes_of(result), effects, tests, result)
