"""Choosing one network's size and decay: by the evidence, or by the loss on held-out rows."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nnstat._cluster.executors import Call
from nnstat._ensemble.folds import Fold, make_folds
from nnstat._errors import InputError
from nnstat._files.checkpoint import run_resumably
from nnstat._files.records import storable
from nnstat._network.evidence import Tuned, tune
from nnstat._network.problem import Problem, Sample
from nnstat._network.quasi_newton import Search
from nnstat._network.stochastic import Steps
from nnstat._network.stopping import HeldOut
from nnstat._network.training import Fit, Plan, train
from nnstat._schedule import one_blas_thread

Hidden = tuple[int, ...]
Starter = Callable[[Problem], np.ndarray]

SMALL_SIZES: tuple[Hidden, ...] = ((), (4,), (8,), (16,), (8, 8))
LARGE_SIZES: tuple[Hidden, ...] = ((), (128,), (256, 128))
FIRST_ALPHA = 0.1
"""Where a search for alpha sets out, and its value where there is no search."""

_ON_FOLDS = "cross-validated loss"
_STRONG_ALPHA = 4.0
_OTHER_ALPHAS = (3.0, 0.003)
_FOLD_FIT = Search(iterations=250)
_WORST_LOSS = 12.0
"""A row counts for no more in a comparison, so that no single row decides it."""
_WORST_MISTAKE = 2.0
"""The same for a class, above its loss under the classes' shares."""
_EVIDENCE_MARGIN = 1.5
"""A larger network must have a log evidence this much higher: over four times the odds."""


@storable("candidate")
@dataclass(frozen=True)
class Candidate:
    hidden: Hidden
    alphas: tuple[float, ...]
    criterion: str
    score: float
    chosen: bool = False

    def as_row(self) -> dict[str, Any]:
        sizes = {"hidden_layer_sizes": list(self.hidden), "alpha": list(self.alphas)}
        return sizes | {"criterion": self.criterion, "score": self.score, "chosen": self.chosen}


class Selection(NamedTuple):
    candidates: tuple[Candidate, ...]
    parameters: np.ndarray | None = None
    """The chosen network's weights, to go on from."""
    fit: Fit | None = None
    """The chosen network's finished fit."""

    @property
    def choice(self) -> Candidate:
        return next(candidate for candidate in self.candidates if candidate.chosen)


def by_evidence(
    problems: Sequence[Problem], adapt: bool, starter: Starter, n_jobs: int | None
) -> Selection:
    """`problems` go from the smallest up. `adapt` tunes their alphas too."""
    unbound = [problem.with_penalties(output_bound=None, directions=()) for problem in problems]
    # From a weak decay, a network that is too large settles on an overfit. Among several sizes a
    # smaller one then wins; a lone size gets a second try, from a strong decay.
    lone = adapt and len(problems) == 1 and problems[0].architecture.hidden
    again = [_with_alpha(unbound[0], _STRONG_ALPHA)] if lone else []
    tuned = _tuned(unbound, adapt, starter, n_jobs, "Choosing the network", again)
    scores = np.nan_to_num([each.log_evidence for each in tuned], nan=-np.inf)
    if lone:
        tuned, scores = [tuned[int(scores.argmax())]], scores.max(keepdims=True)
    best = int(np.argmax(scores >= scores.max() - _EVIDENCE_MARGIN))
    candidates = tuple(
        Candidate(
            t.network.architecture.hidden, t.alphas, "log evidence", t.log_evidence, k == best
        )
        for k, t in enumerate(tuned)
    )
    return Selection(candidates, parameters=tuned[best].network.parameters)


def by_held_out_loss(
    plans: Sequence[Plan], adapt: bool, starter: Starter, seed: int, n_jobs: int | None
) -> Selection:
    """Choose among the plans, and then, if `adapt`, among other alphas for the best of them."""

    def run(some: Sequence[Plan]) -> list[Fit]:
        calls = [Call(train, plan, starter(plan.problem), seed) for plan in some]
        return run_resumably(calls, Fit, n_jobs, "Choosing the network")

    def best_of(fits: Sequence[Fit]) -> int:
        """The first that is within half a per cent of the lowest loss."""
        losses = np.array([min(fit.history.held_out_losses) for fit in fits])
        return int(np.argmax(losses <= losses.min() + 0.005 * abs(losses.min())))

    plans, fits = list(plans), run(plans)
    if adapt:
        plan = plans[best_of(fits)]
        others = [plan._replace(problem=_with_alpha(plan.problem, a)) for a in _OTHER_ALPHAS]
        plans, fits = plans + others, fits + run(others)
    best = best_of(fits)
    candidates = tuple(
        Candidate(
            plan.problem.architecture.hidden,
            plan.problem.penalties.alphas,
            "held-out loss",
            min(fit.history.held_out_losses),
            k == best,
        )
        for k, (plan, fit) in enumerate(zip(plans, fits, strict=True))
    )
    return Selection(candidates, fit=fits[best])


