"""The choices of --model, and the estimators that they stand for."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import nnstat
from nnstat._errors import InputError, suggestion, warn
from nnstat._scoring.tasks import TASKS


@dataclass(frozen=True)
class Family:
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


FAMILIES = {
    "auto": Family("TabularRegressor", "TabularClassifier", "MLPClassifier", streams=True),
    "mlp": Family("MLPRegressor", "MLPClassifier", "MLPClassifier", streams=True),
    "mdn": Family("MDNRegressor", streams=True),
    "svm": Family("SVR", "SVC", defaults={"standardize": True, "C": "cv", "gamma": "cv"}),
    "linear-svm": Family(classification="LinearSVC", defaults={"standardize": True}),
    "perceptron": Family(classification="Perceptron", defaults={"standardize": True}),
}

_FLAGS = {"effort": "--effort", "time_limit": "--time-limit", "checkpoint": "--checkpoint"}
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"There is no --model {name!r}. {suggestion(name, list(FAMILIES))}")
    return FAMILIES[name]


def build(name: str, job: str, flags: Mapping[str, Any], settings: Mapping[str, Any]) -> Any:
    """An estimator for `job`, a field of `Family`. `flags` apply where it has the parameter."""
    family = family_named(name)
    if (class_name := getattr(family, job)) is None:
        able = [other for other, entry in FAMILIES.items() if getattr(entry, job)]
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
    for parameter in given.keys() & _FLAGS.keys() - known.keys():
        warn(f"{_FLAGS[parameter]} has no effect on {class_name}.")
    usable = {key: value for key, value in {**family.defaults, **given}.items() if key in known}
    return estimator.set_params(**{**usable, **settings})


def parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    """NAME=VALUE, where a value is a Python literal in which words need no quotes."""
    settings = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not (name and equals and text):
            raise InputError(f"--set takes NAME=VALUE, such as --set alpha=0.1, not {pair!r}.")
        try:
            value = _literal(ast.parse(text, mode="eval").body)
        except (SyntaxError, ValueError, TypeError, RecursionError):
            if not re.fullmatch(r"[\w.-]+", text):
                raise InputError(
                    f"--set {pair}: the value is not understood. Write a number, a word, "
                    "a list such as 16,8 or a dict such as {yes:3,no:1}."
                ) from None
            value = text
        settings[name.replace("-", "_")] = value
    return settings


def _literal(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(id=word):
            return _CONSTANTS.get(word.lower(), word)
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(_literal, items))
        case ast.Dict(keys=keys, values=values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_literal(operand)
        case ast.Constant(value=value):
            return value
    raise ValueError("not a literal")
