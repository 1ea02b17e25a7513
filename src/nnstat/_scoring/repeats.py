"""Test rows that are also training rows."""

import numpy as np

from nnstat._checks.copies import Copies, row_keys
from nnstat._errors import all_silenced
from nnstat._model.record import Model
from nnstat._scoring.examples import Examples
from nnstat._table.fingerprint import condensed


class TrainingRows:
    """`copies` are what the check of the fit found among the examples."""

    def __init__(self, model: Model, examples: Examples, copies: Copies | None) -> None:
        self._model = model
        self._keys, counts = np.unique(self._keys_of(examples), return_counts=True)
        # The share of rows that have a duplicate is the chance that a new row has one.
        self._chance = counts[counts > 1].sum() / counts.sum() if copies is None else 0.0

    def among(self, test: Examples) -> np.ndarray:
        """Marks none, unless more match than would by chance."""
        if self._model.trained_on(test.inputs):
            return np.ones(len(test), bool)
        seen, chance = np.isin(self._keys_of(test), self._keys), self._chance
        return seen & (seen.mean() > chance + 3 * np.sqrt(chance * (1 - chance) / len(test)))

    def _keys_of(self, examples: Examples) -> np.ndarray:
        with all_silenced():
            parsed, truth = self._model.parse(examples.inputs), examples.truth()
        numbers = np.asarray(condensed(parsed.numbers), float)
        return row_keys(parsed._replace(numbers=numbers), truth.astype(float))
