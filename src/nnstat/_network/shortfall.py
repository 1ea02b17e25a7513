"""Whether stochastic steps have ended short of an optimum, though the loss had stopped moving."""

from nnstat._network.footprint import has_room_to_search
from nnstat._network.quasi_newton import Search
from nnstat._network.stochastic import Steps
from nnstat._network.training import Fit, Plan, train
from nnstat._schedule import finish

_PROBE = Search(iterations=30, patience=10)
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
    architecture = plan.problem.architecture
    if not has_room_to_search(architecture):
        return False
    better = finish(train(plan._replace(settings=_PROBE), fit.network.parameters, 0))
    dispersion = 1.0
    if architecture.family.has_dispersion:
        dispersion = max(float(fit.errors.mean()), _LEAST_DISPERSION)
    if plan.validation is None:
        fall, mass = fit.objective - better.objective, plan.problem.sample.mass
    else:
        mass = plan.validation.mass
        fall = mass * (min(fit.history.held_out_losses) - min(better.history.held_out_losses))
    return 2 * fall / dispersion > max(_BY_CHANCE, _BY_NOISY_STEPS * mass)
