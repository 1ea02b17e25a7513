"""Small parts of an ensemble that stand in for it, one against each row of the background.

Shapley values are linear in the model, and an ensemble is a weighted mean of its members. So each
member need only meet some of the background's rows, if all of them together meet every row.
"""

from dataclasses import replace

import numpy as np

from nnstat._ensemble.groups import KernelGroup, NetworkGroup
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.record import Model

_NETWORKS = 2
"""In each part. They are taken in turn, so a very large ensemble has some left over."""
_TURNS = 2
"""A kernel machine is in every so-manyth part."""


def thinned(model: Model, count: int) -> list[tuple[float, Model]]:
    """`count` models, with weights that blend them to about `model`. A small one gives none."""
    whole = model.predictor
    if not isinstance(whole, EnsemblePredictor) or len(whole.networks.members) <= _NETWORKS:
        return []
    members, parts = whole.networks.members, []
    for at in range(count):
        own = tuple(members[(at * _NETWORKS + k) % len(members)] for k in range(_NETWORKS))
        networks = replace(whole.networks, members=own)
        shares: dict[NetworkGroup | KernelGroup, float] = {networks: whole.weights[0] / count}
        for k, (machine, weight) in enumerate(zip(whole.machines, whole.weights[1:], strict=True)):
            if at in (turns := range(k % _TURNS, count, _TURNS)):
                shares[machine] = weight / len(turns)
        total = sum(shares.values())
        weights = tuple(share / total for share in shares.values())
        part = replace(whole, groups=tuple(shares), weights=weights)
        parts.append((total, replace(model, predictor=part)))
    return parts


def adding_up(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """What each row lacks of its total is shared out in proportion to the values' sizes."""
    sizes = np.abs(values)
    sizes[~sizes.any(axis=1)] = 1
    return values + sizes * ((totals - values.sum(axis=1)) / sizes.sum(axis=1))[:, None]
