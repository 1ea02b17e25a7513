"""Does a variable matter, given the others? A weighted generalised covariance measure.

If it does not, the residual of the target given the others is uncorrelated with the residual of any
feature of the variable, whatever function of the others that is weighted by. The errors of the two
regressions enter only through their product, so neither has to be exact.
"""

from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import chdtrc, log_ndtr, ndtri_exp

from nnstat.inference._dependence import Probe
from nnstat.inference._regression import TermRegression, Working
from nnstat.inference._selection import Selector
from nnstat.inference._study import Study, adder
from nnstat.inference._terms import BEND, PLAIN

_SHARES = {"line": 0.35, "bend": 0.15, "curve": 0.15, "pair": 0.27, "beyond": 0.08}
"""How the test's level is spent on the kinds of effect."""
_FOR_EFFECTS = 0.15
"""And on the average effects. They mostly reject along with the line, so they cost little."""
_MOST_PAIRED, _MOST_WEIGHTINGS = 8, 300
_SOFT_LIMIT = 3.0
"""In standard deviations. Clipping the features keeps a few rows from deciding a test."""


class Tests:
    def __init__(self, regression: TermRegression, working: Working) -> None:
        self._regression, self._working, terms = regression, working, regression.terms
        selector = Selector(terms, working.design)
        self._start = selector.select(working.responses, regression.noise).precisions
        plain = [basis.features(PLAIN, terms.study.parsed) for basis in terms.bases]
        self._plain = _softly_clipped(np.hstack(plain))
        self._plain_owners = np.repeat(np.arange(len(plain)), [each.shape[1] for each in plain])
        wanted = np.array([term.kind in (BEND, PLAIN) for term in terms.terms])
        columns = np.flatnonzero(wanted[terms.term_of])[:_MOST_WEIGHTINGS]
        self._bent = _softly_clipped(terms.matrix[:, columns])
        self._bent_terms = terms.term_of[columns]

    def of(self, j: int, probe: Probe | None, of_effects: np.ndarray) -> tuple[float, float]:
        """The standard normal deviate with the same two-sided p-value, and that p-value.

        A category of many levels has no probe. `of_effects` are its average effects' p-values.
        """
        scores, terms = self._scores(j), self._regression.terms
        if probe is None:
            codes = terms.study.variables[j].values(terms.study.parsed)
            logs = {"line": scores.jointly(adder(codes, np.ones(len(codes))).T)}
        else:
            logs = self._by_kind(scores, probe)
        total = sum(_SHARES[kind] for kind in logs)
        least = min(_sidak(log, total / _SHARES[kind]) for kind, log in logs.items())
        if len(of_effects):
            log = np.log(max(of_effects.min(), 1e-300))
            least = min(least, _sidak(log, len(of_effects) / _FOR_EFFECTS))
        return abs(float(ndtri_exp(least - np.log(2)))), float(np.exp(least))

    def _by_kind(self, scores: "_Scores", probe: Probe) -> dict[str, float]:
        residuals, n_lines = _softly_clipped(probe.residuals()), probe.n_lines
        lines, bend, curves = np.split(residuals, [n_lines, n_lines + 1], axis=1)
        blocks = {"line": lines, "bend": bend, "curve": curves}
        logs = {kind: scores.jointly(block) for kind, block in blocks.items() if block.size}
        if (others := self._plain_owners != probe.j).any():
            pairs = scores.weighted(np.hstack([lines[:, :_MOST_PAIRED], bend]), self._plain)[
                :, others
            ]
            pairs, bent = np.split(pairs, [len(pairs) - bend.shape[1]])
            apart = ~self._regression.terms.owned_by(probe.j)[self._bent_terms]
            beyond = np.append(scores.weighted(lines[:, :1], self._bent)[:, apart], bent)
            logs |= {
                kind: _any_of(a) for kind, a in (("pair", pairs), ("beyond", beyond)) if a.size
            }
        return logs

    def _scores(self, j: int) -> "_Scores":
        regression, (design, responses) = self._regression, self._working
        study, selector = regression.terms.study, Selector(regression.terms, design, without=j)
        fit, design = selector.select(responses, regression.noise, self._start), selector.design
        information = design.curvature / study.weights
        residuals = information * design.residuals(responses, fit.coefficients)[:, 0]
        unit = np.abs(residuals).max() or 1.0
        residuals, left = residuals / unit, max(study.size - fit.n_determined, 1.0)
        noise = np.average(residuals**2 / information, weights=study.weights) * study.size / left
        # Levels that lie within groups take nothing from the groups' sums.
        left += (len(design.masses) - 1) * (study.absorbed in study.grouping)
        assumed = information * (unit**-2 if study.family.classifies else noise)
        return _Scores(study, residuals, assumed, study.size / left)


