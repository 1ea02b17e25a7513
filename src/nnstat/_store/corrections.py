"""Mending the answers of old models, where those were wrong."""

from dataclasses import replace

import numpy as np

from nnstat._errors import silenced
from nnstat._model.record import Model
from nnstat._table.balance import Balance

_MOST_BIAS = 0.05


def corrected(model: Model) -> Model:
    """Formats 1 and 2 predict a bounded mixture's mean, which the mass on a bound moves inward.

    Where that matters for typical rows, the clipped mean takes its place. Intervals stay as they
    were calibrated.
    """
    targets = model.targets
    if not targets.takes_censored_mean:
        return model
    mended = replace(model, targets=replace(targets, balance=Balance.neutral(targets.count)))
    with silenced():
        old, new = (m.predict(model.encoding.typical_rows()).mean(axis=0) for m in (model, mended))
    room = np.minimum(new - targets.bounds[0], targets.bounds[1] - new)
    return mended if np.any(np.abs(old - new) > _MOST_BIAS * room) else model
