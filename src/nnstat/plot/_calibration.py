"""The frequencies that a model states, against those that are observed."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._table.targets import as_class_target, recode, separate_target
from nnstat.explain._importance import truth_for
from nnstat.explain._pipelines import record_if_own
from nnstat.explain._subject import Subject
from nnstat.plot._canvas import BLUE, GREY, bins, canvas, flag_training_rows, literal
from nnstat.plot._classifiers import as_classifier
from nnstat.plot._fonts import legible

_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


class Frequencies(NamedTuple):
    """Frequencies that were promised, and those that were observed on so many rows."""

    promised: np.ndarray
    observed: np.ndarray
    rows: np.ndarray

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Wilson's 95% interval, which stays inside 0 to 1."""
        share, count = self.observed, self.rows
        centre = (share + 1.92 / count) / (1 + 3.84 / count)
        half = 1.96 * np.sqrt(share * (1 - share) / count + 0.96 / count**2) / (1 + 3.84 / count)
        return centre - half, centre + half


@legible
def calibration(model: Any, X: Any, y: Any, *, output: Any = None, ax: Axes | None = None) -> Axes:
    """Observed against promised frequencies, with 95% bars. Give it held-out rows.

    A regressor shows the coverage of `predict_interval` at each level. A classifier shows how often
    a class occurs among rows with a like probability of it.

    Parameters
    ----------
    output : optional
        Which target, or which class. Without it, two classes show the second, and more show each
        row's most probable class.
    """
    table, y, _ = separate_target(X, y)
    if (record := record_if_own(model, table)) and record.predictor.has_distribution:
        subject = Subject(record, output)
        observed, (position, _, name) = truth_for(subject, y, table.n_rows), subject.output
        found = coverage_of(intervals_of(record, table, position), observed, np.ones(table.n_rows))
        ax = draw_coverage(ax, found, name)
    elif (classifier := as_classifier(model)) and classifier.probabilities:
        ax = _reliability(ax, classifier.classes, classifier.probabilities(table.source), y, output)
    else:
        raise InputError(
            f"plot.calibration needs intervals or class probabilities, and this "
            f"{type(model).__name__} has neither. For an SVC, pass probability=True.",
            kind="unsupported_model",
        )
    return flag_training_rows(ax, record, table)


def intervals_of(model: Model, X: Any, position: int) -> np.ndarray:
    """One target's intervals at each level: shape (levels, rows, 2)."""
    distribution = model.distribution(X, quiet=True)
    bounds = np.array([model.interval_of(distribution, level) for level in _LEVELS])
    return bounds.reshape(*bounds.shape[:2], -1, 2)[:, :, position]


def coverage_of(intervals: np.ndarray, observed: np.ndarray, weights: np.ndarray) -> Frequencies:
    inside = (intervals[..., 0] <= observed) & (observed <= intervals[..., 1])
    shares = np.average(inside, 1, weights)
    return Frequencies(np.array(_LEVELS), shares, np.full(len(_LEVELS), _effective_rows(weights)))


def reliability_of(
    probabilities: np.ndarray, codes: np.ndarray, weights: np.ndarray, event: int | None
) -> Frequencies:
    """Of the class `event`, or with None of each row's most probable class."""
    asked = probabilities.argmax(axis=1) if event is None else event
    chances, happened, points = probabilities[np.arange(len(codes)), asked], codes == asked, []
    for rows in bins(chances, weights, 25):
        means = np.average([chances[rows], happened[rows]], 1, weights[rows])
        points.append((*means, _effective_rows(weights[rows])))
    return Frequencies(*np.array(points).T)


def draw_coverage(ax: Axes | None, found: Frequencies, name: str) -> Axes:
    return _draw(ax, found, "level of the interval", f"share of {literal(name)} covered")


def draw_reliability(ax: Axes | None, found: Frequencies, name: str) -> Axes:
    return _draw(ax, found, f"probability of {literal(name)}", "observed frequency")


def _draw(ax: Axes | None, found: Frequencies, across: str, up: str) -> Axes:
    ax = canvas(ax)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="dashed", linewidth=1)
    ax.vlines(found.promised, *found.bounds(), color=BLUE, alpha=0.4)
    ax.plot(found.promised, found.observed, "o-", color=BLUE, markersize=4)
    ax.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return ax


def _effective_rows(weights: np.ndarray) -> float:
    """The number of equal rows that would tell as much."""
    return float(weights.sum() ** 2 / (weights @ weights))


def _reliability(
    ax: Axes | None, labels: np.ndarray, chances: np.ndarray, y: Any, output: Any
) -> Axes:
    classes = labels.tolist()
    codes = recode(as_class_target(y, len(chances)), labels, "Plot only the model's classes.")
    if output is not None and output not in classes:
        raise InputError(f"output={output!r} is not one of the classes {classes}.")
    event = classes.index(output) if output is not None else 1 if len(classes) == 2 else None
    name = "the predicted class" if event is None else classes[event]
    return draw_reliability(ax, reliability_of(chances, codes, np.ones(len(codes)), event), name)
