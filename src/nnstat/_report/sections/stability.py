"""How far an ensemble's members, or the copies of one model, disagree."""

import numpy as np
from matplotlib.axes import Axes

from nnstat._model.ensemble import EnsemblePredictor
from nnstat._report.assessment import Assessment
from nnstat._report.blocks import Aside, Gallery, PageSection
from nnstat._report.inputs import ReportInputs
from nnstat._report.pictures import picture
from nnstat._report.wording import amount, percent
from nnstat.explain._mixing import sampled
from nnstat.plot._canvas import canvas, literal
from nnstat.plot._residuals import scatter_sample

_MOST_ROWS = 2000


def stability(inputs: ReportInputs, assessment: Assessment) -> PageSection:
    kept, weights = sampled(inputs.examples.frequencies, inputs.subject.most_rows(_MOST_ROWS))
    copies = [fit.model for fit in assessment.fits]
    if isinstance(inputs.model.predictor, EnsemblePredictor):
        asked = inputs.model, inputs.parsed.take(kept), inputs.subject.output.position
        answers = inputs.model.predictor.member_means(*asked)[:, 1:]
        who = f"The ensemble's {answers.shape[1]} networks"
        meaning = (
            "Each had its own start and its own part of the rows, and their average is steadier."
        )
    elif len(copies) > 1:
        rows = inputs.examples.inputs[kept]
        answers = np.column_stack([inputs.subject_of(c).response(c.parse(rows)) for c in copies])
        who = f"This is a single model, with no members. Its {len(copies)} copies from the folds"
        meaning = "Each was fitted to its own part of the rows."
    else:
        text = "This is a single model, so it has no members to compare."
        return PageSection("stability", "Stability", [text])
    name = inputs.subject.response_name
    centres, spreads = answers.mean(axis=1), answers.std(1, ddof=1)
    typical, large = np.quantile(spreads, [0.5, 0.95], weights=weights, method="inverted_cdf")
    across = np.sqrt(np.cov(centres, aweights=weights, ddof=0))
    scale = f", or {percent(typical / across)} of that between rows" if across else ""
    text = (
        f"{who} differ in the predicted {name} by a standard deviation of {amount(typical, 2)} in "
        f"a typical row{scale}. In one row of twenty it exceeds {amount(large, 2)}."
    )

    def draw(ax: Axes) -> None:
        scatter_sample(canvas(ax), centres, spreads, np.ones(len(kept)))
        ax.set(xlabel=f"predicted {literal(name)}", ylabel="standard deviation", ylim=(0, None))

    method = f"{meaning} They share most of their rows, so this is no standard error."
    drawn = picture(draw, "Disagreement against the prediction", 2.7)
    return PageSection("stability", "Stability", [text, Gallery([drawn]), Aside(method)])
