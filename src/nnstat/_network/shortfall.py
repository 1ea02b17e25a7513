"""Whether stochastic steps have left a linear model short of its one optimum.

They do for rare levels and for collinear columns, whose weights must travel far on little gradient.
"""

from nnstat._network.footprint import has_room_to_search
from nnstat._network.quasi_newton import Search
from nnstat._network.training import Fit, Plan, train
from nnstat._schedule import finish

_PROBE = Search(iterations=30, patience=10)
_BY_CHANCE = 10.0
"""The deviance by which some rows may favour either of two good fits."""
_BY_NOISY_STEPS = 0.005
"""The deviance for each row by which steps may end beside the optimum."""
_LEAST_DISPERSION = 1e-4
"""Of a target without noise, beside which every error is large."""


def falls_short(plan: Plan, fit: Fit) -> bool:
    """Whether a few iterations of L-BFGS from `fit` find a clearly better one."""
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
