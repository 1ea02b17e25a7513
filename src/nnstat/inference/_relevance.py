"""Does a variable matter, given the others? A weighted generalised covariance measure.

If it does not, the residual of the target given the others is uncorrelated with the residual of any
feature of the variable, whatever function of the others that is weighted by. The errors of the two
regressions enter only through their product, so neither has to be exact.
"""

import numpy as np
import scipy.sparse
from scipy.special import chdtrc, log_ndtr, ndtri_exp

from nnstat.inference._dependence import Probe
from nnstat.inference._smoother import smooth
from nnstat.inference._terms import BEND, PLAIN, Terms, products

_SHARES = {"line": 0.35, "bend": 0.15, "curve": 0.15, "pair": 0.27, "beyond": 0.08}
"""How the test's level is spent on the kinds of effect."""
_MOST_PAIRED, _MOST_WEIGHTINGS = 8, 300
_SOFT_LIMIT = 3.0
"""In standard deviations. Clipping the features keeps a few rows from deciding a test."""


def covariance_test(terms: Terms, j: int, probe: Probe) -> tuple[float, float]:
    """The standard normal deviate with the same two-sided p-value, and that p-value."""
    scores, residuals, n_lines = _Scores(terms, j), _softly_clipped(probe.residuals), probe.n_lines
    logs = {"line": scores.jointly(residuals[:, :n_lines])}
    if residuals.shape[1] > n_lines:
        logs["bend"] = scores.singly(residuals[:, n_lines : n_lines + 1])
    if residuals.shape[1] > n_lines + 1:
        logs["curve"] = scores.jointly(residuals[:, n_lines + 1 :])
    rows, others = terms.study.parsed, [b for k, b in enumerate(terms.bases) if k != j]
    if others:
        lines = residuals[:, : min(n_lines, _MOST_PAIRED)]
        plain = _softly_clipped(np.hstack([basis.features(PLAIN, rows) for basis in others]))
        each = [scores.singly(line[:, None] * plain) for line in lines.T]
        logs["pair"] = _sidak(min(each), len(each))
        wanted = [t.kind in (BEND, PLAIN) and j not in t.owners for t in terms.terms]
        columns = np.flatnonzero(np.append(wanted, False)[terms.term_of])[:_MOST_WEIGHTINGS]
        bent = products(residuals[:, n_lines : n_lines + 1], plain)
        beyond = np.hstack([lines[:, :1] * _softly_clipped(terms.matrix[:, columns]), bent])
        if beyond.size:
            logs["beyond"] = scores.singly(beyond)
    total = sum(_SHARES[kind] for kind in logs)
    least = min(_sidak(log, total / _SHARES[kind]) for kind, log in logs.items())
    return abs(float(ndtri_exp(least - np.log(2)))), float(np.exp(least))


class _Scores:
    """Log p-values for the covariance of features with the target's residual."""

    def __init__(self, terms: Terms, j: int) -> None:
        self._study = study = terms.study
        fit = smooth(terms, study.y, study.family, without=j)
        mean = study.family.link.mean(fit.predictor[:, 0])
        information = study.family.information(mean)
        self._basis = terms.matrix[:, fit.columns] @ fit.root
        self._curvature = study.weights * information
        self._factor = study.weights / study.frequencies
        leverage = (self._basis**2).sum(axis=1) * information * self._factor
        residuals = study.family.score(study.y, mean)
        unit = np.abs(residuals).max() or 1.0
        self._residuals = residuals / unit
        left = max(study.size - study.frequencies @ leverage, 1.0)
        noise = study.weights @ (self._residuals**2 / information) / left
        self._assumed = information * (unit**-2 if study.family.classifies else noise)
        self._restored = self._residuals / np.sqrt(1 - np.minimum(leverage, 0.9))
        if study.groups is not None:
            places = (study.groups, np.arange(len(study.y)))
            self._adder = scipy.sparse.csr_array((study.frequencies, places))

    def singly(self, features: np.ndarray) -> float:
        """That any one of the features covaries."""
        deviates = self._standardised(features)[0]
        return _sidak(np.log(2) + log_ndtr(-np.abs(deviates).max()), len(deviates))

    def jointly(self, features: np.ndarray) -> float:
        """By the sum of the squared deviates, matched to χ² in the moments of random signs."""
        if features.shape[1] == 1:
            return self.singly(features)
        deviates, parts, counts = self._standardised(features)
        correlation = (parts.T * counts) @ parts
        np.fill_diagonal(correlation, 1)
        count = len(deviates)
        variance = 2 * max((correlation**2).sum() - counts @ (parts**2).sum(axis=1) ** 2, count / 2)
        scaled, freedom = deviates @ deviates * 2 * count / variance, 2 * count**2 / variance
        chance = chdtrc(freedom, scaled)
        return float(np.log(chance) if chance > 0 else (freedom - scaled) / 2)

    def _standardised(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The deviates, each independent unit's part in them, and the units' frequencies."""
        study, basis = self._study, self._basis
        whole = self._curvature @ features**2
        features = features - basis @ ((basis.T * self._curvature) @ features)
        features[:, self._curvature @ features**2 < 1e-6 * whole] = 0
        features *= self._factor[:, None]
        variance = (study.frequencies * self._assumed) @ features**2
        parts, counts = features * np.sqrt(self._assumed)[:, None], study.frequencies
        if study.robust:
            parts = features * self._restored[:, None]
            if study.groups is not None:
                parts = self._adder @ parts
                counts = np.ones(len(parts))
            # Few rows with small residuals, such as a level with no events, would feign precision.
            variance = np.maximum(variance, counts @ parts**2)
        scale = np.divide(1, np.sqrt(variance), out=np.zeros(len(variance)), where=variance > 0)
        return (study.frequencies * self._residuals) @ features * scale, parts * scale, counts


def _softly_clipped(features: np.ndarray) -> np.ndarray:
    limit = _SOFT_LIMIT * np.maximum(features.std(axis=0), 1e-300)
    return features / np.sqrt(1 + (features / limit) ** 2)


def _sidak(log_p: float, count: float) -> float:
    """The log of 1 − (1 − p)^count."""
    if log_p < -30:
        return float(log_p + np.log(count))
    return float(np.log(-np.expm1(count * np.log1p(-min(np.exp(log_p), 1 - 1e-16)))))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjusted for the number of tests. NaN is no test."""
    adjusted, tested = p_values.copy(), np.flatnonzero(~np.isnan(p_values))
    order = tested[np.argsort(p_values[tested], kind="stable")]
    steps = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return adjusted
