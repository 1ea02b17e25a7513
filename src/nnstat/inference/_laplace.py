"""One network, linearised in its weights: the delta method."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csc_array
from scipy.special import logsumexp, softmax

from nnstat._families.categorical import CATEGORICAL
from nnstat._memory import require_memory
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._network import prediction
from nnstat._network.architecture import Architecture, Network
from nnstat._network.evidence import jacobian
from nnstat._table.parsed import Parsed
from nnstat.inference._design import Covariance, Design
from nnstat.inference._members import own_means
from nnstat.inference._regression import EXACTLY, LEAST_DECAY, warn_of_separation
from nnstat.inference._study import Study
from nnstat.inference._surface import Points, StandardErrors

FLOAT = np.dtype(float)
MOST_DETERMINED = 1 / 3
"""A network that determines more parameters per row than this is too far from linear in them."""
_MOST_STEPS = 100


def is_linear_by_choice(model: Model) -> bool:
    """Whether the user, and not "auto", asked for no hidden layer."""
    if not isinstance(predictor := model.predictor, NetworkPredictor):
        return False
    is_free = predictor.is_shape_stated and not model.encoding.roles.directions
    return is_free and not predictor.network.architecture.hidden


def can_linearise(model: Model, n_rows: int) -> bool:
    """Laplace's method needs a minimum of the plain objective, and a curvature that fits."""
    if not isinstance(predictor := model.predictor, NetworkPredictor) or predictor.run is None:
        return False
    architecture, penalties = predictor.network.architecture, predictor.penalties
    plain = not (predictor.run.early_stopping or penalties.curvature or penalties.output_bound)
    plain &= not model.encoding.roles.directions
    work = (n_rows * architecture.n_outputs + architecture.size) * architecture.size**2
    is_small = (architecture.n_outputs == 1 or architecture.family is CATEGORICAL) and work <= 5e9
    return plain and predictor.solver == "lbfgs" and is_small


def is_bias(architecture: Architecture) -> np.ndarray:
    marks = np.zeros(architecture.size, bool)
    for layer in architecture.layers(marks):
        layer[-1] = True
    return marks


def in_double(network: Network) -> Network:
    return replace(network, parameters=network.parameters.astype(float))


class Linearised:
    """A `Surface`. A linear model is first brought to the optimum of its objective.

    Under robust errors that is without its decay, and the model's own value stands beside it.
    """

    def __init__(self, model: Model, study: Study, exactly: bool = False) -> None:
        predictor, self._model, self._study = model.predictor_as(NetworkPredictor), model, study
        self._network = network = in_double(predictor.network)
        architecture, penalties = network.architecture, predictor.penalties
        self._free = free = penalties.free(architecture, FLOAT) > 0
        self._is_softmax = architecture.family is CATEGORICAL
        decay = penalties.decay(architecture, FLOAT)[free]
        self._own = own_means(model, study.position) if study.robust else None
        cells = (len(study.y) * architecture.n_outputs + len(decay)) * len(decay)
        what = f"The covariance of {len(decay):,} weights on {len(study.y):,} rows"
        require_memory(32 * cells, what, "Fit a TabularRegressor or a TabularClassifier.")
        if study.robust:
            decay = np.minimum(decay, LEAST_DECAY)
        elif architecture.hidden:
            # As in the evidence, each bias has a prior of unit variance.
            noise = float(predictor.dispersion[0]) ** 2 if study.family.has_dispersion else 1.0
            decay[is_bias(architecture)[free]] = noise
        if not model.targets.classifies:  # The decay goes with the scaled target's loss.
            decay *= model.targets.scale.spread[0] ** 2
        design, scores = self._working()
        for _ in range(_MOST_STEPS * exactly):  # Fisher scoring, from where the solver left off.
            pulls = scores * np.repeat(study.weights, len(scores) // len(study.y))
            root = design.root(decay)
            gradient = pulls @ design.matrix - decay * network.parameters[free]
            step = root @ (root.T @ gradient)
            change = np.abs(design.matrix @ step).max()
            network.parameters[free] += (
                step if study.family.is_least_squares else step * 2 / max(change, 2)
            )
            design, scores = self._working()
            if study.family.is_least_squares or step @ gradient < EXACTLY:
                break
        may_part = exactly and not decay.any() and study.family.classifies
        if may_part and np.abs(self._expand(study.parsed)[0]).max() > 25:
            warn_of_separation()
        self.covariance = Covariance(study, design, decay, scores, study.family.has_dispersion)

    def read(self, points: Points, weights: csc_array, on_link: bool) -> np.ndarray:
        (value, gradient), link = self._expand(points.parsed), self._study.family.link
        if not on_link:
            value = link.mean(value)
            gradient *= link.slope(value)[:, None]
        own = value
        if self._own:
            own = link.inverse(self._own(points.parsed)) if on_link else self._own(points.parsed)
        return weights @ np.column_stack([value, own, gradient])

    def spread(self, readings: np.ndarray, closely: bool = False) -> StandardErrors:
        return self.covariance.errors(readings[:, 2:], closely)

    def _traced(self, rows: Parsed) -> prediction.Trace:
        inputs = self._model.encoding.features(rows, FLOAT, quiet=True)
        return prediction.trace(self._network, inputs, np.arange(len(rows.codes)))

    def _expand(self, rows: Parsed) -> tuple[np.ndarray, np.ndarray]:
        """The linear predictor, in the user's units, and its gradient."""
        seen, targets, position = self._traced(rows), self._model.targets, self._study.position
        if self._is_softmax:
            is_own = np.arange(seen.outputs.shape[1]) == position
            others = np.where(is_own, -np.inf, seen.outputs)
            value = seen.outputs[:, position] - logsumexp(others, 1)
            delta = is_own - softmax(others, 1)
        else:
            centre, spread = 0.0, 1.0 if position else -1.0
            if not targets.classifies:
                centre, spread = targets.scale.centre[0], targets.scale.spread[0]
            value = centre + spread * seen.outputs[:, 0]
            delta = np.full((len(value), 1), spread)
        return value, jacobian(self._network, seen, delta)[:, self._free]

    def _working(self) -> tuple[Design, np.ndarray]:
        """On the study's rows: the gradients, weighted by the information; and the scores."""
        study, family, network = self._study, self._study.family, self._network
        if self._is_softmax:
            seen, shape = self._traced(study.parsed), network.architecture.head_shape
            roots, chances = CATEGORICAL.root(seen.outputs, shape), softmax(seen.outputs, 1)
            each = [
                jacobian(network, seen, root)[:, self._free] for root in roots.transpose(2, 0, 1)
            ]
            matrix = np.stack(each, axis=1).reshape(chances.size, -1)
            scores = (study.ys - chances) / np.sqrt(chances + 1e-300)
            return Design.of(matrix, None, np.repeat(study.weights, len(each))), scores.ravel()
        value, gradient = self._expand(study.parsed)
        mean = family.link.mean(value)
        design = Design.of(gradient, None, study.weights * family.information(mean))
        return design, family.score(study.y, mean)
