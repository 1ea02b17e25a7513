"""Amounts with a mixture of Gaussians: the outputs are its logits, means and log scales."""

from typing import NamedTuple

import numpy as np

from nnstat._families.base import Family, HeadShape
from nnstat._families.floors import LEAST_FLOOR
from nnstat._kernels.network import mixture as losses
from nnstat._scipy import softmax
from nnstat._table.coding import Targets, TargetScale
from nnstat.distributions._gaussian import Bounds, GaussianMixture, OpenMixture
from nnstat.distributions._shifting import pulled, shifted_means

_EM_ROWS, _EM_STEPS = 1000, 10
TILTS, STIFFNESS = 3, 3.0
"""The second counts the variance within components, so that weights move only between modes."""


class Components(NamedTuple):
    weights: np.ndarray
    """(rows, components)"""
    means: np.ndarray
    """(rows, components, targets), as are the scales."""
    scales: np.ndarray

    def mean(self) -> np.ndarray:
        return np.einsum("ij,ijk->ik", self.weights, self.means)

    def restored(self, scale: TargetScale) -> "Components":
        """In the user's units."""
        means = self.means * scale.spread + scale.centre
        return Components(self.weights, means, self.scales * scale.spread)

    def shifted(self, targets: Targets) -> "Components":
        """From the user's units: moved so that their bounded mean is the prediction."""
        if not targets.shifts_distributions:
            return self
        assert targets.balance is not None
        return self.moved(targets.bounds, targets.bounded(self.mean()), targets.balance.pulls)

    def moved(self, bounds: Bounds, wanted: np.ndarray, pulls: np.ndarray | None) -> "Components":
        weights, means, scales = self
        if pulls is not None:
            means, scales = pulled(means, scales, bounds, pulls)
        return Components(weights, shifted_means(weights, means, scales, bounds, wanted), scales)


