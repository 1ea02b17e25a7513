"""Which models and rows importance and coverage are measured on, and how to say so."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnstat._errors import counted
from nnstat._report.inputs import ReportInputs
from nnstat._scoring.refits import HeldOutFit, HeldOutResults


class Assessment(NamedTuple):
    fits: Sequence[HeldOutFit]
    is_held_out: bool
    description: str


def assessment_for(inputs: ReportInputs, held_out: HeldOutResults) -> Assessment:
    """A copy that never met some class cannot stand in for the model."""
    classes = inputs.model.targets.classes
    fits = [
        fit
        for fit in held_out.fits
        if np.array_equal(fit.model.targets.classes, classes)
        and np.count_nonzero(fit.rows.frequencies) > 1
    ]
    if not fits:
        return Assessment(
            [HeldOutFit(inputs.model, inputs.examples)],
            False,
            "Measured on training rows, so it is optimistic. Give test rows for a fair measure.",
        )
    rows = counted(sum(len(fit.rows) for fit in fits), "held-out row")
    if fits[0].model.predictor is inputs.model.predictor:
        how = f"with the model itself, on {rows}"
    elif len(fits) == 1:
        how = f"on {rows}, with a copy fitted without them"
    else:
        how = f"on {rows}, each with the one of {len(fits)} copies of the model fitted without it"
    return Assessment(fits, True, f"Measured {how}.")
