"""Predictions for rows in which some variables are the background's, summed to Shapley values."""

from collections.abc import Iterable, Sequence

import numpy as np

from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.kernel import KernelPredictor
from nnstat._model.record import Model
from nnstat._progress import listener
from nnstat._streaming.hashing import scrambled
from nnstat._table.parsed import Parsed
from nnstat._table.variables import dense
from nnstat.explain._coalitions import Coalitions
from nnstat.explain._subject import Subject

_BATCH = 2**17
"""Predictions between two reports of progress."""
_MOST_MARKED = 128
"""Features. The rows of a wider table seldom repeat."""


class Game:
    def __init__(self, subject: Subject, origins: Parsed) -> None:
        self._subject, self._origins = subject, origins
        costly = isinstance(subject.model.predictor, EnsemblePredictor | KernelPredictor)
        self._skips_repeats = costly and subject.width <= _MOST_MARKED
        # The numbers of unused columns go along with the first variable, and change nothing.
        self._of_number = np.zeros(origins.numbers.shape[1], int)
        self._of_code = np.zeros(origins.codes.shape[1], int)
        for at, variable in enumerate(subject.used):
            self._of_number[variable.numbers] = at
            if variable.code is not None:
                self._of_code[variable.code] = at

    def values(
        self, parsed: Parsed, models: Sequence[tuple[float, Model]], every: Iterable[Coalitions]
    ) -> np.ndarray:
        """(rows, used variables). Each row of the background has a weight, a model and its sets."""
        n_rows = len(parsed.codes)
        values = np.zeros((n_rows, len(self._subject.used)))
        for (weight, model), sets in zip(models, every, strict=True):
            subject, step = self._subject.of(model), max(1, _BATCH // sets.combination.shape[0])
            for start in range(0, n_rows, step):
                done = (sets.origin + start / n_rows) / len(models)
                listener().progress("Explaining each row", done)
                rows = slice(start, start + step)
                payoffs = self._payoffs(subject, dense(parsed.take(rows)), sets)
                values[rows] += weight * (payoffs @ sets.combination)
        return values

    def _payoffs(self, subject: Subject, rows: Parsed, sets: Coalitions) -> np.ndarray:
        """(rows, sets), less the prediction for the empty set, which keeps zeros exact."""
        count, origin = sets.combination.shape[0], self._origins.take(np.array([sets.origin]))
        wanted = back = np.arange(len(rows.codes) * count)
        if self._skips_repeats:
            marks, back = np.unique(self._marks(rows, origin, sets).ravel(), return_inverse=True)
            wanted = np.empty(len(marks), int)
            wanted[back] = np.arange(len(back))

        def answer(at: np.ndarray) -> np.ndarray:
            own, which = np.divmod(wanted[at], count)
            distinct, which = np.unique(which, return_inverse=True)
            inside = sets.members(distinct)
            parts = zip((self._of_number, self._of_code), rows, origin, strict=True)
            mixed = (
                np.where(inside[:, of].take(which, 0), a.take(own, 0), b) for of, a, b in parts
            )
            return subject.score(Parsed(*mixed))

        payoffs = subject.evaluate(len(wanted), answer)[back].reshape(-1, count)
        return payoffs - payoffs[:, :1]

    def _marks(self, rows: Parsed, origin: Parsed, sets: Coalitions) -> np.ndarray:
        """(rows, sets): a hash of each mixture. A row that is like `origin` repeats many."""
        owners = np.concatenate([self._of_number, self._of_code])
        salts = scrambled(np.arange(1, len(owners) + 1, dtype=np.uint64))
        own, theirs = (np.hstack(each, dtype=float).view(np.uint64) for each in (rows, origin))
        inside = sets.members(np.arange(sets.combination.shape[0]))[:, owners]
        return (scrambled(own ^ salts) - scrambled(theirs ^ salts)) @ inside.T.astype(np.uint64)
