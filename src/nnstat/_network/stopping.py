"""Watching the loss: on held-out rows, and for lack of progress."""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from nnstat._files.records import storable
from nnstat._kernels.network.tape import Tape, aligned
from nnstat._network.architecture import Architecture
from nnstat._network.passes import add_collect, add_forward, add_loss
from nnstat._network.problem import Sample
from nnstat._sums import SquaredErrors


@storable("patience")
@dataclass
class Patience:
    """Runs out after more than `limit` losses in a row that beat the best by less than `tol`."""

    limit: float
    tol: float
    best: float = math.inf
    waited: int = 0

    def runs_out_at(self, loss: float) -> bool:
        self.waited = 0 if loss < self.best - self.tol else self.waited + 1
        self.best = min(self.best, loss)
        return self.waited > self.limit


class HeldOut:
    """Scores a network on rows that it does not train on, and keeps its best weights."""

    remembered: tuple[str, ...] = ("losses", "best", "best_outputs", "_least")
    """The attributes that last from one look to the next."""

    def __init__(self, architecture: Architecture, sample: Sample) -> None:
        self.architecture, self.sample = architecture, sample
        self.losses: list[float] = []
        self.best: np.ndarray | None = None
        self.best_outputs: np.ndarray | None = None
        self._least = math.inf
        n_rows = len(sample.rows)
        self._parameters = aligned(architecture.size, sample.dtype)
        self._tape = tape = Tape(sample.dtype, n_rows, n_rows, block=128)
        forward = add_forward(tape, architecture, self._parameters, sample.inputs, sample.rows)
        loss = add_loss(tape, architecture, forward, sample.truth, sample.rows)
        self.outputs = add_collect(tape, forward.outputs, n_rows)
        self.row_losses = add_collect(tape, loss.each, n_rows)[:, 0]

    def look(self, parameters: np.ndarray, done: float) -> Generator[float, None, float]:
        """Return the mean loss, yielding `done` at each pause."""
        self._parameters[:] = parameters
        for _ in self._tape.play():
            yield done
        loss = self._judge()
        self.losses.append(loss)
        if loss < self._least:
            self._least = loss
            self._keep()
        return loss

    def _judge(self) -> float:
        """The loss by which the latest outputs are compared."""
        return float(self.row_losses.sum(dtype=float)) / self.sample.mass

    def _keep(self) -> None:
        self.best, self.best_outputs = self._parameters.copy(), self.outputs.copy()


class ScoredHeldOut(HeldOut):
    """Also follows scikit-learn's score: accuracy, or R²."""

    remembered = (*HeldOut.remembered, "scores")

    def __init__(self, architecture: Architecture, sample: Sample) -> None:
        super().__init__(architecture, sample)
        self.scores: list[float] = []

    def _judge(self) -> float:
        outputs, targets, weights = self.outputs, self.sample.targets, self.sample.weights
        if not self.architecture.family.classifies:
            with np.errstate(all="ignore"):
                means = self.architecture.mean(outputs.astype(float))
                score = SquaredErrors.of(targets, means, weights).score()
        elif outputs.shape[1] > targets.shape[1]:
            score = np.average(outputs.argmax(axis=1) == targets[:, 0], weights=weights)
        else:
            score = np.average(((outputs > 0) == targets).all(axis=1), weights=weights)
        self.scores.append(float(score))
        return super()._judge()
