"""The last steps of a fit to a bounded target: see `_table/balance.py`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nnstat._ensemble.kernel_race import KernelMembers
from nnstat._fitting.heaps import Heaps
from nnstat._model.network import NetworkPredictor
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._table.balance import Balance
from nnstat._table.coding import CodedRows, Targets
from nnstat._table.encoding import Encoding
from nnstat.distributions._gaussian import UNBOUNDED

_NO_MACHINES = KernelMembers()


def balanced(
    targets: Targets,
    networks: Sequence[Network],
    inputs: Any,
    rows: CodedRows,
    kernel: KernelMembers = _NO_MACHINES,
    offsets: np.ndarray | float = 0,
) -> Targets:
    """For the blend of these members, whose `inputs` are those of the training `rows`.

    `offsets` are added to its scaled values.
    """
    if targets.bounds == UNBOUNDED:
        return targets
    y = targets.scale.restored(rows.targets).reshape(rows.targets.shape)
    means = kernel.weights[0] * _means(targets, networks, inputs) + offsets * targets.scale.spread
    for weight, machine in zip(kernel.weights[1:], kernel.groups, strict=True):
        means += weight * targets.scale.restored(machine.answer(inputs, 1)).reshape(y.shape)
    return replace(targets, balance=Balance.learn(means, y, rows.weights, targets.bounds))


def balanced_network(
    targets: Targets,
    predictor: NetworkPredictor,
    encoding: Encoding,
    rows: CodedRows,
    is_one_batch: bool,
) -> Targets:
    """As `balanced`, and with the pulls. After one batch, `targets` has the former balance."""
    network, architecture = predictor.network, predictor.network.architecture
    if targets.bounds == UNBOUNDED or not architecture.family.scales_target:
        return targets if targets.balance is None else replace(targets, balance=None)
    inputs = encoding.features(rows.parsed, network.parameters.dtype, quiet=True)
    if is_one_batch:
        before = targets.balance or Balance.neutral(targets.count)
        means = _means(targets, [network], inputs)
        return replace(targets, balance=before.after_batch(means, rows.weights, targets.bounds))
    targets = balanced(targets, [network], inputs, rows)
    heaps = Heaps(targets, rows.targets, rows.weights)
    under = partial(predictor.distribution_of, prediction.outputs([network], inputs[heaps.rows])[0])
    if (which := heaps.are_understated(under)).any():
        targets = heaps.pulled(which, under)
        heaps.tell_if_missed(under(targets))
    return targets


def _means(targets: Targets, networks: Sequence[Network], inputs: Any) -> np.ndarray:
    """In the user's units, bounds aside: (rows, targets)."""
    total = sum(each.architecture.mean(prediction.outputs([each], inputs)[0]) for each in networks)
    return targets.scale.restored(np.asarray(total) / len(networks)).reshape(-1, targets.count)
