"""The model's own mean, corrected by its held-out residuals (Chernozhukov, Newey and Singh, 2022).

An effect m of the model f is corrected by Σ a_i (y_i − f(x_i)), with f fitted without row i. Over
the terms b the weights are a = bᵀ(G + Λ)⁻¹M, where G sums b·bᵀ and M is the effect of b. The same
sum is the effect of the residuals' ridge regression on b, so one fit serves every effect and band.

The held-out prediction is itself one of the terms. So the weights balance it too, and wiggles of f
that the held-out rows do not bear out add no noise.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csc_array

from nnstat._families.links import IDENTITY
from nnstat.inference._design import Covariance
from nnstat.inference._members import Means, Members
from nnstat.inference._regression import CLOSELY, EXACTLY, TermRegression, Working
from nnstat.inference._selection import Selector
from nnstat.inference._study import adder
from nnstat.inference._surface import Points, StandardErrors, chunks
from nnstat.inference._terms import CURVE, SUBGROUPS, Terms

_FOR_A_CURVE, _FOR_A_CONFOUNDER, _FOR_ANY, _MOST_FOR_A_SUBGROUP = 0.5, 1.0, 0.2, 30.0
_ROWS_PER_GRANT = 50
_MANY_ROWS = 20_000
"""Beyond this, an error of the model that is too faint for the residuals to show can still bias an
effect. So each term's prior is then at least as wide as the model's own share of that term."""
_LEAST_FRESH = 0.1
"""A term that the lines imitate on the rows, such as two nested categories' pair, has a decay."""


def granted(terms: Terms, predictors: Sequence[np.ndarray]) -> np.ndarray:
    """The parameters that each term keeps where the evidence leaves it out: it may be faint.

    `predictors` are the precisions in the variables' regressions on each other.
    """
    kinds, size = np.array([term.kind for term in terms.terms]), terms.study.weights.sum()
    grants = np.full(len(kinds), min(_FOR_ANY, size / _ROWS_PER_GRANT / len(kinds)))
    grants[kinds == CURVE] = _FOR_A_CURVE
    for precisions in predictors:
        grants[np.flatnonzero(precisions < np.inf)] = _FOR_A_CONFOUNDER
    if (split := kinds == SUBGROUPS).any():
        mass, widths = terms.bases[terms.terms[-1].owners[0]].mass, np.bincount(terms.term_of)
        rows_each = size * mass.min() * len(mass) / widths[split].sum()
        grants[split] = widths[split] * np.clip(rows_each, 0.5, _MOST_FOR_A_SUBGROUP)
    return grants


