"""Test rows that are also training rows."""

import numpy as np

from nnstat._checks.copies import row_keys
from nnstat._errors import all_silenced
from nnstat._report.inputs import ReportInputs
from nnstat._scoring.examples import Examples
from nnstat._table.fingerprint import condensed


def overlap(inputs: ReportInputs, test: Examples) -> np.ndarray:
    """The test rows that are training rows: none, unless more match than would by chance."""
    if inputs.model.trained_on(test.inputs):
        return np.ones(len(test), bool)
    trained = _keys(inputs, inputs.examples)
    seen = np.isin(_keys(inputs, test), trained)
    if inputs.copies is not None:  # The check has found that rows do not repeat by chance.
        return seen
    # The share of rows that have a duplicate is the chance that a new row has one.
    counts = np.unique(trained, return_counts=True)[1]
    chance = counts[counts > 1].sum() / counts.sum()
    return seen & (seen.mean() > chance + 3 * np.sqrt(chance * (1 - chance) / len(test)))


def _keys(inputs: ReportInputs, examples: Examples) -> np.ndarray:
    with all_silenced():
        parsed, truth = inputs.model.parse(examples.inputs), examples.truth()
    numbers = np.asarray(condensed(parsed.numbers), float)
    return row_keys(parsed._replace(numbers=numbers), truth.astype(float))
