"""How good the model is, in plain words, beside a constant and a linear model."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from nnstat._errors import counted
from nnstat._report.blocks import Aside, Block, Caution, Lead, PageSection, TableBlock, Tiles
from nnstat._report.inputs import ReportInputs
from nnstat._report.wording import amount, in_words, percent
from nnstat._scoring.forecasts import Forecast
from nnstat._scoring.metrics import Metrics, log_losses, metrics_by_target
from nnstat._scoring.rates import deviances
from nnstat._scoring.refits import HeldOutResults

_RIVALS = {"model": "This model", "linear": "Linear model", "constant": "Constant"}
_METRICS = {
    "deviance": "Deviance",
    "actual_over_expected": "Actual over expected",
    "gini": "Gini",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "accuracy": "Accuracy",
    "log_loss": "Log loss",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "brier": "Brier score",
}
_MOST_TARGETS = 12
_SLIGHT, _SLIGHT_DEVIANCE = 0.01, 0.001
"""A smaller share of the loss is no clear gain, however many rows show it. Rare events leave
nearly all of a deviance to chance."""


class Gain(NamedTuple):
    """The share of a rival's mean loss that the model saves, and half its 95% interval."""

    share: float
    margin: float
    slight: float = _SLIGHT

    @property
    def sign(self) -> int:
        return int(np.sign(self.share)) if abs(self.share) > max(self.margin, self.slight) else 0

    def in_words(self, rival: str) -> str:
        if not math.isfinite(self.share):
            return f"above that of {rival}, which has none"
        side = "below" if self.share >= 0 else "above"
        margin = f" (± {percent(self.margin)})" if math.isfinite(self.margin) else ""
        return f"{percent(abs(self.share))}{margin} {side} that of {rival}"


def verdict(
    inputs: ReportInputs, held_out: HeldOutResults, cautions: Sequence[Caution]
) -> PageSection:
    shown = [Aside(text)] if (text := inputs.what_is_shown()) else []
    if not held_out.answers:
        advice = f"{held_out.method} Pass test rows to score the model."
        return PageSection(
            "verdict", "Verdict", [Lead("There is no held-out score."), advice, *shown]
        )
    each = {name: metrics_by_target(held_out.rows, held_out.answers[name]) for name in _RIVALS}
    own = each["model"][inputs.target.name]
    loss, gains = _gains(inputs, held_out)
    blocks: list[Block] = [
        Lead(_judgement(gains)),
        f"On {counted(len(held_out.rows), 'held-out row')}, {_plainly(inputs, own)} "
        f"Its {loss} is {gains['constant'].in_words('a constant guess')}, and "
        f"{gains['linear'].in_words('a linear model')}.",
    ]
    if cautions:
        titles = in_words(list(dict.fromkeys(caution.title.lower() for caution in cautions)))
        blocks.append(Caution("Read the warnings", f"They concern: {titles}."))
    weighted = "" if held_out.rows.weights is None else " Rows count by their weights."
    constant = "the classes' shares" if inputs.target.classes else "the mean"
    linear = "logistic" if inputs.target.classes else "ridge"
    most = "10,000"
    if family := held_out.rows.family:
        constant = "one rate for all rows" if inputs.model.encoding.offset is not None else constant
        linear, most = family.title, "100,000"
    units = "groups" if inputs.is_grouped and held_out.rows.groups is not None else "rows"
    blocks += [
        Tiles(_tiles(own, gains, loss)),
        _table(inputs, each),
        Aside(
            f"Held-out scores: {held_out.method}.{weighted} The constant is {constant}, and the "
            f"linear model is {linear} regression on the same columns, fitted to at most {most} "
            f"rows. Each ± is a 95% interval for the choice of scored {units}, taken as "
            "independent."
        ),
    ]
    return PageSection("verdict", "Verdict", blocks + shown)


def _gains(inputs: ReportInputs, held_out: HeldOutResults) -> tuple[str, dict[str, Gain]]:
    truth = held_out.rows.truth()[:, inputs.at]
    answers = {name: answer[inputs.at] for name, answer in held_out.answers.items()}
    family = held_out.rows.family
    name = "deviance" if family else "squared error"
    if inputs.target.classes:
        name = "error rate" if answers["model"].probabilities is None else "log loss"

    def losses(answer: Forecast) -> np.ndarray:
        if name == "log loss" and answer.probabilities is not None:
            return log_losses(truth.astype(int), answer.probabilities)
        if inputs.target.classes:
            return (answer.point != truth).astype(float)
        if family:
            return deviances(family, truth, answer.point, held_out.rows.frequencies)
        return ((answer.point - truth) / (np.abs(truth).max() or 1)) ** 2

    own = losses(answers.pop("model"))
    return name, {rival: _gain(own, losses(answer), held_out) for rival, answer in answers.items()}