class Corrected:
    """A `Surface`: the share `trust` of the model, and the terms' fit to what that leaves."""

    def __init__(
        self,
        regression: TermRegression,
        own: Means | None,
        fit: tuple[Working, np.ndarray],
        decay: np.ndarray,
        members: Members | None = None,
        trust: float = 0.0,
    ) -> None:
        """Without `own`, the fit is the model."""
        self._terms, self._link = regression.terms, regression.family.link
        self._own, self._members, self.trust = own, members if trust else None, trust
        self._is_flexible = members is not None
        (design, responses), predictor = fit
        study, family, offsets = self._terms.study, regression.family, regression.offsets
        scores = family.score(regression.targets, family.link.mean(predictor + offsets))[:, 0]
        self._covariance = Covariance(study, design, decay, scores, family.has_dispersion)
        if members and trust:
            # Of each member, only what the terms cannot imitate reaches the estimate.
            parts = (members.means(study.parsed.take(part)) for part in chunks(len(study.y)))
            means = np.column_stack(
                [members.held_out[:, study.column], np.vstack(list(parts))[:, 2:]]
            )
            known = trust * (self._link.inverse(means) - offsets)
            responses = np.hstack([responses - known[:, :1], known[:, 1:]])
        self._coefficients, by_level = design.solve(responses, self._covariance.root)
        self._shares = np.bincount(design.levels, study.shares)
        self._by_level = np.vstack([by_level, self._shares @ by_level])

    @classmethod
    def of_linear(cls, regression: TermRegression, own: Means | None, is_free: bool) -> "Corrected":
        """The lines alone. `is_free` says that the model has no decay either."""
        terms = regression.terms
        decay = np.full(terms.n_lines, 0.0 if is_free else regression.line_decay)
        matrix, start = terms.matrix[:, : terms.n_lines], regression.start()
        fit = regression.scored(matrix, decay, 0.0, start, EXACTLY if is_free else CLOSELY**2)
        return cls(regression, own, fit, decay)

    @classmethod
    def of(
        cls,
        regression: TermRegression,
        pilot: tuple[Working, np.ndarray],
        own: Means,
        members: Members | None,
        grants: np.ndarray,
    ) -> "Corrected":
        """All the regression's targets share the weights, so the classes' effects sum to 0."""
        terms, family, ((design, responses), predictor) = regression.terms, regression.family, pilot
        study, selector, trust = terms.study, Selector(terms, design), 0.0
        at = [study.column] if responses.shape[1] > 1 else [0]
        floors = (
            terms.by_term(np.maximum(selector.sizes, _LEAST_FRESH * design.sizes)) / grants + 1e-9
        )
        held, precisions = 0 * responses, None
        if members:
            means = members.held_out[:, slice(None) if responses.shape[1] > 1 else [study.column]]
            held, trust = family.link.inverse(means) - regression.offsets, 1.0
        said = selector.select(held) if members and study.size > _MANY_ROWS else None
        for _ in range(2 if members else 1):
            left = selector.select(responses - trust * held, regression.noise, precisions)
            precisions, decay = left.precisions, np.minimum(left.precisions, floors)
            if said and trust:
                doubt = trust**2 * np.mean(said.noise / left.noise)
                decay = np.minimum(decay, said.precisions / doubt)
            decay = decay[terms.term_of]
            decay[: terms.n_lines] = regression.line_decay
            beyond = design.residuals(held, design.solve(held, design.root(decay))[0])
            beyond *= design.curvature[:, None]
            size = np.vdot(beyond, held - held.mean(axis=0))
            trust = float(np.clip(np.vdot(beyond, responses) / (size or np.inf), 0, 1))
        one = TermRegression(terms, family, regression.targets[:, at])
        fit = one.scored(terms.matrix, decay, trust * held[:, at], predictor[:, at], CLOSELY)
        return cls(one, own, fit, decay, members, trust)

    def read(self, points: Points, weights: csc_array, on_link: bool) -> np.ndarray:
        terms, study, rows = self._terms, self._terms.study, points.parsed
        features, levels = terms.at(points, len(self._coefficients)), terms.levels_of(rows)
        fitted = features @ self._coefficients + self._by_level[levels]
        offsets = study.offsets(rows)
        value, apart = fitted[:, 0] + offsets, fitted[:, 1:]
        if self._members:
            means = self._members.means(rows)
            known = self.trust * (self._link.inverse(means[:, 1:]) - offsets[:, None])
            own, value, apart = means[:, 0], value + known[:, 0], known[:, 1:] - apart
        else:
            own = self._own(rows) if self._own else value
        slopes = weights
        if not on_link and self._link is not IDENTITY:
            slope = self._link.slope(value := self._link.mean(value))
            if self._is_flexible:  # A count that is low by chance must not lower its own error.
                slope = np.sqrt(slope * np.maximum(slope, self._link.slope(own)))
            slopes = csc_array(weights * slope)
        if not self._own:
            own = value
        elif on_link:
            own = study.family.link.inverse(own)
        places = adder(levels % len(self._by_level), np.ones(len(levels)), len(self._by_level))
        by_level = (slopes @ places.T).toarray()
        # An unseen level is the mean of the levels.
        by_level = by_level[:, :-1] + by_level[:, -1:] * self._shares
        values = np.column_stack([value, own])
        return np.hstack([weights @ values, slopes @ apart, slopes @ features, by_level])

    def spread(self, readings: np.ndarray, closely: bool = False) -> StandardErrors:
        first = 1 + self._coefficients.shape[1]
        errors = self._covariance.errors(readings[:, first:], closely)
        return errors.beside(self._members.spread(readings[:, :first])) if self._members else errors
