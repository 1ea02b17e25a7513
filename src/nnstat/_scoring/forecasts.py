"""A model's answers in one form, whatever its task and however many targets it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._model.record import Model
from nnstat._scoring.targets import Target, spelt


@dataclass(frozen=True)
class Forecast:
    """For one target: values or positions among the classes, and any probabilities of those."""

    point: np.ndarray
    probabilities: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "Forecast":
        chances = None if self.probabilities is None else self.probabilities[rows]
        return Forecast(self.point[rows], chances)

    @classmethod
    def likeliest(cls, probabilities: np.ndarray) -> "Forecast":
        return cls(probabilities.argmax(axis=1), probabilities)


def targets_of(model: Model) -> tuple[Target, ...]:
    """The targets as the model itself knows them."""
    classes, names = tuple(model.targets.classes.tolist()), model.targets.titles
    classes = (0, 1) if classes and len(names) > 1 else classes
    return tuple(Target(name, classes, tuple(map(spelt, classes))) for name in names)


def forecast(model: Model, inputs: Any, targets: Sequence[Target]) -> list[Forecast]:
    if not targets[0].classes:
        return from_output(model.predict(inputs), model, targets)
    if model.predictor.has_probabilities:
        return from_output(model.probabilities(inputs), model, targets)
    labels, rows = np.unique(model.predict(inputs), return_inverse=True)
    return [Forecast(np.array([targets[0].code_of(label) for label in labels.tolist()])[rows])]


def from_output(output: np.ndarray, model: Model, targets: Sequence[Target]) -> list[Forecast]:
    """Split a regressor's predictions, or a classifier's probabilities, by target."""
    columns = output.reshape(len(output), -1)
    if not targets[0].classes:
        return [Forecast(column) for column in columns.T]
    if len(targets) > 1:
        return [Forecast.likeliest(np.column_stack([1 - yes, yes])) for yes in columns.T]
    # A model that was fitted on part of the rows may not know every class.
    probabilities = np.zeros((len(output), len(targets[0].classes)), output.dtype)
    known = [targets[0].code_of(label) for label in model.targets.classes.tolist()]
    probabilities[:, known] = output
    return [Forecast.likeliest(probabilities)]


def joined(parts: Sequence[Sequence[Forecast]]) -> list[Forecast]:
    """The forecasts for several sets of rows, one after another."""
    result = []
    for pieces in zip(*parts, strict=True):
        chances = [piece.probabilities for piece in pieces if piece.probabilities is not None]
        points = np.concatenate([piece.point for piece in pieces])
        result.append(Forecast(points, np.concatenate(chances) if chances else None))
    return result
