"""Training one member, on the rows outside a fold."""

import math
import time
from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nnstat._ensemble.folds import Fold
from nnstat._ensemble.recipe import Recipe
from nnstat._families.categorical import as_logits
from nnstat._network.architecture import Architecture, Network
from nnstat._network.monotone import reflected
from nnstat._network.problem import Penalties, Problem, Sample
from nnstat._network.starts import Start, starting_point
from nnstat._network.stochastic import Descent
from nnstat._network.stopping import HeldOut

_LOGIT_SCALES = (1.0, 0.75, 0.55, 0.4, 0.3, 0.2)


class Member(NamedTuple):
    network: Network
    rows: np.ndarray
    """Those that it did not train on."""
    outputs: np.ndarray
    """Its outputs there, at an epoch that those rows did not help to choose."""
    losses: np.ndarray
    """The weighted losses of those outputs."""
    best_share: float
    """How far through its schedule the held-out loss was lowest."""
    hurried: bool


class CrossedHeldOut(HeldOut):
    """Keeps each half of the fold's outputs from the epoch that the other half likes best.

    The epoch with the lowest loss on a fold is optimistic about that fold, even on pure noise.

    A classifier grows overconfident long before it stops learning to rank. So each epoch is judged
    with its log-odds scaled down as far as helps, and is kept so scaled.
    """

    remembered = (*HeldOut.remembered, "honest_outputs", "honest_losses", "_least_in")

    def __init__(
        self, architecture: Architecture, sample: Sample, groups: np.ndarray | None
    ) -> None:
        super().__init__(architecture, sample)
        self.honest_outputs = np.zeros_like(self.outputs)
        self.honest_losses = np.zeros(len(sample.rows))
        units = sample.rows if groups is None else groups[sample.rows]
        in_first = np.unique(units, return_inverse=True)[1] % 2 == 0
        self._halves, self._least_in = (in_first, ~in_first), [math.inf, math.inf]

    def _judge(self) -> float:
        classifies = self.architecture.family.classifies
        losses = self._scaled_losses() if classifies else self.row_losses[None]
        for side, half in enumerate(self._halves):
            totals = losses[:, half].sum(axis=1, dtype=float)
            if totals[best := int(totals.argmin())] <= self._least_in[side]:
                self._least_in[side] = totals[best]
                self.honest_outputs[~half] = _LOGIT_SCALES[best] * self.outputs[~half]
                self.honest_losses[~half] = losses[best, ~half]
        totals = losses.sum(axis=1, dtype=float)
        self._logit_scale = _LOGIT_SCALES[int(totals.argmin())]
        return float(totals.min()) / self.sample.mass

    def _keep(self) -> None:
        super()._keep()
        if self.best is not None:
            self.architecture.layers(self.best)[-1][:] *= self._logit_scale

    def _scaled_losses(self) -> np.ndarray:
        """The rows' weighted losses, with the log-odds times each of the `_LOGIT_SCALES`."""
        logits = as_logits(self.outputs).T
        logits -= logits.max(axis=0)
        true = logits[self.sample.targets[:, 0].astype(int), np.arange(logits.shape[1])]
        losses = [np.log(np.exp(c * logits).sum(axis=0)) - c * true for c in _LOGIT_SCALES]
        return np.array(losses) * self.sample.weights


class Assignment(NamedTuple):
    recipe: Recipe
    architecture: Architecture
    fold: Fold
    seed: tuple[int, ...]
    relevance: np.ndarray | None = None
    """For each input, a factor on its first effect and on the pace at which that is learned."""
    share: float = 1.0
    """Where in its schedule to stop, for a member with no rows to stop by."""
    directions: tuple[int, ...] = ()


def train_member(
    task: Assignment, sample: Sample, groups: np.ndarray | None, *, seconds: float
) -> Generator[float, None, Member]:
    """`seconds` count from its start, which may come later, and by another machine's clock."""
    deadline = time.monotonic() + seconds
    recipe, architecture = task.recipe, _with_gains(task.architecture, task.relevance)
    generator = np.random.default_rng(task.seed)
    training, testing = (sample.take(rows) for rows in task.fold)
    alphas = (1.0,) * (len(architecture.hidden) + 1)
    problem = Problem(architecture, training, Penalties(alphas, directions=task.directions))
    held_out = CrossedHeldOut(architecture, testing, groups) if len(testing.rows) else None
    steps = recipe.steps(training.n_rows)
    steps = replace(steps, patience=steps.patience if held_out else math.inf)
    start = _start(replace(problem, architecture=task.architecture), recipe, generator)
    descent = Descent(problem, steps, start, int(generator.integers(2**40)), held_out)

    began = time.monotonic()
    for done in descent.run(until=task.share):
        if deadline < math.inf:
            # The last look at the fold must fit in too. A row of it costs about half a trained one.
            spent, seen = time.monotonic() - began, done * steps.epochs * training.n_rows
            reserve = spent * min(0.5, 0.5 * len(testing.rows) / max(seen, 1))
            descent.keep_up(spent / max(deadline - began - reserve, 1e-9))
        yield min(1.0, done / task.share)

    network = Network(replace(architecture, gains=()), np.array(descent.parameters))
    network.layers[0][: len(architecture.gains)] *= np.array(architecture.gains)[:, None]
    if held_out is None:
        nothing = np.empty((0, 0)), np.empty(0)
        return Member(network, testing.rows, *nothing, task.share, descent.hurried)
    best_share = min(1.0, (int(np.argmin(held_out.losses)) + 1) * steps.look_every / steps.epochs)
    honest = held_out.honest_outputs, held_out.honest_losses
    return Member(network, testing.rows, *honest, best_share, descent.hurried)


def _with_gains(architecture: Architecture, relevance: np.ndarray | None) -> Architecture:
    if relevance is None:
        return architecture
    factors, direct = relevance.tolist(), architecture.n_inputs
    pairs = zip(architecture.embeddings, factors[direct:], strict=True)
    embeddings = tuple(replace(each, gain=each.gain * factor) for each, factor in pairs)
    return replace(architecture, embeddings=embeddings, gains=tuple(factors[:direct]))


def _start(problem: Problem, recipe: Recipe, generator: np.random.Generator) -> np.ndarray:
    """A number's embedding starts as a random walk, with its first value following the rank."""
    flat, architecture = starting_point(problem, Start(), generator), problem.architecture
    architecture.layers(flat)[-1][:-1] *= 0.1
    for table, embedding in zip(architecture.tables(flat), architecture.embeddings, strict=True):
        if embedding.ordered:
            step = len(table) ** -0.5 / embedding.gain
            table[:] = generator.normal(0, recipe.roughness * step, table.shape)
            outward = np.sign(np.arange(len(table)) - len(table) // 2)
            table[:, 0] = outward * 3 / len(table) / embedding.gain
        else:
            table[:-1] = generator.normal(0, 0.1, table[:-1].shape)
    directions = problem.penalties.directions
    return reflected(flat, architecture, directions) if directions else flat
