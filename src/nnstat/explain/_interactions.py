"""How much of the prediction two variables produce only together."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from nnstat._errors import InputError, warn
from nnstat._progress import listener, showing_progress
from nnstat._table.frames import as_frame, as_table
from nnstat._table.parsed import Parsed
from nnstat._table.variables import Variable, dense, find_variables
from nnstat.explain._mixing import sampled, shuffled_by_weight, swapped
from nnstat.explain._subject import Subject, explainable

_MOST_VARIABLES = 30
_ALL_DRAWS = 100_000
_FEWEST_DRAWS, _MOST_DRAWS = 500, 8000


@showing_progress()
def interactions(model: Any, X: Any, variables: Any = None, *, output: Any = None) -> Any:
    """The strength of the interaction in each pair of variables.

    It is the standard deviation of the part of the prediction that needs both, over that of the
    prediction: 0 if their effects add up, and about 1 for ``x1 * x2``. Classifiers are judged on
    their log-odds or decision value.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : table
    variables : names or positions, optional
        Two or more. By default all that the model uses, or the 30 that move it most.
    output : optional
        Which class or target. Needed with several targets or more than two classes.

    Returns
    -------
    DataFrame
        ``first, second, strength``, with the strongest first.
    """
    subject = Subject(explainable(model, table := as_table(X)), output)
    chosen = subject.used
    if variables is not None:
        chosen = find_variables(subject.variables, variables, "variables")
        if len(chosen) < 2:
            raise InputError("An interaction needs two variables. Name two or more, or none.")
    if table.n_rows < 2:
        raise InputError(
            "Interactions are measured between rows, so X needs two or more.", kind="too_few_rows"
        )
    kept, _ = sampled(np.ones(table.n_rows), subject.most_rows(_MOST_DRAWS))
    rows = dense(subject.read(table).take(kept))
    if variables is None and len(chosen) > _MOST_VARIABLES:
        warn(
            f"Of {len(chosen):,} variables, only the {_MOST_VARIABLES} that move the prediction "
            "most are paired. Pass variables= to choose others.",
            kind="too_many_columns",
        )
        chosen = _most_influential(_Swaps(subject, rows, _FEWEST_DRAWS), chosen)
    pairs = list(itertools.combinations(chosen, 2))
    draws = int(np.clip(_ALL_DRAWS // max(len(pairs), 1), _FEWEST_DRAWS, _MOST_DRAWS))
    strengths = _strengths(_Swaps(subject, rows, draws), chosen, pairs)
    order = np.argsort(-strengths, kind="stable")
    names = np.array([[v.name for v in pairs[at]] for at in order], str).reshape(-1, 2)
    columns = {"first": names[:, 0], "second": names[:, 1], "strength": strengths[order]}
    return as_frame(columns, table.is_pandas)


class _Swaps:
    """Pairs of rows, of which the first takes some variables from the second."""

    def __init__(self, subject: Subject, rows: Parsed, count: int) -> None:
        generator, weights = np.random.default_rng(0), np.ones(len(rows.codes))
        self._subject, self._rows = subject, rows
        self._own, self._donors = (shuffled_by_weight(weights, count, generator) for _ in range(2))
        self.unchanged = self.scores([])

    def scores(self, variables: Sequence[Variable]) -> np.ndarray:
        subject, rows, own, donors = self._subject, self._rows, self._own, self._donors
        return subject.evaluate(
            len(own), lambda at: subject.score(swapped(rows, own[at], donors[at], variables))
        )


def _most_influential(swaps: _Swaps, variables: Sequence[Variable]) -> list[Variable]:
    """No interaction is stronger than the whole effect of either of its variables."""
    sizes = np.empty(len(variables))
    for at, variable in enumerate(variables):
        listener().progress("Choosing the columns to pair", at / len(variables))
        sizes[at] = np.std(swaps.scores([variable]) - swaps.unchanged)
    return [variables[at] for at in np.sort(np.argsort(-sizes, kind="stable")[:_MOST_VARIABLES])]


def _strengths(
    swaps: _Swaps, variables: Sequence[Variable], pairs: Sequence[tuple[Variable, Variable]]
) -> np.ndarray:
    """Liu and Owen's estimator: a quarter of the mean square of a second difference."""
    alone = {variable: swaps.scores([variable]) for variable in variables}
    spread, strengths = np.std(swaps.unchanged), np.zeros(len(pairs))
    if not np.ptp(swaps.unchanged):
        return strengths
    for at, (first, second) in enumerate(pairs):
        listener().progress("Pairing the columns", at / len(pairs))
        joint = (swaps.scores([first, second]) - alone[first]) - (alone[second] - swaps.unchanged)
        strengths[at] = np.sqrt(np.mean((joint / spread) ** 2)) / 2
    return strengths
