"""Signs that the scores promise more than the model will deliver."""

from collections.abc import Iterator

import numpy as np

from nnstat._errors import counted
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._report.blocks import Caution
from nnstat._report.determination import determination
from nnstat._report.inputs import ReportInputs
from nnstat._report.wording import in_words, percent
from nnstat._scoring.refits import HeldOutResults
from nnstat._scoring.tally import Tally
from nnstat._table.columns import _IDENTIFIER_NAME
from nnstat._table.variables import Variable, dense
from nnstat.explain._mixing import sampled

_GIVEAWAY = 0.95
_MOST_ROWS = 5000
_MOST_CHECKED = 2000
"""Columns, to bound the time on a very wide matrix."""
_FEWEST_SERIALS = 20
_FEW_ROWS, _ROWS_PER_COLUMN, _FEW_OF_A_CLASS = 100, 10, 20
_WHY_NOT_TEXT = (
    "another value in most rows. The ensemble can learn from the words of a column that is named "
    "in text_features (--text)."
)
_TITLES = {
    "target_leak": "A likely leak",
    "copied_rows": "Repeated rows",
    "missing_code": "A code for missing values",
    "extreme_value": "An extreme value",
    "weight_scale": "Weights",
    "continuous_category": "Numbers as categories",
}


def cautions(inputs: ReportInputs, held_out: HeldOutResults) -> list[Caution]:
    leaks = [finding.column for finding in inputs.checks if finding.kind == "target_leak"]
    return [
        *(Caution("The rows given", caveat) for caveat in held_out.caveats),
        *(Caution(_TITLES.get(f.kind or "", "The data"), f.message) for f in inputs.checks),
        *(list(_giveaways(inputs, leaks)) or ([] if leaks else _perfection(inputs, held_out))),
        *_identifiers(inputs),
        *_imbalance(inputs),
        *_scarcity(inputs),
        *_circumstances(inputs),
        *(Caution("Reading the file", doubt) for doubt in inputs.reading.get("doubts", ())),
    ]


def _giveaways(inputs: ReportInputs, leaks: list[str | None]) -> Iterator[Caution]:
    """Columns that come close to being a leak, other than those that the check has named."""
    kept, _ = sampled(inputs.examples.frequencies, inputs.subject.most_rows(_MOST_ROWS))
    rows, target = dense(inputs.parsed.take(kept)), inputs.target
    truth = inputs.truth[kept, inputs.at]
    telling = [
        variable.name
        for variable in inputs.subject.used[:_MOST_CHECKED]
        if variable.name not in leaks
        and determination(variable, variable.values(rows), truth, bool(target.classes)) > _GIVEAWAY
    ]
    if telling:
        how = "each all but determine" if telling[1:] else "alone all but determines"
        yield Caution(
            "A possible leak",
            f"{in_words(telling)} {how} {target.name}. If a column is derived from the target, or "
            "is known only afterwards, no score here will hold in use: leave it out and fit again.",
        )


def _perfection(inputs: ReportInputs, held_out: HeldOutResults) -> Iterator[Caution]:
    if not held_out.answers or len(held_out.rows) < 2 * _FEW_ROWS:
        return
    own = Tally.of(held_out.rows, held_out.answers["model"]).scores()["metrics"]
    if own.get("r2", 0) > 0.999 or own.get("accuracy", 0) == 1:
        yield Caution(
            "A possible leak",
            "The held-out scores are all but perfect. Check that the target cannot be computed "
            "from columns that will be unknown when a prediction is needed.",
        )


def _identifiers(inputs: ReportInputs) -> Iterator[Caution]:
    columns = [
        variable.column for variable in inputs.subject.variables if not variable.column.basis
    ]
    for kind, title in (("identifier", "An identifier column"), ("text", "Free text")):
        if names := [column.name for column in columns if column.kind == kind]:
            what = _WHY_NOT_TEXT if kind == "text" else "values that only name rows."
            yield Caution(title, f"The model leaves out {in_words(names)}, for having {what}")
    if used := [
        variable.name
        for variable in inputs.subject.used[:_MOST_CHECKED]
        if _is_serial(variable, variable.values(inputs.parsed))
    ]:
        yield Caution(
            "An identifier column",
            f"The model uses {in_words(used)}, in which every row has a value of its own, like a "
            "serial number. What it learns from that may not hold for new rows.",
        )


def _is_serial(variable: Variable, values: np.ndarray) -> bool:
    """Whole numbers or levels that never repeat, and are named so or leave next to none out."""
    if variable.column.kind not in ("number", "category") or len(values) < _FEWEST_SERIALS:
        return False
    if (values != np.round(values)).any() or len(np.unique(values)) < len(values):
        return False
    is_named_so = _IDENTIFIER_NAME.fullmatch(variable.name.strip())
    return bool(is_named_so or np.ptp(values) < 2 * len(values))


def _imbalance(inputs: ReportInputs) -> Iterator[Caution]:
    if not (labels := inputs.target.labels):
        return
    shares = (mass := inputs.class_weights(inputs.at)) / mass.sum()
    if len(rare := np.flatnonzero(shares < 0.3 / len(labels))):
        names = in_words([f"{labels[at]} ({percent(shares[at])})" for at in rare])
        yield Caution(
            "Class imbalance",
            f"Few rows have {inputs.target.name} = {names}. Always answering "
            f"{labels[shares.argmax()]} is right {percent(shares.max())} of the time, so accuracy "
            "says little: read the other scores, and the share of each class that is found.",
        )


def _scarcity(inputs: ReportInputs) -> Iterator[Caution]:
    rows, used = int(np.count_nonzero(inputs.examples.frequencies)), len(inputs.subject.used)
    facts = []
    if rows < max(_FEW_ROWS, _ROWS_PER_COLUMN * used):
        facts.append(f"{counted(rows, 'row')} for {counted(used, 'column')}")
    if labels := inputs.target.labels:
        counts = inputs.class_weights(inputs.at, counted=True)
        if counts.min() < _FEW_OF_A_CLASS:
            facts.append(f"{counted(int(counts.min()), 'row')} of {labels[counts.argmin()]}")
    if (groups := inputs.examples.groups) is not None:
        count = len(np.unique(groups))
        facts += [counted(count, "group")] * (count < _FEW_OF_A_CLASS)
    if facts:
        yield Caution(
            "Too few rows",
            f"The table has only {in_words(facts)}. Scores, importance and effects could come out "
            "quite differently on another sample.",
        )


def _circumstances(inputs: ReportInputs) -> Iterator[Caution]:
    model = inputs.model
    class_weight = inputs.estimator.get_params().get("class_weight")
    if class_weight is not None:
        what = "probabilities" if inputs.subject.has_probabilities else "decisions"
        yield Caution(
            "Class weights",
            f"The model was fitted with class_weight={class_weight!r}, which shifts its {what} "
            "towards the classes of more weight, and away from how often they occur. The "
            "baselines have no such weights, and neither have the scores.",
        )
    if isinstance(model.predictor, EnsemblePredictor) and model.predictor.stopped_by_time:
        yield Caution("A fit cut short", "time_limit stopped the training. More time may help.")
    if inputs.is_training and (known := model.circumstances) is not None:
        weighted = bool(known.weights) and class_weight is None
        omitted = ["weights"] * (weighted and inputs.examples.weights is None)
        omitted += ["groups"] * (bool(known.groups) and inputs.examples.groups is None)
        if omitted:
            yield Caution(
                "The rows given",
                f"The model was fitted with {in_words(omitted)}, which this report was not given. "
                "Its scores and baselines treat the rows as equal and independent.",
            )
