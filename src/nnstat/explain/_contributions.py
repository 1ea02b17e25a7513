"""Each prediction as a baseline plus a share for every variable: Shapley values."""

from typing import Any

import numpy as np
import scipy.sparse

from nnstat._errors import InputError, warn
from nnstat._model.planes import PlanePredictor
from nnstat._progress import showing_progress
from nnstat._table.background import ROWS
from nnstat._table.frames import as_frame, as_table
from nnstat._table.parsed import Parsed
from nnstat._table.variables import dense
from nnstat.explain._coalitions import coalitions, is_exact
from nnstat.explain._game import Game
from nnstat.explain._mixing import sampled
from nnstat.explain._pipelines import PipelinePredictor
from nnstat.explain._subject import Subject, explainable
from nnstat.explain._thinning import adding_up, thinned

_MOST_BACKGROUND = 1000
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
        keeps, or for a pipeline a sample of X. The time taken grows with their number. An
        ensemble's estimates are rougher and quicker against its summary than against given rows.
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
    subject: Subject, parsed: Parsed, background: Parsed | None = None
) -> tuple[float, np.ndarray]:
    """The baseline, and an array of shape (rows, used variables)."""
    origins = subject.model.encoding.typical_rows() if background is None else background
    count, n_variables = len(origins.codes), len(subject.used)
    baseline = float(subject.scores(origins).mean())
    if (values := _of_a_wide_plane(subject, parsed, origins)) is not None:
        return baseline, values
    game, may_thin = Game(subject, origins), background is None and not is_exact(n_variables, count)
    parts = thinned(subject.model, count) if may_thin and count == ROWS else []
    if not parts:
        whole = [(1 / count, subject.model)] * count
        return baseline, game.values(parsed, whole, coalitions(n_variables, count))
    both = Parsed(*map(np.vstack, zip(dense(parsed), origins, strict=True)))
    values = game.values(both, parts, coalitions(n_variables, count, sampled=0))
    # The true values of the background's own rows cancel, so their mean is an error that all share.
    values = values[:-count] - values[-count:].mean(axis=0)
    return baseline, adding_up(values, subject.scores(parsed) - baseline)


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