class _Scores:
    """Covariances of features with the target's residuals, whose variances are about `assumed`."""

    def __init__(
        self, study: Study, residuals: np.ndarray, assumed: np.ndarray, growth: float
    ) -> None:
        """`growth` restores the variance that the fit took from the residuals."""
        self._study, self._pulls = study, study.weights * residuals
        self._assumed = assumed * study.weights**2 / study.frequencies
        if study.robust:
            self._units = scipy.sparse.csr_array(study.units * (residuals * growth**0.5))
            self._counts = study.unit_counts
        else:
            self._units = scipy.sparse.diags_array(np.sqrt(self._assumed / study.frequencies))
            self._counts = study.frequencies

    def weighted(self, features: np.ndarray, weightings: np.ndarray) -> np.ndarray:
        """The deviates of each feature times each weighting."""
        squares, powers = features.T**2, weightings**2
        assumed = (squares * self._assumed) @ powers
        if self._study.groups is None:
            own = squares * self._units.diagonal() ** 2
            variance = (own * self._counts) @ powers
            fourth = (own**2 * self._counts) @ np.square(powers, out=powers)
        else:
            parts = (((self._units * f) @ weightings) ** 2 for f in features.T)
            variance, fourth = np.stack([(each.sum(0), (each**2).sum(0)) for each in parts], 1)
        scale = _scale(variance, assumed)
        deviates = (features.T * self._pulls) @ weightings * scale
        return as_normal(deviates, (fourth**0.25 * scale) ** 4) if self._study.robust else deviates

    def jointly(self, features: Any) -> float:
        """A log p-value of the sum of squares, matched to χ² in the moments of random signs."""
        parts, counts = self._units @ features, self._counts
        scale = _scale(counts @ parts**2, self._assumed @ features**2)
        deviates, parts = self._pulls @ features * scale, parts * scale
        if (count := np.count_nonzero(scale)) < 2:
            return _any_of(deviates[np.argsort(-scale)[:1]])
        correlation = (parts.T * counts) @ parts
        squares = (correlation**2).sum() - (correlation.diagonal() ** 2).sum() + count
        variance = 2 * max(squares - counts @ (parts**2).sum(axis=1) ** 2, count / 2)
        scaled, freedom = deviates @ deviates * 2 * count / variance, 2 * count**2 / variance
        chance = chdtrc(freedom, scaled)
        return float(np.log(chance) if chance > 0 else (freedom - scaled) / 2)


def as_normal(deviates: np.ndarray, fourth: np.ndarray) -> np.ndarray:
    """Of sums of terms with random signs, whose squares add to 1 and fourth powers to `fourth`.

    A few large terms have lighter tails than the normal. This is the first term of the
    saddlepoint's correction, which errs towards larger p-values.
    """
    return deviates * np.sqrt(1 + fourth * np.maximum(deviates**2 - 3, 0) / 6)


def _scale(variance: np.ndarray, assumed: np.ndarray) -> np.ndarray:
    """Few rows with small residuals, such as a level with no events, would feign precision."""
    variance = np.maximum(variance, assumed)
    return np.divide(1, np.sqrt(variance), out=np.zeros(variance.shape), where=variance > 0)


def _any_of(deviates: np.ndarray) -> float:
    return _sidak(np.log(2) + log_ndtr(-np.abs(deviates).max()), deviates.size)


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
