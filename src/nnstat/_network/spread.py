"""How far new targets will lie from a network's predictions, judged from the fit itself."""

from typing import NamedTuple

import numpy as np

from nnstat._network.architecture import Network
from nnstat._network.evidence import effective_parameters, evidence_is_cheap
from nnstat._network.training import Fit, Plan

UNKNOWN = float("inf")

_LEAST = 1e-9


class Spread(NamedTuple):
    noise: np.ndarray
    """The standard deviation of a new row's error, for each target."""
    share: float
    """γ/n, the share of the rows' freedom that the fit has used; 0 if rows were held out."""

    @property
    def widening(self) -> float:
        """The fit shrinks squared residuals by 1 − γ/n, and adds γ/n to new rows' errors."""
        if self.share == UNKNOWN:
            return 1.0
        return ((1 + self.share) / max(1 - self.share, 0.05)) ** 0.5


def judge_spread(plan: Plan, fit: Fit, cheaply: bool) -> Spread:
    if fit.held_out_errors is not None:
        return Spread(np.sqrt(np.maximum(fit.errors, fit.held_out_errors)) + _LEAST, 0.0)
    share = UNKNOWN if cheaply else _share_fitted(plan, fit.network, len(fit.errors))
    spread = Spread(np.sqrt(fit.errors), share)
    return spread._replace(noise=spread.noise * spread.widening + _LEAST)


def _share_fitted(plan: Plan, network: Network, n_targets: int) -> float:
    """γ/n, or UNKNOWN if it is neither negligible nor quick to find."""
    architecture, sample = network.architecture, plan.problem.sample
    n_values = sample.mass * n_targets
    if architecture.size <= n_values / 8:
        return architecture.size / n_values
    if evidence_is_cheap(architecture, len(sample.rows)):
        return effective_parameters(network, plan.problem) / n_values
    return UNKNOWN
