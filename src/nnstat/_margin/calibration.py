"""Probabilities from decision values: Platt's sigmoids, and the coupling of pairs."""

import numpy as np

from nnstat._scipy import expit

_LEAST_SLOPE = 1e-6

FEWEST_TO_HOLD_OUT = 3
"""A class with fewer distinct rows is calibrated on the decision values of the full fit."""


def fit_sigmoid(values: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slope and offset of the log-odds. The slope is positive: no machine is read backwards."""
    ups, downs = weights[positive].sum(), weights[~positive].sum()
    target = np.where(positive, (ups + 1) / (ups + 2), 1 / (downs + 2))
    shares = weights / weights.sum()
    prior, centre = (shares * target).sum(), (shares * values).sum()
    spread = np.sqrt((shares * (values - centre) ** 2).sum())
    flat = np.array([0.0, np.log(prior / (1 - prior))])
    if not spread > 1e-12 * abs(centre) or (shares * (values - centre) * target).sum() <= 0:
        return np.array([_LEAST_SLOPE, flat[1]])
    design = np.stack([(values - centre) / spread, np.ones(len(values))])

    def loss(line: np.ndarray) -> float:
        odds = line[0] * design[0] + line[1]
        return (shares * (np.logaddexp(0, odds) - target * odds)).sum()

    line, least = flat, loss(flat)
    for _ in range(100):
        chance = expit(line[0] * design[0] + line[1])
        gradient = np.einsum("ai,i->a", design, shares * (chance - target))
        curvature = np.einsum("ai,bi->ab", design * (shares * chance * (1 - chance)), design)
        step = np.linalg.solve(curvature + 1e-14 * np.eye(2), gradient)
        if not step @ gradient > 1e-15:
            break
        while (lower := loss(line - step)) > least and np.abs(step).max() > 1e-12:
            step /= 2
        line, least = line - step, lower
    return np.array([line[0] / spread, line[1] - line[0] * centre / spread])


def couple(log_odds: np.ndarray, n_classes: int) -> np.ndarray:
    """The p that minimises Σ (r_ji p_i − r_ij p_j)², given the log-odds of r_ij for i < j."""
    first, second = np.triu_indices(n_classes, 1)
    wins = np.zeros((len(log_odds), n_classes, n_classes))
    wins[:, first, second] = np.clip(expit(log_odds), 1e-7, 1 - 1e-7)
    wins[:, second, first] = 1 - wins[:, first, second]
    # On Σp = 1, adding 1 to every entry of the form moves no minimum, and makes it definite.
    form = 1 - wins * wins.transpose(0, 2, 1)
    classes = np.arange(n_classes)
    form[:, classes, classes] += np.square(wins).sum(axis=1)
    chances = np.maximum(np.linalg.solve(form, np.ones((1, n_classes, 1)))[..., 0], 1e-15)
    return chances / chances.sum(axis=1, keepdims=True)


def log_odds_of(probabilities: np.ndarray) -> np.ndarray:
    """Of each class against the rest."""
    bounded = np.clip(probabilities, 1e-300, 1 - 1e-16)
    return np.log(bounded) - np.log1p(-bounded)