def _gain(own: np.ndarray, theirs: np.ndarray, held_out: HeldOutResults) -> Gain:
    """The delta method for a ratio of paired means, with each group as one unit."""
    weights, groups = held_out.rows.frequencies, held_out.rows.groups
    if not (total := weights @ theirs):
        return Gain(-math.inf, 0) if weights @ own else Gain(0, 0)
    ratio = float(weights @ own / total)
    influence = (weights * (own - ratio * theirs) / total)[weights > 0]
    if groups is not None:
        influence = np.bincount(np.unique(groups[weights > 0], return_inverse=True)[1], influence)
    if (units := len(influence)) < 2:
        return Gain(1 - ratio, math.inf)
    error = math.sqrt(influence @ influence * units / (units - 1))
    slight = _SLIGHT_DEVIANCE if held_out.rows.family else _SLIGHT
    return Gain(1 - ratio, float(stdtrit(units - 1, 0.975)) * error, slight)


def _judgement(gains: dict[str, Gain]) -> str:
    constant, linear = gains["constant"].sign, gains["linear"].sign
    if constant <= 0:
        first = "does worse than" if constant else "does not clearly beat"
        rest = ", and a linear model does better." if linear < 0 else "."
        return f"The model {first} a constant guess{rest}"
    return {
        1: "The model clearly beats both a constant guess and a linear model.",
        0: "The model beats a constant guess, but is not clearly better than a linear model.",
        -1: "The model beats a constant guess, but a linear model does better.",
    }[linear]


def _plainly(inputs: ReportInputs, own: Metrics) -> str:
    name = inputs.target.name
    if inputs.target.classes:
        return f"it gets {name} right {percent(own['accuracy'])} of the time."
    if "gini" in own:
        ratio, gini = (_spelt(metric, own[metric]) for metric in ("actual_over_expected", "gini"))
        return (
            f"the total of {name} is {ratio} times the predicted one, and the Gini index is {gini}."
        )
    miss, share = amount(own["mae"]), percent(own["r2"]) if own["r2"] > 0 else "none"
    return f"it is off by {miss} on average, and explains {share} of the variance of {name}."


def _tiles(own: Metrics, gains: dict[str, Gain], loss: str) -> list[tuple[str, str]]:
    first = "deviance", "gini", "r2", "rmse", "accuracy", "roc_auc", "log_loss"
    names = [name for name in first if name in own]
    tiles = [(_spelt(name, own[name]), f"held-out {_in_a_sentence(name)}") for name in names[:2]]
    for rival, title in (("constant", "a constant"), ("linear", "a linear model")):
        if math.isfinite(share := gains[rival].share):
            change = f"{'−' if share > 0 else '+' * (share < 0)}{percent(abs(share))}"
            tiles.append((change, f"{loss} against {title}"))
    return tiles


def _table(inputs: ReportInputs, each: dict[str, dict[str, Metrics]]) -> TableBlock:
    metrics, several = list(each["model"][inputs.target.name]), len(inputs.targets) > 1
    names = list(dict.fromkeys([inputs.target.name, *each["model"]]))[:_MOST_TARGETS]
    rows = [
        [f"{name}: {title.lower()}" if several else title]
        + [_spelt(metric, each[rival][name][metric]) for metric in metrics]
        for name in names
        for rival, title in _RIVALS.items()
    ]
    corner = f"{len(names)} of {len(inputs.targets)} targets" * (len(names) < len(inputs.targets))
    titles = [corner, *(_METRICS[metric] for metric in metrics)]
    return TableBlock(titles, rows, range(1, len(titles)), range(0, len(rows), len(_RIVALS)))


def _in_a_sentence(metric: str) -> str:
    title = _METRICS[metric]
    return title if title.isupper() or metric == "gini" else title.lower()


def _spelt(metric: str, value: float) -> str:
    if metric in ("rmse", "mae", "deviance") or not abs(value) < 100:
        return amount(value, 4)
    return f"{100 * value:.1f}%" if metric == "accuracy" else f"{value:.3f}".replace("-", "−")
