"""Groups of like members. Each is calibrated by itself, and an ensemble blends their answers."""

from dataclasses import dataclass

import numpy as np

from nnstat._ensemble import calibration
from nnstat._ensemble.preparation import Preparation
from nnstat._families.categorical import as_logits
from nnstat._families.mixture import DIAGONAL, Components
from nnstat._files.records import require, require_array, storable
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._table.coding import Targets
from nnstat._table.encoding import Encoding
from nnstat.distributions._gaussian import GaussianMixture


class MemberGroup:
    """A subclass is a `@storable` frozen dataclass. The last three methods take its `outputs`."""

    def check(self, encoding: Encoding, targets: Targets) -> None:
        """Raise ValueError unless a group read from a file suits the model that it is in."""
        raise NotImplementedError

    def outputs(self, numbers: np.ndarray, codes: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(members, rows, outputs), for `Encoding.scaled` numbers and the categories' codes."""
        raise NotImplementedError

    def mean(self, outputs: np.ndarray, targets: Targets) -> np.ndarray:
        """In the user's units and within the bounds: (rows,), or (rows, targets)."""
        raise NotImplementedError

    def components(self, outputs: np.ndarray, targets: Targets) -> Components:
        """The calibrated distribution, in the user's units, and still to be cut at the bounds."""
        raise NotImplementedError

    def log_probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """Calibrated: (rows, classes)."""
        raise NotImplementedError


@storable("network_group")
@dataclass(frozen=True, eq=False)
class NetworkGroup(MemberGroup):
    """Networks with one head that each left out a fold, and so are exchangeable."""

    preparation: Preparation
    members: tuple[Network, ...]
    sharpening: np.ndarray
    """For each target, or one for all classes."""
    prior: np.ndarray | None = None
    """The classes' log shares."""
    held_share: float | None = None
    """The share of the rows that a member did not train on, in the mean over the members."""

    def outputs(self, numbers: np.ndarray, codes: np.ndarray, n_jobs: int | None) -> np.ndarray:
        inputs = self.preparation.inputs(numbers, codes)
        return np.stack(prediction.outputs(self.members, inputs, n_jobs))

    def mean(self, outputs: np.ndarray, targets: Targets) -> np.ndarray:
        if targets.takes_censored_mean:
            return GaussianMixture(*self.components(outputs, targets), targets.bounds).mean()
        means = sum(self.members[0].architecture.mean(a) for a in outputs) / len(outputs)
        return targets.bounded(targets.scale.restored(np.asarray(means)))

    def components(self, outputs: np.ndarray, targets: Targets) -> Components:
        shape = self.members[0].architecture.head_shape
        parts = [DIAGONAL.components(a, shape) for a in outputs]
        pooled = calibration.pool(parts, self.sharpening, shape.floors)
        return pooled.restored(targets.scale).shifted(targets)

    def log_probabilities(self, outputs: np.ndarray) -> np.ndarray:
        assert self.prior is not None
        logits = as_logits(outputs.mean(axis=0, dtype=float))
        return calibration.tempered(logits, self.prior, self.sharpening[0])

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
        require(targets.classifies or first.family is DIAGONAL, "head")
        require(not targets.is_multilabel, "targets")
        wanted = [(each.knots, each.ordered) for each in preparation.embeddings(1, 1, 1)]
        for member in self.members:
            own = member.architecture
            require(member.parameters.dtype == np.float32, "members")
            require((own.head, own.head_shape) == (first.head, first.head_shape), "members")
            require(own.n_inputs == preparation.n_direct, "members' inputs")
            require([(each.knots, each.ordered) for each in own.embeddings] == wanted, "embeddings")
        require_array(self.sharpening, (targets.count,), "d", "sharpening")
        if targets.classifies:
            require_array(self.prior, targets.classes.shape, "d", "class shares")
