"""The choices of --model, and the estimators that they stand for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import nnstat
from nnstat._errors import InputError, suggestion, warn
from nnstat._scoring.tasks import TASKS


@dataclass(frozen=True)
class ModelKind:
    """The public class for each task that a model can do, and the command line's own defaults."""

    regression: str | None = None
    classification: str | None = None
    multi_label: str | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    streams: bool = False

    @property
    def only_task(self) -> str | None:
        tasks = [task for task in TASKS if getattr(self, task)]
        return tasks[0] if len(tasks) == 1 else None


MODEL_KINDS = {
    "auto": ModelKind("TabularRegressor", "TabularClassifier", "MLPClassifier", streams=True),
    "mlp": ModelKind("MLPRegressor", "MLPClassifier", "MLPClassifier", streams=True),
    "mdn": ModelKind("MDNRegressor", streams=True),
    "svm": ModelKind("SVR", "SVC", defaults={"standardize": True, "C": "cv", "gamma": "cv"}),
    "linear-svm": ModelKind(classification="LinearSVC", defaults={"standardize": True}),
    "perceptron": ModelKind(classification="Perceptron", defaults={"standardize": True}),
}

_FLAGS = {
    "effort": "--effort",
    "time_limit": "--time-limit",
    "checkpoint": "--checkpoint",
    "loss": "--loss",
    "exposure": "--exposure",
    "monotonic_cst": "--increasing or --decreasing",
    "n_jobs": "--jobs",
    "categorical_features": "--categorical",
    "text_features": "--text",
}
"""The flag that sets each parameter."""
_OF_PACE, _OF_NETWORKS = (
    {"effort", "time_limit", "checkpoint"},
    {"loss", "exposure", "monotonic_cst"},
)


def kind_named(name: str) -> ModelKind:
    if name not in MODEL_KINDS:
        raise InputError(f"There is no --model {name!r}. {suggestion(name, list(MODEL_KINDS))}")
    return MODEL_KINDS[name]


def build(name: str, job: str, flags: Mapping[str, Any], settings: Mapping[str, Any]) -> Any:
    """An estimator for `job`, a field of `ModelKind`. `flags` apply where it has the parameter."""
    from nnstat._estimators.rules import check_parameters

    kind = kind_named(name)
    if (class_name := getattr(kind, job)) is None:
        able = [other for other, entry in MODEL_KINDS.items() if getattr(entry, job)]
        wanted = "several class targets" if job == "multi_label" else job
        raise InputError(f"--model {name} does not do {wanted}. Use --model {' or '.join(able)}.")
    estimator = getattr(nnstat, class_name)()
    known = estimator.get_params()
    for parameter in settings:
        if parameter not in known:
            advice = suggestion(parameter, list(known))
            if name == "auto" and parameter in nnstat.MLPClassifier().get_params():
                advice = "Add --model mlp to specify one network yourself."
            raise InputError(f"--set: {class_name} has no parameter {parameter!r}. {advice}")
    given = {parameter: value for parameter, value in flags.items() if value is not None}
    if "text_features" in given.keys() - known.keys():
        remedy = "Fit one target at a time" if name == "auto" else "Use --model auto"
        raise InputError(
            f"--text needs the ensemble, and {class_name} cannot learn from free text. {remedy}, "
            "or leave --text out.",
            kind="unsupported_model",
        )
    for parameter in sorted(given.keys() & _OF_NETWORKS - known.keys()):
        flag, remedy = _FLAGS[parameter], "--model auto or mlp"
        remedy = f"--task regression with {remedy}" if parameter != "monotonic_cst" else remedy
        raise InputError(
            f"{class_name} cannot heed {flag}. Use {remedy}, or leave it out.",
            kind="unsupported_model",
        )
    if "loss" in given and "exposure" not in known:
        raise InputError(f"--loss is for networks. For {class_name}, use --set loss=.")
    for parameter in sorted(given.keys() & _OF_PACE - known.keys()):
        warn(f"{_FLAGS[parameter]} has no effect on {class_name}.", kind="unused_argument")
    for parameter in sorted(given.keys() & _FLAGS.keys() & settings.keys()):
        ours, theirs = given[parameter], settings[parameter]
        if theirs != (tuple(ours) if isinstance(ours, list) else ours):
            message = f"--set {parameter} takes the place of {_FLAGS[parameter]}. Give only one."
            warn(message, kind="unused_argument")
    usable = {key: value for key, value in {**kind.defaults, **given}.items() if key in known}
    estimator.set_params(**{**usable, **settings})
    check_parameters(estimator, estimator._rules)  # noqa: SLF001  # --time hides cv from the fit
    return estimator
