"""The evidence: a Laplace approximation that sets each layer's decay and compares networks.

With A = Σ w GᵀΛG + diag(alpha), layer l has γ_l = N_l − alpha_l·tr_l(A⁻¹) well-determined
parameters. The evidence is greatest near alpha_l = σ²γ_l / ‖W_l‖² and σ² = RSS / (n − γ).
"""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
import scipy

from nnstat._network.architecture import Architecture, Network
from nnstat._network.objective import evaluate, full_batch
from nnstat._network.prediction import Trace, trace
from nnstat._network.problem import Problem
from nnstat._network.quasi_newton import QuasiNewton, Search
from nnstat._schedule import holding, one_blas_thread

_ROUNDS = 7
_REFIT = Search(iterations=80, tol=1e-6)
_LEAST_ALPHA, _MOST_ALPHA, _LEAST_NOISE = 1e-7, 1e4, 1e-8


class Tuned(NamedTuple):
    network: Network
    alphas: tuple[float, ...]
    log_evidence: float


def evidence_is_cheap(architecture: Architecture, n_rows: int) -> bool:
    """Whether forming and factoring the curvature matrix takes a small part of a second."""
    size = architecture.size
    return n_rows <= 2500 and (n_rows * architecture.n_outputs + size) * size**2 <= 2e9


def effective_parameters(network: Network, problem: Problem) -> float:
    """γ: the number of parameters that the data, and not the decay, determine."""
    architecture, double = network.architecture, np.dtype(float)
    free = problem.penalties.free(architecture, double) > 0
    prior = np.maximum(problem.penalties.decay(architecture, double)[free], _LEAST_ALPHA)
    with one_blas_thread():
        return float(_spectrum(network, problem, free, prior)[1].sum())


def gauss_newton(network: Network, problem: Problem) -> np.ndarray:
    """Σ_i w_i G_iᵀ Λ_i G_i, where G is the outputs' Jacobian in the parameters."""
    architecture, sample = network.architecture, problem.sample
    total = np.zeros((architecture.size, architecture.size))
    for start in range(0, len(sample.rows), 1024):
        rows = slice(start, start + 1024)
        seen = trace(network, sample.inputs, sample.rows[rows])
        roots = architecture.family.root(seen.outputs, architecture.head_shape)
        for delta in (roots * np.sqrt(sample.weights[rows, None, None])).transpose(2, 0, 1):
            part = jacobian(network, seen, delta)
            total += part.T @ part
    return total


def jacobian(network: Network, seen: Trace, delta: np.ndarray) -> np.ndarray:
    """For each row, the gradient in the parameters of its outputs times its row of `delta`."""
    blocks = [_outer(seen.units[0][:, :-1], delta)] if network.architecture.skip else []
    for depth, layer in reversed(list(enumerate(network.layers))):
        blocks.insert(0, _outer(seen.units[depth], delta))
        if depth:
            delta = seen.slopes[depth - 1] * (delta @ layer[:-1].T)
    return np.hstack(blocks)


def _outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def tune(
    problem: Problem, start: np.ndarray, adapt: bool, keep_best: bool = False
) -> Generator[float, None, Tuned]:
    """Fit, and if `adapt`, move the alphas toward the greatest evidence between refits.

    The updates hold the curvature fixed, so in a network that is too large they can lead downhill.
    `keep_best` returns the round with the greatest evidence in place of the last.
    """
    architecture, sample = problem.architecture, problem.sample
    n_layers, double = len(architecture.widths) - 1, np.dtype(float)
    free = problem.penalties.free(architecture, double) > 0
    numbered = problem.with_penalties(alphas=tuple(range(1, n_layers + 1))).penalties
    layer_of = numbered.decay(architecture, double)[free].astype(int)  # 0 marks the biases
    family = architecture.family
    noisy, n_values = family.has_dispersion, family.noisy_mass(sample.targets, sample.weights) or 1
    alphas, noise, parameters = np.array(problem.penalties.alphas), 1.0, start
    rounds = []
    for turn in range(_ROUNDS):
        problem = problem.with_penalties(alphas=tuple(alphas))
        solver = QuasiNewton(problem, _REFIT, parameters)
        for _ in solver.run():
            yield turn / _ROUNDS
        parameters = solver.parameters
        work = full_batch(problem, backward=False)
        objective = yield from holding(turn / _ROUNDS, evaluate(work, parameters))
        squares = np.bincount(layer_of, parameters[free].astype(float) ** 2, n_layers + 1)[1:]
        residual = max(2 * objective - alphas @ squares, 0.0)
        if noisy and turn == 0:
            noise = max(residual / n_values, _LEAST_NOISE)

        # Each bias has a prior of unit variance, without which dead units make A singular.
        prior = np.concatenate([[noise], np.maximum(alphas, _LEAST_ALPHA)])[layer_of]
        network = Network(architecture, parameters)
        log_ratio, determined = _spectrum(network, problem, free, prior)
        log_evidence = -objective / noise - 0.5 * log_ratio
        log_evidence -= 0.5 * n_values * np.log(2 * np.pi * noise) if noisy else 0.0
        log_evidence += log_twins(architecture, determined.sum())
        rounds.append(Tuned(network, tuple(alphas.tolist()), float(log_evidence)))

        before = np.append(alphas, noise)
        if noisy:
            noise = max(residual / max(n_values - determined.sum(), 1.0), _LEAST_NOISE)
        if adapt:
            wanted = noise * np.bincount(layer_of, determined, n_layers + 1)[1:] / (squares + 1e-12)
            alphas = wanted.clip(alphas / 10, alphas * 10).clip(_LEAST_ALPHA, _MOST_ALPHA)
        if solver.converged and np.allclose(np.append(alphas, noise), before, 0.05, 0):
            break
    return max(rounds, key=lambda each: each.log_evidence) if keep_best else rounds[-1]


def log_twins(architecture: Architecture, n_determined: float) -> float:
    """The log of the number of optima that give this same function; Laplace's method sees only one.

    The units in use can stand in any of a layer's places, with either sign. Moving an idle unit
    gives no new optimum, so those in use are counted from the share of determined parameters.
    """
    share = n_determined / architecture.size
    return sum(
        math.lgamma(width + 1) - math.lgamma(width * (1 - share) + 1) + share * width * math.log(2)
        for width in architecture.hidden
    )


def _spectrum(
    network: Network, problem: Problem, free: np.ndarray, prior: np.ndarray
) -> tuple[float, np.ndarray]:
    """log det A − log det diag(prior), and how determined each free parameter is, from 0 to 1."""
    curvature, scale = gauss_newton(network, problem), 1 / np.sqrt(prior)
    whitened = curvature if free.all() else curvature[np.ix_(free, free)]
    whitened *= scale
    whitened *= scale[:, None]
    # The small multiple of the diagonal keeps the factorisation clear of rounding.
    whitened[np.diag_indices_from(whitened)] += 1 + 1e-10 * np.diag(whitened)
    factor = scipy.linalg.cholesky(whitened, lower=True, check_finite=False)
    inverse, _ = scipy.linalg.lapack.dtrtri(factor, lower=1)
    return 2 * float(np.log(np.diag(factor)).sum()), (1 - (inverse**2).sum(axis=0)).clip(0, 1)