def by_folds(
    plans: Sequence[Plan], folds: Sequence[Fold], starter: Starter, seed: int, n_jobs: int | None
) -> Selection:
    """The first plan, unless another's cross-validated loss is clearly lower."""
    losses = _cross_validated(plans, folds, starter, seed, n_jobs, "Choosing the network")
    gains = losses[0] - losses
    best = int(np.argmax(gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(losses.shape[1]) / 2))
    problems, scores = (plan.problem for plan in plans), losses.mean(axis=1).tolist()
    return Selection(
        tuple(
            Candidate(each.architecture.hidden, each.penalties.alphas, _ON_FOLDS, score, k == best)
            for k, (each, score) in enumerate(zip(problems, scores, strict=True))
        )
    )


def by_likelihood(
    problems: Sequence[Problem],
    adapt: bool,
    starter: Starter,
    groups: np.ndarray | None,
    seed: int,
    n_jobs: int | None,
) -> int:
    """The first of some small problems whose cross-validated loss is as good as the lowest."""
    tuned = _tuned(problems, adapt, starter, n_jobs, "Choosing the components")
    rows = problems[0].sample.rows
    folds = make_folds(5, len(rows), groups=None if groups is None else groups[rows], seed=seed)
    plans = [
        Plan(problem.with_penalties(alphas=found.alphas), _FOLD_FIT)
        for problem, found in zip(problems, tuned, strict=True)
    ]
    losses = _cross_validated(plans, folds, starter, seed, n_jobs, "Choosing the components")
    excess = losses - losses[losses.mean(axis=1).argmin()]
    return int(np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / np.sqrt(len(rows))))


def _tuned(
    problems: Sequence[Problem],
    adapt: bool,
    starter: Starter,
    n_jobs: int | None,
    task: str,
    again: Sequence[Problem] = (),
) -> list[Tuned]:
    with one_blas_thread():
        calls = [Call(tune, problem, starter(problem), adapt) for problem in problems]
        calls += [Call(tune, problem, starter(problem), adapt, True) for problem in again]
        return run_resumably(calls, Tuned, n_jobs, task)


def _with_alpha(problem: Problem, alpha: float) -> Problem:
    return problem.with_penalties(alphas=(alpha,) * len(problem.penalties.alphas))


def _part(problem: Problem, side: np.ndarray) -> Problem:
    return replace(problem, sample=problem.sample.take(problem.sample.rows[side]))


def _cross_validated(
    plans: Sequence[Plan],
    folds: Sequence[Fold],
    starter: Starter,
    seed: int,
    n_jobs: int | None,
    task: str,
) -> np.ndarray:
    """(plans, rows)"""
    calls = [
        Call(_held_out_losses, plan, fold, starter(_part(plan.problem, fold[0])), seed)
        for plan in plans
        for fold in folds
    ]
    scores = run_resumably(calls, _Score, n_jobs, task)
    return np.concatenate([score.row_losses for score in scores]).reshape(len(plans), -1)


class _Score(NamedTuple):
    row_losses: np.ndarray


def _held_out_losses(
    plan: Plan, fold: Fold, start: np.ndarray, seed: int
) -> Generator[float, None, _Score]:
    (problem, settings, validation), testing = plan, _part(plan.problem, fold[1]).sample
    if isinstance(settings, Steps):  # As many steps as on all rows.
        batch = math.ceil(settings.batch * len(fold[0]) / len(problem.sample.rows))
        settings = replace(settings, batch=batch)
    else:
        settings = replace(settings, iterations=min(settings.iterations, _FOLD_FIT.iterations))
    watch, worst = HeldOut(problem.architecture, testing), _worst_losses(problem, testing)
    try:
        fit = yield from train(Plan(_part(problem, fold[0]), settings, validation), start, seed)
    except InputError:  # It diverged. If it is chosen all the same, the final fit says so.
        return _Score(worst)
    yield from watch.look(fit.network.parameters, 1.0)
    return _Score(np.minimum(watch.row_losses, worst))


def _worst_losses(problem: Problem, testing: Sample) -> np.ndarray:
    sample = problem.sample
    if not problem.architecture.family.classifies or sample.targets.shape[1] > 1:
        return _WORST_LOSS * testing.weights
    shares = np.bincount(sample.targets[:, 0].astype(int), sample.weights) / sample.mass
    return (_WORST_MISTAKE - np.log(shares[testing.targets[:, 0].astype(int)])) * testing.weights
