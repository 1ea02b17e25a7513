"""How much worse the model does when one variable is shuffled."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError, warn
from nnstat._families.links import TINY
from nnstat._families.log_link import LogLinkFamily
from nnstat._progress import listener, showing_progress
from nnstat._table.frames import Table, as_frame
from nnstat._table.parsed import Parsed
from nnstat._table.targets import (
    as_class_target,
    as_numeric_target,
    as_weights,
    beside,
    recode,
    separate_target,
)
from nnstat._table.variables import Variable, dense
from nnstat.explain._mixing import differing, sampled, shuffled_by_weight, swapped
from nnstat.explain._subject import Subject, explainable

_MOST_ROWS = 5000
_SHUFFLED_ROWS = 10_000
"""For each variable, over all its shuffles."""
_FEWEST_SHUFFLES, _MOST_SHUFFLES = 2, 20
_WORST_LOG_LOSS = 35.0
"""That of a probability of 1e-15, where the scores stop too."""

Loss = Callable[[Parsed, np.ndarray], np.ndarray]


class Importances(NamedTuple):
    """One entry for each column of the training table."""

    names: list[str]
    rises: np.ndarray
    errors: np.ndarray
    loss: str
    """What rose, in words."""

    def ranked(self) -> "Importances":
        order = np.argsort(-self.rises, kind="stable")
        names = [self.names[at] for at in order]
        return Importances(names, self.rises[order], self.errors[order], self.loss)

    def as_columns(self) -> dict[str, Any]:
        return {"variable": self.names, "importance": self.rises, "std_error": self.errors}


@showing_progress()
def importance(model: Any, X: Any, y: Any, *, sample_weight: Any = None, output: Any = None) -> Any:
    """The rise in mean loss when each variable is shuffled among the rows. Give it held-out rows.

    The loss is the squared error, the deviance of counts and amounts, the log loss, or for a
    classifier without probabilities the error rate. Variables that can stand in for each other each
    look less important for it. An exposure is no input, and gets 0.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : table
        Of more than 5,000 rows, a seeded sample is used.
    y : array or column name
    sample_weight : array or column name, optional
        Frequencies.
    output : optional
        The target, or the class that is judged against the rest. Needed with several targets or
        more than two classes.

    Returns
    -------
    DataFrame
        ``variable, importance, std_error``, with the most important first. The standard error is
        for the choice of rows and of shuffles, with the model held fixed.

    Examples
    --------
    >>> import numpy as np, nnstat
    >>> model = nnstat.MLPRegressor.from_weights([[[0], [2]]], [[0]], activation="identity")
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> nnstat.explain.importance(model, X, 2 * X[:, 1])["variable"].to_list()
    ['x1', 'x0']
    """
    table, y, _ = separate_target(X, y)
    subject = Subject(explainable(model, table), output)
    found = measure_on(subject, table, y, sample_weight)
    if subject.model.trained_on(table):
        warn(
            "These are the model's training rows, on which even noise that it has memorised looks "
            "important. Pass held-out rows to learn what helps it predict.",
            kind="training_rows",
        )
    return as_frame(found.as_columns(), table.is_pandas)


def measure_on(subject: Subject, table: Table, y: Any, sample_weight: Any) -> Importances:
    """On a user's own rows, with the most important first."""
    sample_weight = beside(table, sample_weight, "sample_weight")
    truth, weights = truth_for(subject, y, table.n_rows), as_weights(sample_weight, table.n_rows)
    return measure(subject, subject.read(table), truth, weights).ranked()