class MixtureFamily(Family):
    """A diagonal mixture has a scale for each component and target; an isotropic one, for each
    component only.
    """

    activation, scales_target = "mixture", True

    def __init__(self, is_diagonal: bool) -> None:
        self.is_diagonal, self.name = is_diagonal, "diagonal" if is_diagonal else "isotropic"
        self.loss = losses.diagonal if is_diagonal else losses.isotropic

    def shape_for(self, n_components: int, floors: tuple[float, ...]) -> HeadShape:
        n_scales = len(floors) if self.is_diagonal else 1
        return HeadShape(n_components * (1 + len(floors) + n_scales), floors)

    def n_components(self, shape: HeadShape) -> int:
        return shape.n_outputs // self.shape_for(1, shape.floors).n_outputs

    def n_targets(self, shape: HeadShape) -> int:
        return len(shape.floors)

    def mean_places(self, shape: HeadShape) -> np.ndarray:
        """Which of the outputs are the means: (components, targets)."""
        return self._split(np.arange(shape.n_outputs)[None], shape)[1][0]

    def means_in(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        """A view of the means, (..., components, targets), of outputs with any leading axes."""
        count, n_targets = self.n_components(shape), len(shape.floors)
        return a[..., count : count * (1 + n_targets)].reshape(*a.shape[:-1], count, n_targets)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """A mixture's own does not follow from its mean, so its dispersion is the squared error."""
        return np.ones_like(mean)

    def output_directions(self, shape: HeadShape) -> np.ndarray:
        """Means that rise give a mean that rises only if their weights stay as they are."""
        directions = np.full(shape.n_outputs, np.nan)
        directions[: self.n_components(shape)], directions[self.mean_places(shape)] = 0, 1
        return directions

    def allows(self, shape: HeadShape) -> bool:
        return (
            bool(shape.floors) and self.shape_for(self.n_components(shape), shape.floors) == shape
        )

    def components(self, a: np.ndarray, shape: HeadShape) -> Components:
        logits, means, logs = self._split(np.asarray(a, float), shape)
        scales = np.exp(np.minimum(logs, 30)) + shape.floors
        return Components(_shares(logits), means, scales)

    def mean(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        logits, means, _ = self._split(np.asarray(a, float), shape)
        return np.einsum("ij,ijk->ik", _shares(logits), means)

    def convolved(
        self, a: np.ndarray, shape: HeadShape, offsets: np.ndarray, variances: np.ndarray
    ) -> np.ndarray:
        """Several diagonal mixtures' outputs, plus one Gaussian for each row and target."""
        whole, each = a.shape, (len(a), 1)
        a, added = a.reshape(-1, whole[2]).astype(float), np.tile(variances, each)[:, None]
        _, means, logs = self._split(a, shape)
        means += np.tile(offsets, each)[:, None]
        scales = np.sqrt(self.components(a, shape).scales ** 2 + added)
        np.log((scales - shape.floors).clip(1e-30), out=logs, where=added > 0)
        return a.reshape(whole)

    def tilted(self, a: np.ndarray, shape: HeadShape, shifts: np.ndarray) -> np.ndarray:
        """Take back `shifts` of all components, and reach the same mean by their weights instead.

        Exponential tilting is the least change that gives a distribution another mean. Each of
        Newton's steps towards it is capped, so that a faint and distant component cannot take over.
        The rest of the way, components move in proportion to their scales, which spares heaps.
        """
        (weights, means, scales), a = self.components(a, shape), a.astype(float)
        wanted, logits = _mixed(weights, means), self._split(a, shape)[0]
        means = means - shifts[:, None]
        for _ in range(TILTS):
            apart = means - (mean := _mixed(weights, means))
            slopes = (wanted - mean) / _mixed(weights, apart**2 + STIFFNESS * scales**2)
            logits += (slopes * apart).mean(axis=2).clip(-1, 1)
            weights = _shares(logits)
        paces = scales / _mixed(weights, scales)
        self.means_in(a, shape)[:] = means + paces * (wanted - _mixed(weights, means))
        return a

    def root(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        """A root of the Fisher information that a row would carry if its component were known."""
        weights, _, scales = self.components(a, shape)
        count, n_targets = scales.shape[1:]
        n_scales = shape.n_outputs // count - 1 - n_targets
        roots = np.sqrt(weights)[:, :, None]
        of_scales = roots * np.sqrt(2 * n_targets / n_scales) * (1 - shape.floors / scales)
        parts = (roots, roots / scales, of_scales[:, :, :n_scales])
        diagonal = np.hstack([part.reshape(len(a), -1) for part in parts])
        out = diagonal[:, :, None] * np.eye(a.shape[1])
        out[:, :count, :count] -= weights[:, :, None] * np.sqrt(weights)[:, None, :]
        return out

    def resting(self, y: np.ndarray, weights: np.ndarray, shape: HeadShape) -> np.ndarray:
        """A mixture for y alone: steps of EM, from one component on each slice of it."""
        a = np.zeros((1, shape.n_outputs))
        logits, means, logs = (part[0] for part in self._split(a, shape))
        order = np.argsort(y[:, 0], kind="stable")[:: -(-len(y) // _EM_ROWS)]
        y, shares = y[order, None].astype(float), weights[order] / weights[order].sum()
        slices = ((np.cumsum(shares) - shares / 2) * len(means)).astype(int)
        belonging, floors = np.eye(len(means))[slices], np.array(shape.floors)
        for _ in range(_EM_STEPS):
            # A little of every row belongs to each component, so that none dies or collapses.
            mass = (shares[:, None] * (belonging + 0.002))[:, :, None]
            means[:] = (mass * y).sum(axis=0) / mass.sum(axis=0)
            variances = (mass * (y - means) ** 2).sum(axis=0) / mass.sum(axis=0)
            variances = variances if logs.shape[1] > 1 else variances.mean(axis=1, keepdims=True)
            scales = np.maximum(np.sqrt(variances), 1.2 * floors + LEAST_FLOOR)
            logits[:] = np.log(mass.sum(axis=0)[:, 0])
            belonging = softmax(
                logits - (0.5 * ((y - means) / scales) ** 2 + np.log(scales)).sum(2), 1
            )
        logs[:] = np.log(scales - floors)[:, : logs.shape[1]]
        return a[0]

    def log_likelihood(self, y: np.ndarray, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        return GaussianMixture(*self.components(a, shape)).logpdf(y if y.shape[1] > 1 else y[:, 0])

    def distribution(
        self, a: np.ndarray, shape: HeadShape, dispersion: np.ndarray, targets: Targets
    ) -> OpenMixture:
        parts = self.components(a, shape)
        parts = parts._replace(scales=parts.scales * dispersion)
        return OpenMixture(*parts.restored(targets.scale).shifted(targets), targets.bounds)

    def _split(self, a: np.ndarray, shape: HeadShape) -> tuple[np.ndarray, ...]:
        count, means = self.n_components(shape), self.means_in(a, shape)
        cut = count * (1 + len(shape.floors))
        return a[:, :count], means, a[:, cut:].reshape(len(a), count, (a.shape[1] - cut) // count)


def _mixed(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean over the components, whose axis is kept."""
    return np.einsum("ij,ijk->ik", weights, values)[:, None]


def _shares(logits: np.ndarray) -> np.ndarray:
    """The softmax. NumPy finds the largest of a few columns far sooner if each is contiguous."""
    powers = np.exp(logits - np.asfortranarray(logits).max(axis=1, keepdims=True), order="C")
    return powers / powers.sum(axis=1, keepdims=True)


ISOTROPIC, DIAGONAL = MixtureFamily(is_diagonal=False), MixtureFamily(is_diagonal=True)
MIXTURES = {family.name: family for family in (ISOTROPIC, DIAGONAL)}
"""By the value of `MDNRegressor(covariance=)`."""
