"""Rows that occur more than once, with their targets."""

import warnings

import numpy as np

from nnstat._report.inputs import ReportInputs
from nnstat._scoring.examples import Examples
from nnstat._table.fingerprint import condensed
from nnstat.explain._mixing import row_marks


def overlap(inputs: ReportInputs, test: Examples) -> np.ndarray:
    """The test rows that are training rows: none, unless more match than would by chance."""
    if inputs.model.trained_on(test.inputs):
        return np.ones(len(test), bool)
    seen = np.isin(_marks(inputs, test), _marks(inputs, inputs.examples))
    chance = repeated_share(inputs)
    return seen & (seen.mean() > chance + 3 * np.sqrt(chance * (1 - chance) / len(test)))


def repeated_share(inputs: ReportInputs) -> float:
    """The share of the rows that have a duplicate, which is the chance that a new row has one."""
    counts = np.unique(_marks(inputs, inputs.examples), return_counts=True)[1]
    return float(counts[counts > 1].sum() / counts.sum())


def _marks(inputs: ReportInputs, examples: Examples) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        numbers, codes = inputs.model.parse(examples.inputs)
        truth = examples.truth()
    return row_marks(condensed(numbers), codes, truth)
