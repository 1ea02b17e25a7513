"""One mixture density network."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from nnstat._estimators import rules
from nnstat._estimators.docstrings import documented
from nnstat._estimators.network_fitting import Fitting
from nnstat._estimators.network_regressor import NetworkRegressor
from nnstat._estimators.network_settings import is_auto
from nnstat._estimators.piecewise import piecewise
from nnstat._network.architecture import Architecture
from nnstat._network.mixture import automatic_floor, components, n_mixture_outputs
from nnstat._network.spread import Spread
from nnstat._table.targets import as_numeric_target
from nnstat.distributions._gaussian import OpenMixture

_COUNTS = (1, 2, 3, 5, 8)
_UNCHOSEN = 3
"""The number of components where the rows are too few to choose by."""


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MDNRegressor(NetworkRegressor):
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

    _needed = ("_target_scale", "_widening", "_spread_is_doubtful", "_alphas", "_history")
    _rules: ClassVar[dict[str, rules.Rule]] = NetworkRegressor._rules | {
        "n_components": rules.AUTO | rules.whole(1),
        "covariance": rules.one_of("isotropic", "diagonal"),
        "min_scale": rules.AUTO | rules.NOT_NEGATIVE,
        "point": rules.one_of("mean", "median", "mode", "component"),
    }

    @piecewise
    def predict(self, X: Any) -> np.ndarray:
        """The `point` of each row's distribution: shape (rows,), or (rows, targets)."""
        rules.check_parameters(self, {"point": self._rules["point"]})
        mixture = self._distribution(X)
        if self.point == "component":
            heaviest = mixture.means[np.arange(len(mixture)), mixture.weights.argmax(axis=1)]
            return heaviest.clip(*self._bounds)
        return getattr(mixture, self.point)()

    def _distribution(self, X: Any) -> OpenMixture:
        parts = components(self._outputs(X), self._network.architecture)
        parts = parts._replace(scales=parts.scales * self._widening)
        return OpenMixture(*self._target_scale.restored_mixture(parts), self._bounds)

    def _adopt_spread(self, spread: Spread) -> None:
        """With a stated alpha the mixture is the network's own; under "auto" it is widened."""
        super()._adopt_spread(spread)
        self._widening = spread.widening if is_auto(self.alpha) else 1.0
        self._spread_is_doubtful |= spread.widening > 1.06 * self._widening

    def _learn_targets(self, y: Any, weights: np.ndarray, partial: bool) -> None:
        super()._learn_targets(y, weights, partial)
        scale = self._target_scale
        if is_auto(self.min_scale):
            targets = scale.scaled(as_numeric_target(y, len(weights)))
            floors = np.array([automatic_floor(column, weights) for column in targets.T])
        else:
            floors = self.min_scale / scale.spread
        if self.covariance == "isotropic":
            floors[:] = floors.max()
        self._floors, least = tuple(floors.tolist()), floors * scale.spread
        self.min_scale_ = float(least[0]) if len(least) == 1 else least
        self.n_components_ = _UNCHOSEN if is_auto(self.n_components) else int(self.n_components)

    def _outline(self, n_inputs: int) -> Architecture:
        count = self.n_components_ if is_auto(self.n_components) else int(self.n_components)
        n_outputs = n_mixture_outputs(self.covariance, count, len(self._floors))
        return Architecture(
            n_inputs, (), n_outputs, "identity", self.covariance, floors=self._floors
        )

    def _settle_head(self, work: Fitting) -> None:
        if not is_auto(self.n_components):
            return
        each = n_mixture_outputs(self.covariance, 1, len(self._floors))
        if self.masks is not None and np.ndim(self.masks[-1]) == 2:
            self.n_components_ = max(1, np.shape(self.masks[-1])[1] // each)
        else:
            counts = [count for count in _COUNTS if count == 1 or 15 * count <= work.n_rows]
            outlines = [replace(work.outline, n_outputs=count * each) for count in counts]
            self.n_components_ = counts[work.likeliest(outlines)]
        work.outline = replace(work.outline, n_outputs=self.n_components_ * each)
