"""One mixture density network."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from nnstat._estimators import rules
from nnstat._estimators.docstrings import documented
from nnstat._estimators.network import NetworkEstimator, fitted_family
from nnstat._estimators.network_rules import NETWORK_RULES
from nnstat._estimators.uncertainty import Intervals
from nnstat._families.floors import automatic_floor
from nnstat._families.mixture import MIXTURES
from nnstat._fitting.network import Head
from nnstat._fitting.network_settings import is_auto
from nnstat._model.network import NetworkPredictor
from nnstat._model.piecewise import piecewise
from nnstat._model.record import CallOptions, Model
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import Targets, as_bounds

_UNCHOSEN = 3
"""The number of components where the rows are too few to choose by."""
_POINT = {"point": rules.one_of("mean", "median", "mode", "component")}


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MDNRegressor(Intervals, NetworkEstimator):
    """A network whose outputs are the weights, means and scales of a mixture of Gaussians.

    Use it where one input can lead to several distinct outcomes. Its `predict_distribution` also
    has ``weights``, ``means``, ``scales`` and ``responsibilities(y)``. Under ``alpha="auto"`` the
    scales are widened a little, because a fit understates the errors of new rows.

    Parameters
    ----------
    {network parameters}
    target_bounds : (low, high), optional
        No prediction, quantile or bound lies outside. ``(0, None)`` suits counts and prices.
    n_components : "auto" or int, default="auto"
        "auto" chooses among 1, 2, 3, 5 and 8 by the likelihood of held-out rows.
    covariance : {"isotropic", "diagonal"}, default="isotropic"
        One scale for each component, on the scaled targets, or one for each target too.
    min_scale : "auto" or float, default="auto"
        A floor under the scales, in the target's units. "auto" is half the target's resolution,
        and more where values are heaped on a coarser grid.
    point : {"mean", "median", "mode", "component"}, default="mean"
        What `predict` gives. "component" is the mean of the heaviest component.

    Attributes
    ----------
    n_components_ : int
    min_scale_ : float, or ndarray with one for each target
    {network attributes}

    Examples
    --------
    >>> import numpy as np, nnstat
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(1, 2, (300, 1))
    >>> y = x[:, 0] * rng.choice([-1, 1], 300) + rng.normal(0, 0.05, 300)
    >>> model = nnstat.MDNRegressor(n_components=2, random_state=0).fit(x, y)
    >>> np.sort(model.predict_distribution([[1.5]]).means).round(1).tolist()
    [[-1.5, 1.5]]
    """

    n_components: Any = "auto"
    covariance: str = "isotropic"
    min_scale: Any = "auto"
    point: str = "mean"

    _rules: ClassVar[dict[str, rules.Rule]] = NETWORK_RULES | {
        "target_bounds": rules.BOUNDS,
        "n_components": rules.AUTO | rules.whole(1),
        "covariance": rules.one_of(*MIXTURES),
        "min_scale": rules.AUTO | rules.NOT_NEGATIVE,
        **_POINT,
    }

    def predict(self, X: Any) -> np.ndarray:
        """The `point` of each row's distribution: shape (rows,), or (rows, targets)."""
        return piecewise(Model.predict, self._current_model("predict"), X)

    def _learn_head(self, data: Dataset) -> Head:
        y, weights, bounds = data.y, data.weights, as_bounds(self.target_bounds)
        targets = Targets.of_numbers(y, weights, data.target_names, bounds, self.standardize)
        if is_auto(self.min_scale):
            scaled, _ = targets.code(y, weights)
            floors = np.array([automatic_floor(column, weights) for column in scaled.T])
        else:
            floors = self.min_scale / targets.scale.spread
        if self.covariance == "isotropic":
            floors[:] = floors.max()
        return self._mixture(targets, tuple(floors.tolist()), _UNCHOSEN)

    def _head_as_before(self, previous: Model) -> Head:
        targets = replace(previous.targets, bounds=as_bounds(self.target_bounds))
        return self._mixture(targets, *_floors_and_components(previous))

    def _mixture(self, targets: Targets, floors: tuple[float, ...], count: int) -> Head:
        """`count` stands in for "auto" components."""
        family, chooses = MIXTURES[self.covariance], is_auto(self.n_components)
        shape = family.shape_for(count if chooses else int(self.n_components), floors)
        return Head(targets, family, shape, chooses)

    def _call_options(self) -> CallOptions:
        rules.check_parameters(self, _POINT)
        return super()._call_options()

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        floors, count = _floors_and_components(model)
        least = np.array(floors) * model.targets.scale.spread
        own = {"n_components_": count, "min_scale_": float(least[0]) if len(least) == 1 else least}
        return super()._fitted_attributes(model) | own

    def _could_have_fitted(self, model: Model) -> bool:
        return fitted_family(model) in MIXTURES.values()


def _floors_and_components(model: Model) -> tuple[tuple[float, ...], int]:
    architecture = model.predictor_as(NetworkPredictor).network.architecture
    return architecture.floors, MIXTURES[architecture.head].n_components(architecture.head_shape)
