"""Calibrating the whole ensemble from the few members that held each row out.

The ensemble of M members is more accurate than the r that held a row out, and its mixture is wider.
Both effects go as 1/r, so what is measured on r members is carried on to M.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nnstat._ensemble.conformal import Conformal, surprise
from nnstat._ensemble.members import Member
from nnstat._families.base import HeadShape
from nnstat._families.categorical import as_logits
from nnstat._families.mixture import DIAGONAL, Components
from nnstat._network.architecture import Network
from nnstat._table.coding import CodedRows, Targets
from nnstat.distributions._gaussian import GaussianMixture
from nnstat.distributions._internal import moments, nonconformity

_MOST_ROWS, _MOST_OF_A_CLASS = 20_000, 2000
_PRIOR_ROWS = 20
"""A correction found on n rows is trusted by n / (n + this)."""


class HeldOutOutputs(NamedTuple):
    """Some rows, and the outputs there of members that did not train on them."""

    rows: np.ndarray
    outputs: np.ndarray
    """(members, rows, outputs)"""
    weights: np.ndarray
    share: float = 1.0
    """The networks' weight in the blend to which the outputs are shifted."""

    def sampled(self) -> "HeldOutOutputs":
        """A number of rows that is quick to calibrate on."""
        if len(self.rows) <= _MOST_ROWS:
            return self
        kept = np.random.default_rng(0).choice(len(self.rows), _MOST_ROWS, replace=False)
        return HeldOutOutputs(
            self.rows[kept], self.outputs[:, kept], self.weights[kept], self.share
        )

    def scatter(self, values: np.ndarray, n_rows: int) -> np.ndarray:
        """These rows' values among all rows, with NaN for the rest."""
        out = np.full((n_rows, *values.shape[1:]), np.nan)
        out[self.rows] = values
        return out


def gather_held_out(members: Sequence[Member], weights: np.ndarray) -> HeldOutOutputs:
    """Every row that was held out, with as many members as the least held-out one has."""
    held = np.concatenate([member.rows for member in members])
    counts = np.bincount(held, minlength=len(weights))
    rows = np.flatnonzero(counts)
    outputs = np.empty((counts[rows].min(), len(weights), members[0].outputs.shape[1]), np.float32)
    filled = np.zeros(len(weights), int)
    for member in members:
        wanted = filled[member.rows] < len(outputs)
        places = member.rows[wanted]
        outputs[filled[places], places] = member.outputs[wanted]
        filled[places] += 1
    return HeldOutOutputs(rows, outputs[:, rows], weights[rows])


def pool(parts: Sequence[Components], sharpening: np.ndarray, floors: Any) -> Components:
    """The members' mixtures as one. `sharpening` scales the σ and the members' differences."""
    centres = np.array([part.mean() for part in parts])
    shifts = (sharpening - 1) * (centres - centres.mean(axis=0))
    return Components(
        np.hstack([part.weights for part in parts]) / len(parts),
        np.hstack([part.means + shift[:, None] for part, shift in zip(parts, shifts, strict=True)]),
        np.maximum(np.hstack([part.scales for part in parts]) * sharpening, floors),
    )


def settle_constant_targets(
    networks: Sequence[Network], held_out: HeldOutOutputs, rows: CodedRows
) -> None:
    """Set the means of a target that never varies, in place.

    Training only comes near its value, and intervals are narrower than what is left.
    """
    y = rows.targets[rows.weights > 0]
    places = DIAGONAL.mean_places(networks[0].architecture.head_shape)
    for k in np.flatnonzero(np.ptp(y, axis=0) == 0):
        means = places[:, k]
        for network in networks:
            last = network.layers[-1]
            last[:-1, means], last[-1, means] = 0, y[0, k]
            network.architecture.skip_edges(network.parameters)[:, means] = 0
        held_out.outputs[..., means] = y[0, k]


def calibrate_mixture(
    held_out: HeldOutOutputs,
    shape: HeadShape,
    n_members: int,
    y: np.ndarray,
    targets: Targets,
) -> tuple[np.ndarray, Conformal]:
    """Each target's sharpening and conformal scores. `y` is scaled."""
    y = y[held_out.rows]
    limits = targets.scale.scaled(np.repeat(targets.bounds, targets.count).reshape(2, -1))
    factors = _toward_ensemble(held_out, shape, n_members, y)
    members = [DIAGONAL.components(a, shape) for a in held_out.outputs]
    means = targets.scale.restored(np.mean([member.mean() for member in members], axis=0))
    predictions = targets.scale.scaled(targets.bounded(means).reshape(y.shape))

    pulls = targets.balance.pulls if targets.balance else None

    def calibrate(k: int) -> tuple[float, np.ndarray]:
        own = [
            Components(w, means[..., k, None], scales[..., k, None]) for w, means, scales in members
        ]

        bounds = limits[0, k], limits[1, k]

        def pooled(value: float) -> GaussianMixture:
            parts = pool(own, np.array(value), shape.floors[k])
            if targets.shifts_distributions:
                parts = parts.moved(bounds, predictions[:, k], None if pulls is None else pulls[k])
            return GaussianMixture(*parts, bounds)

        # The cap keeps one wild row from widening every interval.
        best = _best_factor(lambda value: np.minimum(-pooled(value).logpdf(y[:, k]), 12), held_out)
        best *= np.average(factors[:, k], weights=held_out.weights)
        scores = nonconformity(pooled(best), y[:, k, None])[:, 0] * factors[:, k]
        # An interval of no width could miss a constant by rounding.
        return best, scores if np.ptp(y[:, k]) else np.maximum(scores, 1)

    sharpening, scores = map(np.array, zip(*map(calibrate, range(y.shape[1])), strict=True))
    return sharpening, Conformal(even_quantiles(scores.T, held_out.weights))