def measure(
    subject: Subject,
    parsed: Parsed,
    truth: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None = None,
    all_classes: bool = False,
    effort: float = 1.0,
) -> Importances:
    """`truth` is the target's values or the classes' positions, and `effort` scales the work.

    `all_classes` judges the choice among them all, in place of one against the rest.
    """
    if np.count_nonzero(weights) < 2:
        raise InputError(
            "Importance shuffles values among rows, so it needs two or more. Add rows.",
            kind="too_few_rows",
        )
    effort *= min(1.0, max(0.1, 50 / len(subject.used)))
    kept, weights = sampled(weights, subject.most_rows(int(effort * _MOST_ROWS)))
    rows, truth, count = dense(parsed.take(kept)), truth[kept], len(kept)
    loss, loss_name = _loss_of(subject, all_classes)
    before = subject.evaluate(count, lambda at: loss(rows.take(at), truth[at]))

    generator = np.random.default_rng(0)
    shuffles = int(np.clip(effort * _SHUFFLED_ROWS / count, _FEWEST_SHUFFLES, _MOST_SHUFFLES))
    donors = np.hstack([shuffled_by_weight(weights, count, generator) for _ in range(shuffles)])
    own = np.tile(np.arange(count), shuffles)

    def rises_for(variable: Variable) -> np.ndarray:
        changed, rises = differing(rows, own, donors, variable), np.zeros(len(own))
        ours, theirs = own[changed], donors[changed]
        after = subject.evaluate(
            len(changed),
            lambda at: loss(swapped(rows, ours[at], theirs[at], [variable]), truth[ours[at]]),
        )
        rises[changed] = after - before[ours]
        return rises.reshape(shuffles, count)

    results = np.zeros((2, len(subject.variables)))
    clusters = None if groups is None else groups[kept]
    for at, variable in enumerate(subject.variables):
        listener().progress("Shuffling each column", at / len(subject.variables))
        if variable.column.is_input and (rises := rises_for(variable)).any():
            results[:, at] = _mean_and_error(rises, donors, weights, clusters)
    names = [variable.name for variable in subject.variables]
    return Importances(names, results[0], results[1], loss_name)


def _mean_and_error(
    rises: np.ndarray, donors: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
) -> tuple[float, float]:
    """The mean is over pairs of rows, so a row sways it both as a receiver and as a donor."""
    shares = weights / weights.sum()
    each_shuffle = rises @ shares
    mean, unit = float(each_shuffle.mean()), float(np.abs(rises).max())
    centred = (rises - mean) / unit
    spread = np.broadcast_to(shares, rises.shape).ravel()
    given = np.bincount(donors, spread * centred.ravel(), len(shares))
    uses = np.bincount(donors, spread, len(shares))
    influence = centred.mean(axis=0) + given / np.where(uses > 0, uses, 1)
    # Weights count rows, unless they have been scaled down to less than the rows are worth.
    variance = shares @ influence**2 / max(weights.sum() - 1, 1 / (shares @ shares) - 1, 1)
    if groups is not None:
        totals = np.bincount(np.unique(groups, return_inverse=True)[1], shares * influence)
        variance = max(variance, totals @ totals * len(totals) / max(len(totals) - 1, 1))
    of_shuffles = np.var(each_shuffle / unit, ddof=1) / len(rises)
    return mean, unit * float(np.sqrt(max(variance, of_shuffles)))


def truth_for(subject: Subject, y: Any, n_rows: int) -> np.ndarray:
    model = subject.model
    if subject.classifies and not subject.is_multilabel:
        return recode(as_class_target(y, n_rows), model.targets.classes, "Leave those rows out.")
    given = [str(name) for name in getattr(y, "columns", [getattr(y, "name", None)])]
    if subject.output.label in given:
        return as_numeric_target(y, n_rows)[:, given.index(subject.output.label)]
    return model.targets.numbers(y, n_rows)[:, subject.output.position]


def _loss_of(subject: Subject, all_classes: bool) -> tuple[Loss, str]:
    model, phrase = subject.model, subject.output.phrase
    event = 1 if subject.is_multilabel else subject.output.position

    def squared_error(rows: Parsed, truth: np.ndarray) -> np.ndarray:
        return (truth - subject.score(rows)) ** 2

    def log_loss(rows: Parsed, truth: np.ndarray) -> np.ndarray:
        if all_classes:
            losses = -model.log_probabilities(rows)[np.arange(len(truth)), truth]
        else:
            losses = np.logaddexp(0, np.where(truth == event, -1, 1) * subject.score(rows))
        return np.minimum(losses, _WORST_LOG_LOSS)

    def error_rate(rows: Parsed, truth: np.ndarray) -> np.ndarray:
        predicted = model.predict(rows)
        if all_classes:
            return predicted != model.targets.classes[truth]
        return (predicted == model.targets.classes[event]) != (truth == event)

    if isinstance(family := model.predictor.family, LogLinkFamily):
        deviance = family.deviance
        return lambda rows, y: deviance(y, subject.score(rows).clip(TINY)), f"deviance of {phrase}"
    if not subject.classifies:
        return squared_error, f"squared error of {phrase}"
    about = "over all classes" if all_classes else f"of {phrase}"
    if subject.has_probabilities:
        return log_loss, f"log loss {about}"
    return error_rate, f"error rate {about}"
