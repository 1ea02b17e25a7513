"""The delta method for a model that is linear in its parameters near their estimate.

With A = Σ w ΦᵀΛΦ + P, the covariance is σ²A⁻¹ if the noise is as the model says. The robust one is
A⁻¹(Σ w s sᵀ + σ²P)A⁻¹, with s a row's score. Its σ²P is the prior's share: it stands for the bias
that the penalty P causes. Λ is the expected information, which under a link that is not canonical
differs from the observed.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from nnstat._families.links import IDENTITY
from nnstat._table.parsed import Parsed
from nnstat.inference._study import Study
from nnstat.inference._surface import StandardErrors

Expansion = Callable[[Parsed], tuple[np.ndarray, np.ndarray]]
"""From rows to their linear predictor and its gradient Φ in the parameters."""

_MOST_LEVERAGE = 0.97


def inverse_root(features: np.ndarray, curvature: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """W with W·Wᵀ = A⁻¹. Directions that neither the rows nor the prior determine are dropped."""
    stacked = np.vstack([features * np.sqrt(curvature)[:, None], np.diag(np.sqrt(precision))])
    scale = np.sqrt((stacked**2).sum(axis=0))
    scale[scale == 0] = 1
    triangle = np.linalg.qr(stacked / scale, mode="r")
    if np.abs(np.diag(triangle)).min() > 1e-5:
        return scipy.linalg.lapack.dtrtri(triangle)[0] / scale[:, None]
    _, values, directions = scipy.linalg.svd(triangle, lapack_driver="gesvd")
    kept = values > 1e-7 * values[0]
    return directions[kept].T / values[kept] / scale[:, None]


class Linearised:
    """A `Surface`. Its readings hold gradients in coordinates where A is the identity."""

    def __init__(self, study: Study, expand: Expansion, precision: np.ndarray) -> None:
        self._study, self._expand, family = study, expand, study.family
        link = family.link
        predictor, features = expand(study.parsed)
        self.fitted = mean = link.mean(predictor)
        # Both are on the scale of the linear predictor: a residual's variance is the information.
        self._information = information = family.information(mean)
        self._residuals = residuals = family.score(study.y, mean)
        self._root = inverse_root(features, study.weights * information, precision)
        self._features = features = features @ self._root
        self._factor = factor = study.weights / study.frequencies
        reach = factor * (features**2).sum(axis=1)
        self.n_determined = float(study.frequencies @ (reach * information))
        left = max(study.size - self.n_determined, 1.0)
        pearson = float(study.weights @ (residuals**2 / information)) / left
        self.dispersion = noise = pearson if family.has_dispersion else 1.0
        self._freedom = left if family.has_dispersion else np.inf
        self._covariance = None

        if study.groups is None:
            leverage = reach * information * np.minimum(study.frequencies, 1)
            leverage = np.minimum(leverage, _MOST_LEVERAGE)
            shifts = leverage / information * residuals / (1 - leverage)
            # The fit has absorbed the share `leverage` of a row's noise, so that much is imputed.
            squares = residuals**2 + leverage * information * (1 if family.classifies else pearson)
            scores = features * (factor * np.sqrt(study.frequencies * squares))[:, None]
        else:
            scores, shifts = self._by_cluster()
            self._freedom = len(scores) - 1.0
        self.held_out = link.mean(predictor - shifts)
        if study.robust or (factor != 1).any():
            prior = self._root * np.sqrt(noise * precision)[:, None]
            self._covariance = scores.T @ scores + prior.T @ prior

    def read(self, rows: Parsed, on_link: bool) -> np.ndarray:
        (predictor, features), link = self._expand(rows), self._study.family.link
        if on_link or link is IDENTITY:
            return np.column_stack([predictor, features])
        mean = link.mean(predictor)
        return np.column_stack([mean, features * link.slope(mean)[:, None]])

    def spread(self, readings: np.ndarray, closely: bool = False) -> StandardErrors:
        gradients = readings[:, 1:] @ self._root
        variance = assumed = self.dispersion * (gradients**2).sum(axis=1)
        freedom = np.full(len(readings), self._freedom)
        if self._covariance is not None:
            variance = ((gradients @ self._covariance) * gradients).sum(axis=1)
            if self._study.family.classifies:  # Residuals show no noise where events are rare.
                variance = np.maximum(variance, assumed)
            if closely and np.isfinite(self._freedom):
                freedom = np.minimum(freedom, [self._freedom_of(each) for each in gradients])
        return StandardErrors(np.sqrt(np.maximum(variance, 0)), freedom)

    def _by_cluster(self) -> tuple[np.ndarray, np.ndarray]:
        """Each group's score, corrected for its leverage, and what each row's predictor owes it."""
        study, features = self._study, self._features
        roots = np.sqrt(study.weights * self._information)
        scores, shifts = np.empty((len(study.clusters), features.shape[1])), np.empty(len(roots))
        for at, rows in enumerate(study.clusters):
            own = features[rows]
            _, values, directions = np.linalg.svd(own * roots[rows, None], full_matrices=False)
            score = directions @ (own.T @ (study.weights[rows] * self._residuals[rows]))
            left = 1 - np.minimum(values**2, _MOST_LEVERAGE)
            scores[at] = (score / np.sqrt(left)) @ directions
            shifts[rows] = own @ ((score / left) @ directions)
        return scores, shifts

    def _freedom_of(self, gradient: np.ndarray) -> float:
        """Satterthwaite's count of the rows or groups that a robust variance really rests on."""
        study = self._study
        shares = (self._factor * (self._features @ gradient)) ** 2 * self._information
        counts = study.frequencies
        if study.groups is not None:
            shares = np.bincount(study.groups, counts * shares)
            counts = np.ones(len(shares))
        shares = shares / (shares.max() or 1)
        return max(2.0, (counts @ shares) ** 2 / max(counts @ shares**2, 1e-300))
