"""Each prediction as a baseline plus a share for every variable: Shapley values."""

from typing import Any

import numpy as np
import scipy.sparse

from nnstat._errors import InputError, warn
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.kernel import KernelPredictor
from nnstat._model.planes import PlanePredictor
from nnstat._progress import listener, showing_progress
from nnstat._table.background import ROWS
from nnstat._table.forks import may_lack_threads
from nnstat._table.frames import as_frame, as_table
from nnstat._table.parsed import Parsed
from nnstat._table.variables import dense
from nnstat.explain._coalitions import Coalitions, coalitions
from nnstat.explain._mixing import row_marks, sampled
from nnstat.explain._pipelines import PipelinePredictor
from nnstat.explain._subject import Subject, explainable

_MOST_BACKGROUND = 1000
_BATCH = 2**17
"""Predictions between two reports of progress."""
_WIDE = 128


@showing_progress()
def contributions(model: Any, X: Any, background: Any = None, *, output: Any = None) -> Any:
    """What each variable adds to each row's prediction, log-odds or decision value.

    These are Shapley values: exact for up to 8 variables, and estimated from seeded orders for
    more. Either way each row adds up, and does not depend on which rows come with it.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : table
    background : table, optional
        The rows that X is compared with. By default, a summary of the training table that the model
        keeps, or for a pipeline a sample of X. The time taken grows with their number.
    output : optional
        Which class or target. Needed with several targets or more than two classes.

    Returns
    -------
    DataFrame
        ``baseline``, the mean over the background, and one column for each variable.

    Examples
    --------
    >>> import nnstat
    >>> model = nnstat.MLPRegressor.from_weights([[[3], [1]]], [[10]], activation="identity")
    >>> nnstat.explain.contributions(model, [[2, 5]], background=[[1, 1]]).row(0)
    (14.0, 3.0, 4.0)
    """
    table, given = as_table(X), [] if background is None else [background]
    subject = Subject(explainable(model, table, *given), output)
    if isinstance(subject.model.predictor, PipelinePredictor) and not given and table.n_rows < ROWS:
        raise InputError(
            f"A pipeline keeps no training rows to compare with, and X has under {ROWS} of its "
            "own. Pass some training rows as background.",
            kind="too_few_rows",
        )
    origins = None if background is None else _given_background(subject, background)
    baseline, values = shapley_values(subject, subject.read(table), origins)
    names = [variable.name for variable in subject.variables]
    columns = dict.fromkeys(names, np.zeros(table.n_rows))
    columns |= {variable.name: own for variable, own in zip(subject.used, values.T, strict=True)}
    if "baseline" in columns:
        spare = "baseline_"
        while spare in columns:
            spare += "_"
        message = f"The contributions of your column 'baseline' are under {spare!r}."
        warn(message, kind="renamed_column", column="baseline")
        columns = {spare if name == "baseline" else name: own for name, own in columns.items()}
    frame = as_frame({"baseline": np.full(table.n_rows, baseline), **columns}, table.is_pandas)
    return frame.set_axis(table.source.index) if table.is_pandas else frame


def shapley_values(
    subject: Subject, parsed: Parsed, origins: Parsed | None = None
) -> tuple[float, np.ndarray]:
    """The baseline, and an array of shape (rows, used variables)."""
    origins = subject.model.encoding.typical_rows() if origins is None else origins
    n_origins, n_rows = len(origins.codes), len(parsed.codes)
    baseline = subject.evaluate(n_origins, lambda at: subject.score(origins.take(at))).mean()
    if (values := _of_a_wide_plane(subject, parsed, origins)) is not None:
        return float(baseline), values
    game, values = _Game(subject, parsed, origins), np.zeros((n_rows, len(subject.used)))
    for sets in coalitions(len(subject.used), n_origins):
        step = max(1, _BATCH // sets.combination.shape[0])
        for start in range(0, n_rows, step):
            listener().progress("Explaining each row", (sets.origin + start / n_rows) / n_origins)
            rows = np.arange(start, min(n_rows, start + step))
            values[rows] += game.payoffs(rows, sets) @ sets.combination
    return float(baseline), values / n_origins


class _Game:
    """Predictions for rows in which some variables are the background's."""

    def __init__(self, subject: Subject, parsed: Parsed, origins: Parsed) -> None:
        self._subject, self._parsed, self._origins = subject, parsed, origins
        costly = isinstance(subject.model.predictor, EnsemblePredictor | KernelPredictor)
        self._skips_repeats = costly and subject.width <= _WIDE
        # The numbers of unused columns go along with the first variable, and change nothing.
        self._of_number = np.zeros(parsed.numbers.shape[1], int)
        self._of_code = np.zeros(parsed.codes.shape[1], int)
        for at, variable in enumerate(subject.used):
            self._of_number[variable.numbers] = at
            if variable.code is not None:
                self._of_code[variable.code] = at

    def payoffs(self, rows: np.ndarray, sets: Coalitions) -> np.ndarray:
        """(rows, sets), less the prediction for the empty set, which keeps zeros exact."""
        count = sets.combination.shape[0]
        origin, batch = self._origins.take(np.array([sets.origin])), dense(self._parsed.take(rows))

        def answer(at: np.ndarray) -> np.ndarray:
            own, inside = batch.take(at // count), sets.members(at % count)
            numbers = np.where(inside[:, self._of_number], own.numbers, origin.numbers)
            codes = np.where(inside[:, self._of_code], own.codes, origin.codes)
            mixed = Parsed(numbers, codes)
            if not self._skips_repeats or may_lack_threads():
                return self._subject.score(mixed)
            # Wherever a row agrees with the background, many sets give the same mixture.
            _, distinct, back = np.unique(row_marks(*mixed), return_index=True, return_inverse=True)
            return self._subject.score(mixed.take(distinct))[back]

        payoffs = self._subject.evaluate(len(rows) * count, answer).reshape(len(rows), count)
        return payoffs - payoffs[:, :1]


def _of_a_wide_plane(subject: Subject, parsed: Parsed, origins: Parsed) -> np.ndarray | None:
    """Coefficient times distance from the mean, where trying each variable would be too slow."""
    model, planes, position = subject.model, subject.model.predictor, subject.output.position
    one_each = len(subject.variables) == subject.width == parsed.numbers.shape[1]
    if not (isinstance(planes, PlanePredictor) and one_each and subject.width > _WIDE):
        return None
    if parsed.codes.size or (subject.has_probabilities and len(planes.coef) > 1):
        return None
    two_classes = len(planes.coef) == 1 and subject.classifies
    slopes = planes.coef[0] * (2 * position - 1) if two_classes else planes.coef[position]
    if planes.sigmoids is not None:
        slopes = slopes * planes.sigmoids[0, 0]
    own, theirs = (model.encoding.features(p, np.dtype(float), True) for p in (parsed, origins))
    own = own.toarray() if scipy.sparse.issparse(own) else own
    used = [variable.numbers.start for variable in subject.used]
    return ((own - theirs.mean(axis=0)) * slopes)[:, used]


def _given_background(subject: Subject, background: Any) -> Parsed:
    parsed = subject.read(background)
    count, most = len(parsed.codes), subject.most_rows(_MOST_BACKGROUND)
    if count > most:
        message = f"Of the background's {count:,} rows, a seeded sample of {most:,} is used."
        warn(message, kind="sampled_rows", count=count)
    return dense(parsed.take(sampled(np.ones(count), most)[0]))