def _toward_ensemble(
    held_out: HeldOutOutputs, shape: HeadShape, n_members: int, y: np.ndarray
) -> np.ndarray:
    """The factor from each row's standardised error under r members to that under all M.

    With s² the variance between members' means, r of them have a squared error of v + s²/r, and
    their mixture has a variance of σ² + s²(1 − 1/r).
    """
    each = [moments(GaussianMixture(*DIAGONAL.components(a, shape))) for a in held_out.outputs]
    means, variances = np.array(each).transpose(1, 0, 2, 3)
    r, between = len(means), means.var(axis=0, ddof=1)
    few, many = (variances.mean(axis=0) + between * (1 - 1 / m) for m in (r, n_members))
    error = np.average(np.minimum((y - means.mean(axis=0)) ** 2 / many, 16), 0, held_out.weights)
    saved = np.average(between / many, 0, held_out.weights) * (1 / r - 1 / n_members)
    saved *= held_out.share**2
    return np.sqrt(few / many * np.clip(1 - saved / (error + 1e-12), r / n_members, 1))


def tempered(logits: np.ndarray, prior: np.ndarray, sharpening: float) -> np.ndarray:
    """Log probabilities, with the evidence beyond the classes' log shares scaled."""
    logs = prior + sharpening * (logits - prior)
    # SciPy's log_softmax takes ten times as long on a row.
    logs -= np.asfortranarray(logs).max(axis=-1, keepdims=True)
    return logs - np.log(np.exp(logs).sum(axis=-1, keepdims=True))


def calibrate_classes(
    held_out: HeldOutOutputs,
    prior: np.ndarray,
    n_members: int,
    labels: np.ndarray,
    frequencies: np.ndarray,
) -> tuple[float, float, Conformal]:
    """The sharpening for the held-out mean logits and for the ensemble's, and conformal scores.

    Sets cover rows by their `frequencies`, whatever class weights those of `held_out` include.
    """
    logits = as_logits(held_out.outputs)
    true = np.arange(len(held_out.rows)), labels[held_out.rows]

    def fitted(members: np.ndarray) -> float:
        return _best_factor(lambda v: -tempered(members, prior, v)[:, *true].mean(axis=0), held_out)

    alone, together = fitted(logits), fitted(logits.mean(axis=0, keepdims=True))
    onward = (1 / len(logits) - 1 / n_members) / (1 - 1 / len(logits)) * held_out.share**2
    scores = surprise(np.exp(tempered(logits.mean(axis=0), prior, together)[true]))
    conformal = Conformal(even_quantiles(scores[:, None], frequencies[held_out.rows]))
    return together, float(together * np.clip(together / alone, 0.9, 1.2) ** onward), conformal


def _best_factor(losses: Callable[[float], np.ndarray], held_out: HeldOutOutputs) -> float:
    from scipy.optimize import minimize_scalar  # slow to import, and not needed to predict

    result = minimize_scalar(
        lambda log: np.average(losses(np.exp(log)), weights=held_out.weights),
        bounds=(-1.5, 1.5),
        options={"xatol": 0.01},
    )
    return float(np.exp(result.x * len(held_out.rows) / (len(held_out.rows) + _PRIOR_ROWS)))


def scores_by_class(
    chances: np.ndarray, labels: np.ndarray, frequencies: np.ndarray
) -> tuple[np.ndarray, ...]:
    """`Conformal.by_class`, from all held-out rows, since a rare class needs every one."""
    found = []
    for k, own in enumerate(chances.T):
        rows = np.flatnonzero(labels == k)
        scores, count = surprise(own[rows, None]), min(len(rows), _MOST_OF_A_CLASS)
        found.append(even_quantiles(scores, frequencies[rows], count)[:, 0] if count else own[:0])
    return tuple(found)


def even_quantiles(scores: np.ndarray, weights: np.ndarray, count: int | None = None) -> np.ndarray:
    """Sorted scores of equal weight that stand for weighted ones. By default they are as many."""
    count = count or len(scores)
    levels, out = (np.arange(count) + 0.5) / count, np.empty((count, scores.shape[1]), scores.dtype)
    for k, column in enumerate(scores.T):
        order = np.argsort(column)
        reached = np.cumsum(weights[order])
        out[:, k] = column[order[np.searchsorted(reached, levels * reached[-1])]]
    return out
