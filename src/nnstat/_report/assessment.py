"""Which models and rows importance and coverage are measured on, and how to say so."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnstat._errors import counted
from nnstat._report.held_out import Evidence, Witness
from nnstat._report.inputs import Case
from nnstat._scoring.examples import weights_of


class Trial(NamedTuple):
    witnesses: Sequence[Witness]
    is_held_out: bool
    description: str


def trial_for(study: Case, evidence: Evidence) -> Trial:
    """A copy that never met some class is no witness for the model."""
    classes = getattr(study.model, "classes_", [])
    witnesses = [
        witness
        for witness in evidence.witnesses
        if np.array_equal(getattr(witness.model, "classes_", []), classes)
        and np.count_nonzero(weights_of(witness.rows)) > 1
    ]
    if not witnesses:
        return Trial(
            [Witness(study.model, study.examples)],
            False,
            "Measured on training rows, which flatter the model. Give test rows to measure it on "
            "unseen ones.",
        )
    rows = counted(sum(len(witness.rows) for witness in witnesses), "row")
    if witnesses[0].model is study.model:
        return Trial(witnesses, True, f"Measured with the model itself, on {rows} it has not seen.")
    if len(witnesses) == 1:
        return Trial(witnesses, True, f"Measured on {rows}, with a copy fitted without them.")
    copies = f"{len(witnesses)} copies of the model"
    return Trial(
        witnesses, True, f"Measured on {rows}, each with the one of {copies} that has not seen it."
    )
