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
    """In the target's own units. None for an ensemble, a survey, or a very large network."""
    if not isinstance(model.predictor, NetworkPredictor) or study.is_sampled:
        return None
    network, penalties = in_double(model.predictor.network), model.predictor.penalties
    architecture, size = network.architecture, network.architecture.size
    if (len(study.y) * architecture.n_outputs + size) * size**2 > _MOST_WORK:
        return None
    inputs = model.encoding.features(study.parsed, FLOAT, quiet=True)
    sample = Sample.of(inputs, study.coded.targets, study.weights)
    outputs = prediction.outputs([network], inputs)[0]
    family, shape = architecture.family, architecture.head_shape
    targets, mass = sample.targets, sample.mass
    decay = penalties.decay(architecture, FLOAT)
    penalty = 0.5 * decay @ network.parameters**2
    free = penalties.free(architecture, FLOAT) > 0
    curvature = gauss_newton(network, Problem(architecture, sample, penalties))[np.ix_(free, free)]

    def spectrum(of_biases: float) -> np.ndarray:
        """The curvature's eigenvalues, in units of the prior precision."""
        prior = np.where(is_bias(architecture), of_biases, decay)[free]
        scale = np.maximum(prior, 1e-9 * np.diag(curvature) + 1e-100) ** -0.5
        return np.linalg.eigvalsh(curvature * scale * scale[:, None]).clip(0)

    gamma = _determined(spectrum(0.0))

    noise, n_values = 1.0, mass * outputs.shape[1]
    if family.is_least_squares:
        squares = float(study.weights @ ((targets - outputs) ** 2).sum(axis=1))
        noise = max(squares / max(n_values - gamma, 1.0), 1e-300)
        units = mass * np.log(model.targets.scale.spread).sum()
        mean_square = max(squares / n_values, 1e-300)
        likeliest = -n_values / 2 * (np.log(2 * np.pi * mean_square) + 1) - units
        at_noise = -n_values / 2 * np.log(2 * np.pi * noise) - squares / 2 / noise - units
    elif study.family.has_dispersion:  # `log_likelihood` would take it to be 1.
        mean = family.mean(outputs, shape)
        pearson = study.weights @ ((targets - mean) ** 2 / study.family.variance(mean)).sum(axis=1)
        noise = max(pearson / max(n_values - gamma, 1.0), 1e-300)
        density = family.distribution(outputs, shape, model.predictor.dispersion, model.targets)
        likeliest = at_noise = study.weights @ density.logpdf(model.targets.scale.restored(targets))
    else:
        likeliest = at_noise = study.weights @ family.log_likelihood(targets, outputs, shape)

    evidence = None
    if min(penalties.alphas) > 0:
        values = spectrum(noise)
        occam = log_twins(architecture, _determined(values)) - np.log1p(values).sum() / 2
        evidence = float(at_noise - penalty / noise + occam)
    aic, bic = (float(price * gamma - 2 * likeliest) for price in (2, np.log(mass)))
    return Criteria(int(free.sum()), gamma, float(likeliest), evidence, aic, bic)


def _determined(eigenvalues: np.ndarray) -> float:
    return float((eigenvalues / (1 + eigenvalues)).sum())
