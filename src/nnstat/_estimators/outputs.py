"""Which of a model's classes or targets an explanation is about."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError, listing


class Output(NamedTuple):
    position: int
    """Among `classes_`, or among the targets."""
    label: Any
    phrase: str
    """For titles: "mass", or "species = Adelie"."""


def target_names(model: Any) -> tuple[str, ...]:
    """Nameless targets are y, or y0, y1, …"""
    if names := getattr(model, "_target_names", ()):
        return tuple(names)
    if getattr(model, "kernel", "") == "precomputed":
        return ("y",)
    # Estimators record the count in different ways, but all show it in the answer for a row.
    with warnings.catch_warnings(action="ignore"):
        count = int(np.size(model.predict(model.encoder_._typical_rows().take(slice(1)))))
    return ("y",) if count == 1 else tuple(f"y{at}" for at in range(count))


def choose_output(model: Any, output: Any) -> Output:
    """The second of two classes or the only target, unless `output` names another."""
    names = target_names(model)
    of_classes = hasattr(model, "classes_") and len(names) == 1
    labels = model.classes_.tolist() if of_classes else list(names)
    kind = "class" if of_classes else "target"
    if output is None:
        if len(labels) > 1 + of_classes:
            raise InputError(f"Say which {kind} is meant: pass output= one of {listing(labels)}.")
        position = len(labels) - 1
    elif output in labels:
        position = labels.index(output)
    elif str(output) in (spelt := [str(label) for label in labels]):
        position = spelt.index(str(output))
    elif not of_classes and isinstance(output, int | np.integer) and 0 <= output < len(labels):
        position = int(output)
    else:
        raise InputError(f"output={output!r} is no {kind} of the model. Use {listing(labels)}.")
    label = labels[position]
    return Output(position, label, f"{names[0]} = {label}" if of_classes else label)
