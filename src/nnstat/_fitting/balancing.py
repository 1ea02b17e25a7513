"""The last step of a fit to a bounded target: see `_table/balance.py`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._table.balance import Balance
from nnstat._table.coding import CodedRows, Targets
from nnstat.distributions._gaussian import UNBOUNDED


def balanced(
    targets: Targets,
    networks: Sequence[Network],
    inputs: Callable[[], Any],
    rows: CodedRows,
    *,
    is_one_batch: bool = False,
) -> Targets:
    """For the mean of these networks, whose `inputs` are those of the training `rows`."""
    if targets.bounds == UNBOUNDED or not networks[0].architecture.family.scales_target:
        return replace(targets, balance=None)
    if is_one_batch:
        return replace(targets, balance=Balance.neutral(targets.count))
    matrix = inputs()
    total = sum(each.architecture.mean(prediction.outputs([each], matrix)[0]) for each in networks)
    pair = np.asarray(total) / len(networks), rows.targets
    means, y = (targets.scale.restored(each).reshape(rows.targets.shape) for each in pair)
    return replace(targets, balance=Balance.learn(means, y, rows.weights, targets.bounds))
