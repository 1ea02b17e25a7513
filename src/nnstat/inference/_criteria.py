"""How well one network fits for its size: effective parameters, the evidence, AIC and BIC."""

from typing import NamedTuple

import numpy as np

from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._network import prediction
from nnstat._network.evidence import gauss_newton, log_twins
from nnstat._network.problem import Problem, Sample
from nnstat.inference._laplace import FLOAT, in_double, is_bias
from nnstat.inference._study import Study

_MOST_WORK = 2e10  # multiplications


class Criteria(NamedTuple):
    n_parameters: int
    effective_parameters: float
    log_likelihood: float
    log_evidence: float | None
    """None without a decay on every layer, as the prior is then improper."""
    aic: float
    bic: float


def criteria_of(model: Model, study: Study) -> Criteria | None:
    """In the target's own units. None for an ensemble, or a network too large for the curvature."""
    if not isinstance(model.predictor, NetworkPredictor):
        return None
    network, penalties = in_double(model.predictor.network), model.predictor.penalties
    architecture = network.architecture
    if (
        len(study.y) * architecture.n_outputs + architecture.size
    ) * architecture.size**2 > _MOST_WORK:
        return None
    inputs = model.encoding.features(study.parsed, FLOAT, quiet=True)
    problem = Problem(
        architecture, Sample.of(inputs, study.coded.targets, study.weights), penalties
    )
    outputs = prediction.outputs([network], inputs)[0]
    targets, mass = problem.sample.targets, problem.sample.mass
    decay = penalties.decay(architecture, FLOAT)
    penalty = 0.5 * decay @ network.parameters**2
    free = penalties.free(architecture, FLOAT) > 0
    curvature = gauss_newton(network, problem)[np.ix_(free, free)]

    def spectrum(of_biases: float) -> np.ndarray:
        """The curvature's eigenvalues, in units of the prior precision."""
        prior = np.where(is_bias(architecture), of_biases, decay)[free]
        scale = np.maximum(prior, 1e-9 * np.diag(curvature) + 1e-100) ** -0.5
        return np.linalg.eigvalsh(curvature * scale * scale[:, None]).clip(0)

    gamma = _determined(spectrum(0.0))

    noise = 1.0
    if architecture.family.is_least_squares:
        squares, n_values = (
            float(study.weights @ ((targets - outputs) ** 2).sum(axis=1)),
            mass * outputs.shape[1],
        )
        noise = max(squares / max(n_values - gamma, 1.0), 1e-300)
        units = mass * np.log(model.targets.scale.spread).sum()
        likeliest = (
            -n_values / 2 * (np.log(2 * np.pi * max(squares / n_values, 1e-300)) + 1) - units
        )
        at_noise = -n_values / 2 * np.log(2 * np.pi * noise) - squares / 2 / noise - units
    else:
        each = architecture.family.log_likelihood(targets, outputs, architecture.head_shape)
        likeliest = at_noise = float(study.weights @ each)

    evidence = None
    if min(penalties.alphas) > 0:
        values = spectrum(noise)
        occam = log_twins(architecture, _determined(values)) - np.log1p(values).sum() / 2
        evidence = float(at_noise - penalty / noise + occam)
    aic, bic = (float(price * gamma - 2 * likeliest) for price in (2, np.log(mass)))
    return Criteria(int(free.sum()), gamma, float(likeliest), evidence, aic, bic)


def _determined(eigenvalues: np.ndarray) -> float:
    return float((eigenvalues / (1 + eigenvalues)).sum())
