"""Whether a solver has ended short of an optimum, though the loss had stopped moving."""

from nnstat._network.footprint import has_room_to_search
from nnstat._network.quasi_newton import Search
from nnstat._network.stochastic import Steps
from nnstat._network.training import Fit, Plan, train
from nnstat._schedule import finish

_PROBE, _GLANCE = Search(iterations=30, patience=10), Search(iterations=5)
_STALLED = 0.05
"""A mean loss: a tenth of a standardised target's variance."""
_LATE_GAIN = 0.04
"""Of all that a fit gained. At an even pace it would be 0.18."""
_BY_CHANCE = 10.0
"""The deviance by which some rows may favour either of two good fits."""
_BY_NOISY_STEPS = 0.005
"""The deviance for each row by which steps may end beside the optimum."""
_LEAST_DISPERSION = 1e-4
"""Of a target without noise, beside which every error is large."""


def was_still_learning(plan: Plan, fit: Fit) -> bool:
    """Under a cosine every loss levels off. Its second half has only 18% of the rate, in all."""
    losses, steps = fit.history.held_out_losses or fit.history.losses, plan.settings
    if not isinstance(steps, Steps) or len(losses) <= steps.epochs // 2:
        return False
    middle = min(losses[: steps.epochs // 2 + 1])
    return middle - min(losses) > _LATE_GAIN * abs(losses[0] - min(losses))


def falls_short(plan: Plan, fit: Fit) -> bool:
    """Whether a few iterations of L-BFGS from `fit` find a clearly better one.

    For a linear model they do where levels are rare or columns collinear, whose weights must travel
    far on little gradient.
    """
    (fall, mass), dispersion = _fall(plan._replace(settings=_PROBE), fit), 1.0
    if plan.problem.architecture.family.has_dispersion:
        dispersion = max(float(fit.errors.mean()), _LEAST_DISPERSION)
    return 2 * fall / dispersion > max(_BY_CHANCE, _BY_NOISY_STEPS * mass)


def has_stalled(plan: Plan, fit: Fit) -> bool:
    """Whether L-BFGS gains much: after steps, in too few iterations to fit noise.

    It knows no dropout, and a mixture's loss can always fall further. Under a loose `tol` it may
    itself have stopped on the plateau where a wide network is still linear.
    """
    solver, is_mixture = plan.settings, plan.problem.architecture.family.marginal is None
    if isinstance(solver, Steps):
        probe, may_stall = _GLANCE, not solver.dropout
    else:
        probe, may_stall = _PROBE, solver.tol > _PROBE.tol
    if not (fit.converged and may_stall) or is_mixture:
        return False
    fall, mass = _fall(plan._replace(settings=probe), fit)
    loss = abs(fit.objective) / plan.problem.sample.mass
    return fall > max(_BY_CHANCE / 2, mass * _STALLED * max(1, loss))


def _fall(probe: Plan, fit: Fit) -> tuple[float, float]:
    """Of the loss under more training, on the held-out rows if there are any, and their weight."""
    if not has_room_to_search(probe.problem.architecture):
        return 0.0, 0.0
    better = finish(train(probe, fit.network.parameters, 0))
    if probe.validation is None:
        return fit.objective - better.objective, probe.problem.sample.mass
    mean = min(fit.history.held_out_losses) - min(better.history.held_out_losses)
    return probe.validation.mass * mean, probe.validation.mass
