"""Which variables matter, and how the prediction moves with each."""

import contextlib

import numpy as np
from matplotlib.axes import Axes

from nnstat._errors import InputError
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._report.assessment import Assessment
from nnstat._report.blocks import Aside, Block, Gallery, PageSection, Picture, TableBlock
from nnstat._report.inputs import ReportInputs
from nnstat._report.pictures import picture
from nnstat._report.wording import amount, in_words
from nnstat.explain._effects import Curve, Effects
from nnstat.explain._importance import Importances, measure
from nnstat.plot._canvas import literal
from nnstat.plot._effect import MOST_LEVELS, draw_effect, has_levels
from nnstat.plot._importance import MOST_BARS, draw_importance

MOST_EFFECTS = 8


def drivers(inputs: ReportInputs, assessment: Assessment) -> list[PageSection]:
    ranked = importances_in(inputs, assessment)
    return [_importance(ranked, assessment), _effects(inputs, curves_of(inputs, ranked))]


def importances_in(inputs: ReportInputs, assessment: Assessment) -> Importances:
    """Of the variables that the model uses, in the mean over the fits."""
    parts, sizes = [], []
    for model, rows in assessment.fits:
        truth = rows.truth()[:, inputs.at]
        truth = truth.astype(int) if inputs.target.classes else truth
        weights = rows.frequencies * (truth >= 0 if inputs.target.classes else 1)
        subject, parsed = inputs.subject_of(model), model.parse(rows.inputs)
        effort = 1 / len(assessment.fits)
        parts.append(
            measure(subject, parsed, truth, weights, rows.groups, inputs.all_classes, effort)
        )
        sizes.append(weights.sum())
    shares = np.array(sizes) / sum(sizes)
    used = np.flatnonzero([variable.column.is_input for variable in inputs.subject.variables])
    rises = shares @ np.array([part.rises[used] for part in parts])
    errors = np.hypot.reduce(shares[:, None] * np.array([part.errors[used] for part in parts]))
    names = [inputs.subject.variables[at].name for at in used]
    return Importances(names, rises, errors, parts[0].loss).ranked()


def curves_of(inputs: ReportInputs, ranked: Importances, most: int = MOST_EFFECTS) -> list[Curve]:
    """For the most important variables. Text has none, nor has one with only missing values."""
    by_name = {variable.name: variable for variable in inputs.subject.used}
    # A confidence band takes rows as independent, unless the members were fitted to whole groups.
    banded = _can_afford_bands(inputs) and not inputs.has_new_groups
    effects = Effects(inputs.subject, inputs.parsed, inputs.examples.frequencies, banded)
    curves = []
    for name in [name for name in ranked.names if not by_name[name].column.basis][:most]:
        with contextlib.suppress(InputError):
            curves.append(effects.curve(by_name[name]))
    return curves


def _can_afford_bands(inputs: ReportInputs) -> bool:
    return isinstance(inputs.model.predictor, EnsemblePredictor) or inputs.can_afford_inference


def reliance(ranked: Importances, where: str) -> str:
    """A column that outranks one that clearly matters is not called needless."""
    names, is_clear = np.array(ranked.names, object), ranked.rises > 2 * ranked.errors
    if not is_clear.any():
        return f"On {where} rows, no column clearly matters: shuffling any one changes little."
    leading = np.flatnonzero(is_clear)[:3]
    is_ahead = ~is_clear & (np.arange(len(names)) < leading[-1])
    most = "clearly relies" if is_ahead.any() else "relies most"
    text = f"On {where} rows, the model {most} on {in_words(names[leading].tolist())}."
    if ahead := names[is_ahead].tolist():
        text += f" It may rely as much on {in_words(ahead)}, but that is less certain."
    if rest := names[~is_clear & ~is_ahead].tolist():
        text += f" It does not clearly need {in_words(rest)}, given the others."
    return text


def _importance(ranked: Importances, assessment: Assessment) -> PageSection:
    names, rises, errors = ranked.names[:MOST_BARS], ranked.rises, ranked.errors
    text = reliance(ranked, "held-out" if assessment.is_held_out else "training")
    rows = [[name, amount(rises[at]), amount(errors[at], 2)] for at, name in enumerate(names)]
    drawn = picture(
        lambda ax: draw_importance(ax, ranked), "Importance of each column", 0.9 + 0.27 * len(names)
    )
    method = Aside(
        f"The rise in the mean {ranked.loss} when one column is shuffled, with 95% intervals. "
        f"{assessment.description} Columns that can stand in for each other each look less "
        "important."
    )
    grid = TableBlock(["Column", "Importance", "Standard error"], rows, (1, 2))
    return PageSection("importance", "Importance", [text, Gallery([drawn, grid]), method])


def _effects(inputs: ReportInputs, curves: list[Curve]) -> PageSection:
    texts = [variable.name for variable in inputs.subject.used if variable.column.basis]
    used, about_text = sum(v.column.is_input for v in inputs.subject.used) - len(texts), []
    if texts:
        about_text = [f"Free text ({in_words(texts)}) has no order, so it has no curve."]
    if texts and not curves:
        return PageSection("effects", "Effects", about_text)
    which = "each column" if len(curves) == used else f"the top {len(curves)} of {used:,} columns"
    blocks: list[Block] = [
        f"How the predicted {inputs.subject.response_name} moves with {which}, relative to its "
        "average. These are associations in the model, not what a change would cause.",
        Gallery([_drawn(inputs, curve) for curve in curves]),
        *about_text,
    ]
    bands = "This model has no valid confidence band on these rows, so none is drawn."
    if any(curve.half_widths is not None for curve in curves):
        bands = "The 95% confidence bands hold at each value by itself."
    elif not _can_afford_bands(inputs):
        bands = "Confidence bands are left out, as they would take long on a table of this size."
    method = (
        "Accumulated local effects: each step of a number is measured only on rows that lie there, "
        f"and levels are compared on all rows. The marks under a line are quantiles. {bands}"
    )
    return PageSection("effects", "Effects", [*blocks, Aside(method)])


def _drawn(inputs: ReportInputs, curve: Curve) -> Picture:
    """Under the variable's name, and with short labels, as the section names what is predicted."""
    name, subject = curve.variable.name, inputs.subject
    kind = "probability" if subject.has_probabilities else "decision value"

    def draw(ax: Axes) -> None:
        draw_effect(ax, curve._replace(response=kind if subject.classifies else "the prediction"))
        ax.set_title(literal(name, most=40), loc="left", fontsize=10, fontweight="bold")
        named = ax.yaxis.label if has_levels(curve) else ax.xaxis.label
        named.set_text(named.get_text().removeprefix(literal(name)))

    levels = min(len(curve.effects), MOST_LEVELS) if has_levels(curve) else 0
    span = amount(float(np.ptp(curve.effects)))
    description = f"Effect of {name} on {curve.response}, which spans {span}"
    return picture(draw, description, max(2.7, 0.9 + 0.17 * levels))
