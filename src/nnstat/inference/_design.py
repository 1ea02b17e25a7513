"""Weighted least squares with one category absorbed, and the covariance of its estimates.

Absorbing takes each level's mean out of the columns, so thousands of fixed effects cost no more
than one constant. With A = Σ w ΦᵀΛΦ + P, the covariance is σ²A⁻¹ if the noise is as the family
says. The robust one is A⁻¹(Σ w s sᵀ + σ²P)A⁻¹, with s a row's score. Its σ²P is the prior's share:
it stands for the bias that the penalty P causes.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array

from nnstat.inference._study import Study, adder
from nnstat.inference._surface import StandardErrors, chunks

_MOST_LEVERAGE, _SLIGHT_LEVERAGE = 0.97, 0.02
_JITTER = 1e-11
"""Of a column's size. It leaves what the rows do not determine with a huge variance."""


@dataclass(frozen=True, eq=False)
class Design:
    matrix: np.ndarray
    levels: np.ndarray
    curvature: np.ndarray
    """Each row's weight."""
    masses: np.ndarray
    """Each level's weight. An infinite one absorbs nothing."""
    means: np.ndarray
    """(levels, columns)"""
    gram: np.ndarray
    """Of the columns less their levels' means."""

    @classmethod
    def of(cls, matrix: np.ndarray, levels: np.ndarray | None, curvature: np.ndarray) -> "Design":
        if levels is None:
            levels, masses = np.zeros(len(matrix), int), np.array([np.inf])
        else:
            masses = np.bincount(levels, curvature) + 1e-300
        means = adder(levels, curvature) @ matrix / masses[:, None]
        design = cls(matrix, levels, curvature, masses, means, np.zeros((matrix.shape[1],) * 2))
        for part in chunks(len(matrix)):
            block = design.centred(part) * np.sqrt(curvature[part, None])
            design.gram[...] += block.T @ block
        return design

    def pooled(self) -> "Design":
        """With only the constant absorbed."""
        masses = self.masses.sum(keepdims=True)
        means = self.masses[None] @ self.means / masses
        between = (self.means - means) * np.sqrt(self.masses[:, None])
        gram = self.gram + between.T @ between
        return replace(self, levels=0 * self.levels, masses=masses, means=means, gram=gram)

    def centred(self, rows: slice) -> np.ndarray:
        return self.matrix[rows] - self.means[self.levels[rows]]

    def level_means(self, values: np.ndarray) -> np.ndarray:
        return adder(self.levels, self.curvature) @ values / self.masses[:, None]

    def within(self, values: np.ndarray) -> np.ndarray:
        return values - self.level_means(values)[self.levels]

    def cross(self, values: np.ndarray) -> np.ndarray:
        return ((self.within(values).T * self.curvature) @ self.matrix).T

    def residuals(self, targets: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        return self.within(targets - self.matrix @ coefficients)

    @property
    def sizes(self) -> np.ndarray:
        """Each column's sum of squares, with its levels' means left in."""
        return np.diag(self.gram) + np.where(self.masses < np.inf, self.masses, 0) @ self.means**2

    @property
    def jitter(self) -> np.ndarray:
        return _JITTER * self.sizes + 1e-200

    def root(self, decay: np.ndarray) -> np.ndarray:
        return inverse_root(self.gram + np.diag(decay + self.jitter))

    def solve(self, targets: np.ndarray, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of the columns, and of the levels."""
        coefficients = root @ (root.T @ self.cross(targets))
        return coefficients, self.level_means(targets - self.matrix @ coefficients)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """W with W·Wᵀ the inverse."""
    if not len(matrix):
        return matrix
    factor = scipy.linalg.cholesky(matrix.T, overwrite_a=True, check_finite=False)
    return scipy.linalg.lapack.dtrtri(factor, overwrite_c=1)[0]


class Covariance:
    """`scores` are the log-likelihood's slopes in the linear predictor.

    A row with several outputs stands in the design once for each, one after another.
    """

    def __init__(
        self, study: Study, design: Design, decay: np.ndarray, scores: np.ndarray, is_scaled: bool
    ) -> None:
        """`is_scaled` says that the variance has a factor to be estimated."""
        self._study, self._design, self.root = study, design, design.root(decay)
        rows = np.arange(len(scores)) // (len(scores) // len(study.y))
        weights, frequencies = study.weights[rows], study.frequencies[rows]
        self._whitened = whitened = np.empty(design.matrix.shape)
        for part in chunks(len(rows)):
            whitened[part] = design.centred(part) @ self.root
        reach = np.einsum("ij,ij->i", whitened, whitened) + 1 / design.masses[design.levels]
        self.n_determined = float(design.curvature @ reach)
        self._information = information = design.curvature / weights
        left = max(study.size - self.n_determined, 1.0)
        pearson = float(weights @ (scores**2 / information) / weights.sum()) * study.size / left
        self.dispersion = pearson if is_scaled else 1.0
        is_estimated = is_scaled and not study.family.classifies
        self._freedom = left if is_estimated else np.inf
        self._meat = None
        if not study.robust and (weights == frequencies).all():
            return
        self._units = study.units[:, rows]
        if study.groups is not None:
            self._freedom = self._units.shape[0] - 1.0
        if study.groups is None and len(rows) == len(study.y):
            leverage = np.minimum(reach * design.curvature / np.maximum(frequencies, 1), 1)
            # The fit has absorbed the share `leverage` of a row's noise, so that much is imputed.
            noise = self.dispersion if study.family.classifies else pearson
            parts = np.sqrt(scores**2 + leverage * information * noise)
            parts *= weights / np.sqrt(frequencies)
            dense, by_level = whitened * parts[:, None], adder(design.levels, parts)
        else:
            dense, by_level = self._by_cluster(scores, design.curvature * reach)
        prior = self.root * np.sqrt(self.dispersion * decay)[:, None]
        self._meat = dense.T @ dense + prior.T @ prior, by_level @ dense, by_level @ by_level.T

    def errors(self, gradients: np.ndarray, closely: bool) -> StandardErrors:
        """The gradients are in the columns' coefficients, and then in any absorbed levels'."""
        design, width = self._design, len(self.root)
        levels = csr_array(
            gradients[:, width:] if gradients.shape[1] > width else (len(gradients), 1)
        )
        dense = (gradients[:, :width] - levels @ design.means) @ self.root
        sparse = csr_array(levels / design.masses)
        assumed = self.dispersion * ((dense**2).sum(axis=1) + (sparse * levels).sum(axis=1))
        freedom = np.full(len(gradients), self._freedom)
        if self._meat is None:
            return StandardErrors(np.sqrt(assumed), freedom)
        own, crossed, between = self._meat
        variance = ((dense @ own + 2 * (sparse @ crossed)) * dense).sum(axis=1)
        variance += (sparse @ between * sparse).sum(axis=1)
        # Residuals show no noise where events are rare, nor in one level's effect on its own rows.
        has_effects = len(design.masses) > 1 or self._study.groups is not None
        if self._study.family.classifies or (has_effects and not closely):
            variance = np.maximum(variance, assumed)
        if closely and np.isfinite(self._freedom):
            weights = self._whitened @ dense.T + sparse.toarray().T[design.levels]
            freedom = np.minimum(freedom, self._satterthwaite(weights))
        return StandardErrors(np.sqrt(np.maximum(variance, 0)), freedom)

    def _by_cluster(self, scores: np.ndarray, leverage: np.ndarray) -> tuple[np.ndarray, csr_array]:
        """Each unit's score, corrected for its leverage (Bell and McCaffrey); and in each level."""
        design, units, counts = self._design, self._units, self._study.unit_counts
        unit_of = np.repeat(self._study.unit_of, len(scores) // len(self._study.y))
        of_level = adder(design.levels, design.curvature) @ (units > 0).T
        shares = of_level[design.levels, unit_of] / design.masses[design.levels]
        # A level that lies within one unit takes nothing from that unit's score.
        scores = scores / np.sqrt(np.where(shares < _MOST_LEVERAGE, 1 - shares, 1))
        parts = csr_array(units * scores * np.sqrt(counts[:, None]))
        dense, roots = parts @ self._whitened, np.sqrt(design.curvature / counts[unit_of])
        own_leverage = leverage - design.curvature / design.masses[design.levels]
        for unit in np.flatnonzero(np.bincount(unit_of, own_leverage) > _SLIGHT_LEVERAGE * counts):
            rows = units.indices[units.indptr[unit] : units.indptr[unit + 1]]
            block = self._whitened[rows] * roots[rows, None]
            if len(block) > block.shape[1]:
                block = np.linalg.qr(block, mode="r")
            values, vectors = np.linalg.eigh(block @ block.T)
            left = np.sqrt(1 - values.clip(0, _MOST_LEVERAGE))
            growth = (vectors / (left * (1 + left))) @ vectors.T
            dense[unit] += growth @ (block @ dense[unit]) @ block
        return dense, adder(design.levels, np.ones(len(scores))) @ parts.T

    def _satterthwaite(self, weights: np.ndarray) -> np.ndarray:
        """How many rows or groups a robust variance really rests on, for each column's weights."""
        study, shares = self._study, weights**2 * self._information[:, None]
        rows = np.arange(len(shares)) // (len(shares) // len(study.y))
        shares = (self._units * (study.weights / study.frequencies)[rows]) @ shares
        shares /= np.maximum(shares.max(axis=0), 1e-300)
        counts = study.unit_counts
        return np.maximum(2.0, (counts @ shares) ** 2 / np.maximum(counts @ shares**2, 1e-300))
