"""Training a network on a problem, from one start or from several."""

import operator
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnstat._cluster.executors import Call
from nnstat._files.checkpoint import run_resumably
from nnstat._files.records import storable
from nnstat._network.architecture import Architecture, Network
from nnstat._network.bounded import BoundedQuasiNewton, BoxQuasiNewton
from nnstat._network.objective import evaluate, full_batch
from nnstat._network.passes import add_collect
from nnstat._network.problem import Problem, Sample
from nnstat._network.quasi_newton import QuasiNewton, Search
from nnstat._network.stochastic import Descent, Momentum, Steps
from nnstat._network.stopping import ScoredHeldOut
from nnstat._schedule import holding


class Plan(NamedTuple):
    problem: Problem
    settings: Steps | Search
    validation: Sample | None = None


@storable("history")
@dataclass(frozen=True)
class History:
    """One entry for each epoch or iteration. Losses are means over the rows' weight."""

    losses: tuple[float, ...] = ()
    held_out_losses: tuple[float, ...] = ()
    held_out_scores: tuple[float, ...] = ()

    def then(self, later: "History") -> "History":
        return History(*map(operator.add, vars(self).values(), vars(later).values()))


class Fit(NamedTuple):
    network: Network
    objective: float
    history: History
    converged: bool
    momentum: Momentum | None
    errors: np.ndarray
    """Each target's `Family.dispersion`; empty for classes."""
    held_out_errors: np.ndarray | None


def train(
    plan: Plan, start: np.ndarray, seed: int, resume: Momentum | None = None
) -> Generator[float, None, Fit]:
    problem, settings, validation = plan
    held_out = ScoredHeldOut(problem.architecture, validation) if validation else None
    solver: Descent | QuasiNewton | BoxQuasiNewton
    if isinstance(settings, Steps):
        solver = Descent(problem, settings, start, seed, held_out, resume)
    elif problem.penalties.directions:
        solver = BoxQuasiNewton(problem, settings, start, held_out)
    elif problem.penalties.output_bound is None:
        solver = QuasiNewton(problem, settings, start, held_out)
    else:
        solver = BoundedQuasiNewton(problem, settings, start, held_out)
    yield from solver.run()
    parameters = np.array(solver.parameters)
    work = full_batch(problem, backward=False)
    outputs = add_collect(work.tape, work.outputs, len(problem.sample.rows))
    objective = yield from holding(1.0, evaluate(work, parameters))
    held = held_out.best_outputs if held_out else None
    watched = (tuple(held_out.losses), tuple(held_out.scores)) if held_out else ()
    return Fit(
        Network(problem.architecture, parameters),
        objective,
        History(tuple(solver.losses), *watched),
        bool(solver.converged),
        solver.momentum() if isinstance(solver, Descent) else None,
        _errors(problem.architecture, outputs, problem.sample),
        None if held is None or not validation else _errors(problem.architecture, held, validation),
    )


def _errors(architecture: Architecture, outputs: np.ndarray, sample: Sample) -> np.ndarray:
    if architecture.family.classifies:
        return np.empty(0)
    means = architecture.mean(outputs.astype(float))
    return architecture.family.dispersion(sample.targets, means, sample.weights)


def train_starts(
    plan: Plan, starts: Sequence[tuple[np.ndarray, int]], n_jobs: int | None
) -> list[Fit]:
    """One fit for each pair of starting weights and seed, in parallel."""
    return run_resumably([Call(train, plan, *start) for start in starts], Fit, n_jobs, "Training")
