"""The dispersion of counts under one network: settling θ, and finding Poisson's too small."""

import math
from dataclasses import replace

from nnstat._families.counts import POISSON, is_overdispersed
from nnstat._families.log_link import LogLinkFamily
from nnstat._fitting.network_plans import Planner, Result
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._network.problem import Sample
from nnstat._network.quasi_newton import Search
from nnstat._network.training import train_starts

_ROUNDS, _SETTLED, _FAR = 8, 1e-4, 0.3
"""The last two are changes in log θ."""
_JUDGED_ROWS = 5000


def with_likeliest_dispersion(planner: Planner, result: Result, may_choose: bool) -> Result:
    """Where the dispersion shapes the loss, find it and the weights in turn.

    A first guess takes all signal for noise, so the choices that were made under it are made again.
    Steps and early stopping reach no optimum, and get one turn.
    """
    for turn in range(_ROUNDS):
        (problem, solver, validation), best = result.plan, result.best
        present = problem.architecture.family
        if not isinstance(present, LogLinkFamily):
            break
        errors = best.errors if best.held_out_errors is None else best.held_out_errors
        if (family := present.with_dispersion(errors)) is present:
            break
        change = abs(math.log(family.parameters[0] / present.parameters[0]))
        shape = replace(problem.architecture, head_parameters=family.parameters)
        plan = result.plan._replace(problem=replace(problem, architecture=shape))
        if may_choose and result.candidates and change > _FAR and not turn:
            planner.outline = replace(planner.outline, head_parameters=family.parameters)
            result = planner.afresh()
        elif isinstance(solver, Search) and validation is None and change > _SETTLED:
            starts = [(fit.network.parameters, 0) for fit in result.fits]
            pairs = zip(
                result.fits, train_starts(plan, starts, planner.settings.n_jobs), strict=True
            )
            fits = [new._replace(history=old.history.then(new.history)) for old, new in pairs]
            result = result._replace(plan=plan, fits=fits)
        else:
            fits = [fit._replace(network=fit.network.of_family(family)) for fit in result.fits]
            return result._replace(plan=plan, fits=fits)
    return result


def outgrows_poisson(network: Network, sample: Sample) -> bool:
    if network.architecture.family is not POISSON:
        return False
    rows = sample.rows[:: 1 + len(sample.rows) // _JUDGED_ROWS]
    means = network.architecture.mean(prediction.outputs([network], sample.inputs[rows])[0])
    return is_overdispersed(sample.truth[rows, :-1], means, sample.truth[rows, -1])
