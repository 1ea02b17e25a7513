"""Which of a model's classes or targets an explanation is about."""

from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError, listing
from nnstat._table.coding import Targets


class Output(NamedTuple):
    position: int
    """Among `classes_`, or among the targets."""
    label: Any
    phrase: str
    """For titles: "mass", or "species = Adelie"."""


def choose_output(targets: Targets, output: Any) -> Output:
    """The second of two classes or the only target, unless `output` names another."""
    names = targets.titles
    of_classes = targets.classifies and len(names) == 1
    labels = targets.classes.tolist() if of_classes else list(names)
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
