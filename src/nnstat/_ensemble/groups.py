"""The kinds of member. All read `Preparation.inputs`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nnstat._ensemble import calibration
from nnstat._ensemble.blend import ClassLink
from nnstat._ensemble.coordinates import Coordinates
from nnstat._ensemble.preparation import Preparation
from nnstat._families import Family
from nnstat._families.categorical import as_logits
from nnstat._families.log_link import LogLinkFamily
from nnstat._families.mixture import DIAGONAL, Components
from nnstat._files.records import require, require_array, storable
from nnstat._margin.least_squares import LeastSquaresMachine
from nnstat._margin.metric import Metric
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._network.one_row import RowTape
from nnstat._table.coding import Targets
from nnstat._table.encoding import Encoding
from nnstat.distributions._base import Distribution
from nnstat.distributions._gaussian import GaussianMixture


@storable("network_group")
@dataclass(frozen=True, eq=False)
class NetworkGroup:
    """Networks with one head that each left out a fold, and so are exchangeable.

    They give the blend's distribution its shape: `shifted` moves their outputs to the blend's
    mean, and the methods after it take such outputs.
    """

    preparation: Preparation
    members: tuple[Network, ...]
    sharpening: np.ndarray
    """For each target, or one for all classes."""
    prior: np.ndarray | None = None
    """The classes' log shares."""
    held_share: float | None = None
    """The share of the rows that a member did not train on, in the mean over the members."""

    def outputs(self, inputs: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(members, rows, outputs)"""
        offset = self.members[0].architecture.offset
        if len(inputs) == 1 and (offset is None or not inputs[0, offset]):
            return prediction.by_kept_tape(self, lambda: RowTape(self.members), inputs)
        return np.stack(prediction.outputs(self.members, inputs, n_jobs))

    def answer(self, outputs: np.ndarray) -> np.ndarray:
        """What is blended: the members' mean of the scaled targets, or of the logits."""
        architecture = self.members[0].architecture
        if architecture.family.classifies:
            return as_logits(outputs.sum(axis=0, dtype=float) / len(outputs))
        means = architecture.mean(outputs.reshape(-1, outputs.shape[2]))
        return np.asarray(sum(means.reshape(*outputs.shape[:2], -1))) / len(outputs)

    def shifted(self, outputs: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """With `shifts` added to each member's answer. A mixture's components all move alike."""
        architecture, outputs = self.members[0].architecture, outputs.astype(float)
        if architecture.family.classifies:
            return outputs + (shifts[:, 1:] - shifts[:, :1] if outputs.shape[2] == 1 else shifts)
        DIAGONAL.means_in(outputs, architecture.head_shape)[...] += shifts[:, None]
        return outputs

    def tilted(self, outputs: np.ndarray, shifts: np.ndarray | None) -> np.ndarray:
        """Mixtures that were `shifted`, with the same means and their modes back in place."""
        if shifts is None or self.members[0].architecture.family is not DIAGONAL:
            return outputs
        shape = self.members[0].architecture.head_shape
        return np.stack([DIAGONAL.tilted(each, shape, shifts) for each in outputs])

    def mean(self, outputs: np.ndarray, targets: Targets) -> np.ndarray:
        if targets.takes_censored_mean:
            return GaussianMixture(*self.components(outputs, targets), targets.bounds).mean()
        return targets.bounded(targets.scale.restored(self.answer(outputs)))

    def components(self, outputs: np.ndarray, targets: Targets) -> Components:
        shape = self.members[0].architecture.head_shape
        parts = [DIAGONAL.components(a, shape) for a in outputs]
        pooled = calibration.pool(parts, self.sharpening, shape.floors)
        return pooled.restored(targets.scale).shifted(targets)

    def parameters(self, outputs: np.ndarray, targets: Targets) -> Sequence[np.ndarray]:
        """Of each row's distribution."""
        return self.components(outputs, targets)

    def distribution(self, parameters: Sequence[np.ndarray], targets: Targets) -> Distribution:
        return GaussianMixture(*Components(*parameters), targets.bounds)

    def log_probabilities(self, outputs: np.ndarray) -> np.ndarray:
        assert self.prior is not None
        return calibration.tempered(self.answer(outputs), self.prior, self.sharpening[0])

    def check(self, encoding: Encoding, targets: Targets) -> None:
        require(self.members, "ensemble")
        preparation, first = self.preparation, self.members[0].architecture
        require(
            len(preparation.median) == encoding.n_numbers + len(encoding.flagged), "preparation"
        )
        levels = [len(shares) for shares in encoding.shares]
        require([len(shares) for shares in preparation.shares] == levels, "preparation")
        for knots in preparation.knots:
            require_array(knots, knots.shape, "d", "knots")
            require((np.diff(knots) > 0).all(), "knots")
        require(first.family.suits(targets, first.head_shape), "targets")
        require(self._takes(first.family), "head")
        require(not targets.is_multilabel, "targets")
        wanted = [(each.knots, each.ordered) for each in preparation.embeddings(1, 1, 1)]
        for member in self.members:
            own = member.architecture
            require(member.parameters.dtype == np.float32, "members")
            require((own.head, own.head_shape) == (first.head, first.head_shape), "members")
            require(
                (own.n_inputs, own.offset) == (preparation.n_direct, encoding.offset),
                "members' inputs",
            )
            require([(each.knots, each.ordered) for each in own.embeddings] == wanted, "embeddings")
        require_array(self.sharpening, (targets.count,), "d", "sharpening")
        if targets.classifies:
            require_array(self.prior, targets.classes.shape, "d", "class shares")

    def _takes(self, family: Family) -> bool:
        return family.classifies or family is DIAGONAL


@storable("rate_group")
@dataclass(frozen=True, eq=False, kw_only=True)
class RateGroup(NetworkGroup):
    """Networks for counts or amounts. Their mean output is the log of the mean."""

    dispersion: np.ndarray
    """Each target's, on held-out rows."""
    is_overdispersed: bool = False

    def answer(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.mean(axis=0, dtype=float)

    def mean(self, outputs: np.ndarray, targets: Targets) -> np.ndarray:
        return targets.scale.restored(np.exp(self.answer(outputs)))

    def parameters(self, outputs: np.ndarray, targets: Targets) -> Sequence[np.ndarray]:
        return [np.exp(self.answer(outputs))]

    def distribution(self, parameters: Sequence[np.ndarray], targets: Targets) -> Distribution:
        family = self.members[0].architecture.family
        assert isinstance(family, LogLinkFamily)
        return family.around(parameters[0], self.dispersion)

    def check(self, encoding: Encoding, targets: Targets) -> None:
        super().check(encoding, targets)
        require_array(self.dispersion, (targets.count,), "d", "dispersion")
        require((self.dispersion > 0).all(), "dispersion")

    def _takes(self, family: Family) -> bool:
        return isinstance(family, LogLinkFamily)


@storable("kernel_group")
@dataclass(frozen=True, eq=False)
class KernelGroup:
    """One least-squares support vector machine. Its centres are training rows."""

    coordinates: Coordinates
    metric: Metric
    machine: LeastSquaresMachine
    centre: np.ndarray
    """The mean of its targets."""
    link: ClassLink | None

    def answer(self, inputs: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """The scaled targets, or the logits."""
        points = self.metric.applied(self.coordinates.of(inputs))
        values = self.machine.values(points, n_jobs) + self.centre
        return values if self.link is None else self.link.logits(values)

    def check(self, preparation: Preparation, targets: Targets) -> None:
        self.coordinates.check(preparation)
        counts = self.coordinates.count, len(self.metric.scales), self.machine.centres.shape[1]
        require(len(set(counts)) == 1, "coordinates")
        n_classes = 0 if self.link is None else len(self.link.softness)
        require(n_classes == len(targets.classes) * targets.classifies, "link")
        n_values = n_classes if n_classes > 2 else targets.count
        require(self.machine.coef.shape[1] == n_values, "kernel coefficients")
        require_array(self.centre, (n_values,), "d", "kernel coefficients")
