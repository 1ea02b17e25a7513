"""Where the model goes wrong: residuals or confusion, calibration, and interval coverage."""

import numpy as np

from nnstat._families.log_link import LogLinkFamily
from nnstat._report.assessment import Assessment
from nnstat._report.blocks import Aside, Block, Gallery, PageSection, TableBlock
from nnstat._report.inputs import ReportInputs
from nnstat._report.pictures import picture
from nnstat._report.wording import amount, percent
from nnstat._scoring.forecasts import Forecast
from nnstat._scoring.refits import HeldOutResults
from nnstat.explain._mixing import sampled
from nnstat.plot._calibration import (
    coverage_of,
    draw_coverage,
    draw_reliability,
    intervals_of,
    reliability_of,
)
from nnstat.plot._residuals import draw_agreement, draw_residuals

_MOST_IN_A_MATRIX = 10
_MOST_CLASSES = 30
_MOST_COVERED = 2000
_QUOTED = (0.5, 0.8, 0.9, 0.95)


def errors(inputs: ReportInputs, held_out: HeldOutResults) -> PageSection:
    title = "Confusion and calibration" if inputs.target.classes else "Residuals"
    if not held_out.answers:
        return PageSection("errors", title, ["There are no held-out predictions to show."])
    truth = held_out.rows.truth()[:, inputs.at]
    answer, weights = held_out.answers["model"][inputs.at], held_out.rows.frequencies
    if inputs.target.classes:
        weights = weights * (truth >= 0)
        blocks = _confusion(inputs, truth.astype(int), answer, weights)
        return PageSection("errors", title, blocks + _calibration(inputs, truth, answer, weights))
    name, rows = inputs.target.name, (answer.point, truth, weights)
    residuals = truth - answer.point
    low, high = np.quantile(residuals, [0.05, 0.95], weights=weights, method="inverted_cdf")
    pictures = [
        picture(lambda ax: draw_agreement(ax, *rows, name), f"Observed against predicted {name}"),
        picture(lambda ax: draw_residuals(ax, *rows, name), f"Residuals against predicted {name}"),
    ]
    text = (
        f"On the held-out rows, observed minus predicted {name} has a mean of "
        f"{amount(np.average(residuals, weights=weights))}, and lies between "
        f"{amount(low)} and {amount(high)} nine times in ten."
    )
    hint = "A bend in the mean residual shows bias, and a funnel shows noise of changing size."
    return PageSection("errors", title, [text, Gallery(pictures), Aside(hint)])


def _confusion(
    inputs: ReportInputs, truth: np.ndarray, answer: Forecast, weights: np.ndarray
) -> list[Block]:
    labels = inputs.target.labels
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, (truth, answer.point.astype(int)), weights)
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=1, keepdims=True)
        precision = counts.diagonal() / counts.sum(0)
    recall = shares.diagonal()
    rates = [[percent(r, 1), percent(p, 1)] for r, p in zip(recall, precision, strict=True)]
    key = Aside(
        "Recall is the share of a class that is found, and precision the share of its predictions "
        "that are right."
    )
    if len(labels) <= _MOST_IN_A_MATRIX:
        rows = [[label, *map(_count, counts[at]), *rates[at]] for at, label in enumerate(labels)]
        titles = ["True class", *labels, "Recall", "Precision"]
        shades = [[0, *np.nan_to_num(own), 0, 0] for own in shares]
        text = "The held-out rows of each true class, by the class that was predicted for them:"
        return [text, TableBlock(titles, rows, range(1, len(titles)), shades=shades), key]
    mistakes = counts - np.diag(counts.diagonal())
    rivals = [labels[own.argmax()] if own.any() else "" for own in mistakes]
    rows = [
        [labels[at], _count(counts[at].sum()), *rates[at], rivals[at]]
        for at in np.argsort(recall, kind="stable")[:_MOST_CLASSES]
    ]
    titles = ["True class", "Rows", "Recall", "Precision", "Most often taken for"]
    which = f"{len(rows)} of the {len(labels)}" if len(rows) < len(labels) else "the"
    text = f"On the held-out rows, {which} classes, the hardest first:"
    return [text, TableBlock(titles, rows, (1, 2, 3)), key]


def _count(weight: float) -> str:
    return f"{weight:,.0f}" if weight == round(weight) else amount(weight)


def _calibration(
    inputs: ReportInputs, truth: np.ndarray, answer: Forecast, weights: np.ndarray
) -> list[Block]:
    if answer.probabilities is None:
        return ["This model gives no probabilities, so it has no calibration to check."]
    event = None if inputs.all_classes else inputs.event
    name = "the predicted class" if event is None else inputs.subject.output.phrase
    curve = reliability_of(answer.probabilities, truth, weights, event)
    error = np.average(np.abs(curve.promised - curve.observed), weights=curve.rows)
    drawn = picture(lambda ax: draw_reliability(ax, curve, name), f"Calibration of {name}")
    text = (
        f"Among held-out rows with a like probability of {name}, that probability differs from "
        f"the observed frequency by {100 * error:.1f} percentage points on average. A calibrated "
        "model lies on the dashed line, give or take the 95% bars."
    )
    return [text, Gallery([drawn])]


def coverage(inputs: ReportInputs, assessment: Assessment) -> PageSection:
    if not inputs.model.predictor.has_distribution:
        text = f"This {inputs.model.name} gives no intervals, so there is none to check."
        return PageSection("coverage", "Interval coverage", [text])
    parts = []
    for model, rows in assessment.fits:
        kept, _ = sampled(np.sign(rows.frequencies), _MOST_COVERED // len(assessment.fits))
        rows = rows[kept]
        truth = rows.truth()[:, inputs.at]
        intervals = intervals_of(model, model.parse(rows.inputs), inputs.at)
        parts.append((intervals.transpose(1, 0, 2), truth, rows.frequencies))
    bounds, truth, weights = map(np.concatenate, zip(*parts, strict=True))
    curve = coverage_of(bounds.transpose(1, 0, 2), truth, weights)
    widths = np.median(bounds[..., 1] - bounds[..., 0], axis=0)
    every = zip(curve.promised, curve.observed, *curve.bounds(), widths, strict=True)
    table = [
        [f"{level:.0%}", percent(share, 1), f"{low:.0%} to {high:.0%}", amount(width)]
        for level, share, low, high, width in every
        if level in _QUOTED
    ]
    at, name = list(curve.promised).index(0.9), inputs.target.name
    low, high = (side[at] for side in curve.bounds())
    judged = (
        "too few" if high < 0.9 else "more than needed" if low > 0.9 else "in line with its level"
    )
    text = f"The 90% interval holds {name} in {percent(curve.observed[at], 1)} of {len(truth):,} "
    text += f"held-out rows, which is {judged}." if assessment.is_held_out else "training rows."
    method = assessment.description
    if isinstance(family := inputs.model.predictor.family, LogLinkFamily) and family.allows_zero:
        method += " Bounds cannot split the rows that share a value, such as 0, so they cover more."
    if inputs.model.conformal is not None and assessment.fits[0].model.conformal is None:
        method += " The copies lack the calibration that conformalize gave the model itself."
    drawn = picture(lambda ax: draw_coverage(ax, curve, name), "Coverage at each level")
    grid = TableBlock(["Level", "Covered", "95% range", "Median width"], table, (1, 2, 3), [2])
    return PageSection(
        "coverage", "Interval coverage", [text, Gallery([drawn, grid]), Aside(method)]
    )
