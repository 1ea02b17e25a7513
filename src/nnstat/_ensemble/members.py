"""Training the members, each on the rows outside one fold."""

import math
import time
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nnstat._ensemble.folds import Fold
from nnstat._ensemble.recipe import Recipe
from nnstat._network.architecture import Architecture, Network
from nnstat._network.problem import Penalties, Problem, Sample
from nnstat._network.starts import Start, starting_point
from nnstat._network.stochastic import Descent
from nnstat._network.stopping import HeldOut
from nnstat._schedule import run_for_results


class Member(NamedTuple):
    network: Network
    rows: np.ndarray
    """Those that it did not train on."""
    outputs: np.ndarray
    """Its outputs there, at an epoch that those rows had no say in."""
    best_share: float
    """How far through its schedule the held-out loss was lowest."""
    hurried: bool


class CrossedHeldOut(HeldOut):
    """Keeps each half of the fold's outputs from the epoch that the other half likes best.

    The epoch with the lowest loss on a fold flatters that fold, even on pure noise.
    """

    def __init__(self, architecture: Architecture, sample: Sample, in_first: np.ndarray) -> None:
        super().__init__(architecture, sample)
        self.honest = np.zeros_like(self.outputs)
        self._halves, self._least_in = (in_first, ~in_first), [math.inf, math.inf]

    def _record(self) -> None:
        for side, half in enumerate(self._halves):
            loss = float(self.row_losses[half].sum(dtype=float))
            if loss <= self._least_in[side]:
                self._least_in[side], self.honest[~half] = loss, self.outputs[~half]


class Ensembling(NamedTuple):
    architecture: Architecture
    sample: Sample
    recipe: Recipe
    groups: np.ndarray | None
    n_jobs: int | None

    def on_folds(self, folds: Sequence[Fold], seed: int, deadline: float) -> list[Member]:
        seeds = np.random.SeedSequence(seed).spawn(len(folds))
        jobs = [self._train(fold, s, deadline) for fold, s in zip(folds, seeds, strict=True)]
        return run_for_results(jobs, self.n_jobs, "Training")

    def on_all_rows(self, guides: Sequence[Member], seed: int, deadline: float) -> list[Member]:
        """As many members again, stopped where the `guides` did best."""
        share = float(np.median([member.best_share for member in guides]))
        fold = self.sample.rows, self.sample.rows[:0]
        seeds = np.random.SeedSequence([seed, 1]).spawn(len(guides))
        jobs = [self._train(fold, s, deadline, share) for s in seeds]
        return run_for_results(jobs, self.n_jobs, "Training on all rows")

    def _train(
        self, fold: Fold, seed: np.random.SeedSequence, deadline: float, share: float = 1.0
    ) -> Generator[float, None, Member]:
        architecture, recipe, generator = (
            self.architecture,
            self.recipe,
            np.random.default_rng(seed),
        )
        training, testing = (self.sample.take(rows) for rows in fold)
        alphas = (1.0,) * (len(architecture.hidden) + 1)
        penalties = Penalties(alphas, embedding_alpha=recipe.embedding_alpha)
        problem = Problem(architecture, training, penalties)
        held_out = None
        if len(testing.rows):
            held_out = CrossedHeldOut(architecture, testing, self._halve(testing.rows))
        steps = recipe.steps(len(training.rows))
        steps = replace(steps, patience=steps.patience if held_out else math.inf)
        start = self._start(problem, generator)
        descent = Descent(problem, steps, start, int(generator.integers(2**40)), held_out)
        began = time.monotonic()
        for done in descent.run():
            if deadline < math.inf:
                descent.keep_up((time.monotonic() - began) / max(deadline - began, 1e-9))
            if done >= share:
                descent.finish_now()
            yield done / share
        network = Network(architecture, np.array(descent.parameters))
        if held_out is None:
            return Member(network, testing.rows, np.empty((0, 0)), share, descent.hurried)
        best_share = min(1.0, (np.argmin(held_out.losses) + 1) * steps.look_every / steps.epochs)
        return Member(network, testing.rows, held_out.honest, float(best_share), descent.hurried)

    def _halve(self, rows: np.ndarray) -> np.ndarray:
        """Alternate rows, or alternate groups."""
        if self.groups is None:
            return np.arange(len(rows)) % 2 == 0
        return np.unique(self.groups[rows], return_inverse=True)[1] % 2 == 0

    def _start(self, problem: Problem, generator: np.random.Generator) -> np.ndarray:
        """A number's embedding starts as a random walk, with its first value following the rank."""
        flat = starting_point(problem, Start(), generator)
        architecture = problem.architecture
        architecture.layers(flat)[-1][:-1] *= 0.1
        for table, embedding in zip(
            architecture.tables(flat), architecture.embeddings, strict=True
        ):
            if embedding.ordered:
                table[:] = generator.normal(0, self.recipe.start_scale, table.shape)
                outward = np.sign(np.arange(len(table)) - len(table) // 2)
                table[:, 0] = outward * 3 / len(table) / embedding.gain
            else:
                table[:-1] = generator.normal(0, 0.1, table[:-1].shape)
        return flat
