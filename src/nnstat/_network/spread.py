"""How far new targets will lie from a network's predictions, judged from the fit itself."""

import math

import numpy as np

from nnstat._families.mixture import MixtureFamily
from nnstat._network.evidence import effective_parameters, evidence_is_cheap
from nnstat._network.training import Fit, Plan

_LEAST = 1e-9


def judge_spread(plan: Plan, fit: Fit, cheaply: bool, widens: bool) -> tuple[np.ndarray, bool]:
    """`NetworkPredictor.dispersion`, and whether it may be too narrow.

    Unless it `widens`, a mixture is left as the network gives it.
    """
    family, errors = plan.problem.architecture.family, fit.errors
    if family.classifies:
        return np.empty(0), False
    if fit.held_out_errors is not None:
        errors, share = np.maximum(errors, fit.held_out_errors), 0.0
    else:
        share = math.inf if cheaply else _share_fitted(plan, fit)
    # The fit shrinks squared residuals by 1 − γ/n, and adds γ/n to new rows' errors.
    widening = 1.0 if share == math.inf else ((1 + share) / max(1 - share, 0.05)) ** 0.5
    if not isinstance(family, MixtureFamily):
        return np.sqrt(errors) * widening + _LEAST, share > 1 / 3
    applied = widening if widens else 1.0
    return np.full(len(errors), applied), share > 1 / 3 or widening > 1.06 * applied


def _share_fitted(plan: Plan, fit: Fit) -> float:
    """γ/n, the share of the rows' freedom that is used up; inf if it is large and slow to find."""
    architecture, sample = fit.network.architecture, plan.problem.sample
    n_values = sample.mass * len(fit.errors)
    if architecture.size <= n_values / 8:
        return architecture.size / n_values
    if evidence_is_cheap(architecture, len(sample.rows)):
        return effective_parameters(fit.network, plan.problem) / n_values
    return math.inf
