"""The last steps of a fit to a bounded target: see `_table/balance.py`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nnstat._errors import warn
from nnstat._fitting.heaps import Heaps
from nnstat._model.network import NetworkPredictor
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._table.balance import Balance
from nnstat._table.coding import CodedRows, Targets
from nnstat._table.encoding import Encoding
from nnstat.distributions._gaussian import UNBOUNDED

_MATERIAL_BIAS = 0.05
"""As a share of the mean's distance from the bound."""


def balanced(
    targets: Targets, networks: Sequence[Network], inputs: Any, rows: CodedRows
) -> Targets:
    """For the mean of these networks, whose `inputs` are those of the training `rows`."""
    if targets.bounds == UNBOUNDED:
        return targets
    y = targets.scale.restored(rows.targets).reshape(rows.targets.shape)
    means = _means(targets, networks, inputs)
    return replace(targets, balance=Balance.learn(means, y, rows.weights, targets.bounds))


def balanced_network(
    targets: Targets,
    predictor: NetworkPredictor,
    encoding: Encoding,
    rows: CodedRows,
    is_one_batch: bool,
) -> Targets:
    """One batch may be unlike the table, so nothing is learned from it."""
    network, architecture = predictor.network, predictor.network.architecture
    if targets.bounds == UNBOUNDED or not architecture.family.scales_target:
        return targets if targets.balance is None else replace(targets, balance=None)
    inputs = encoding.features(rows.parsed, network.parameters.dtype, quiet=True)
    if is_one_batch:
        _tell_of_clipping(targets, _means(targets, [network], inputs), rows.weights)
        return replace(targets, balance=Balance.neutral(targets.count))
    targets = balanced(targets, [network], inputs, rows)
    heaps = Heaps(targets, rows.targets, rows.weights)
    under = partial(predictor.distribution_of, prediction.outputs([network], inputs[heaps.rows])[0])
    if (which := heaps.are_understated(under(targets))).any():
        targets = heaps.pulled(which, under)
        heaps.tell_if_missed(under(targets))
    return targets


def _means(targets: Targets, networks: Sequence[Network], inputs: Any) -> np.ndarray:
    """In the user's units, bounds aside: (rows, targets)."""
    total = sum(each.architecture.mean(prediction.outputs([each], inputs)[0]) for each in networks)
    return targets.scale.restored(np.asarray(total) / len(networks)).reshape(-1, targets.count)


def _tell_of_clipping(targets: Targets, means: np.ndarray, weights: np.ndarray) -> None:
    (low, high), clipped = targets.bounds, means.clip(*targets.bounds)
    centres, bias = (weights @ each / weights.sum() for each in (clipped, clipped - means))
    room = np.minimum(centres - low, high - centres)
    for k in np.flatnonzero(np.abs(bias) > _MATERIAL_BIAS * room):
        warn(
            f"partial_fit only clips the predictions of {targets.titles[k]!r} at target_bounds, "
            "and so many lie beyond a bound that their mean is biased. End with fit under "
            "warm_start=True on a fair sample of the rows, or pass the whole table to fit, which "
            "streams a large file.",
            kind="clipped_mean",
            column=targets.titles[k],
        )
