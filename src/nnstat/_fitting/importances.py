"""How much each column matters: the rise in the networks' held-out loss when it is shuffled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from nnstat._ensemble.members import Member
from nnstat._ensemble.preparation import Preparation
from nnstat._families.categorical import as_logits
from nnstat._families.log_link import LogLinkFamily
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._network.problem import Sample
from nnstat._table.encoding import Encoding

_LEAST_PREDICTIONS, _PREDICTIONS_PER_ROW = 2**15, 5
"""For all columns and members together. Training passes over each row some hundred times."""
_MOST_DRAWS, _MOST_DRAWS_PER_ROW = 2000, 4
"""From the rows of one member."""
_CHUNK_CELLS = 2**21


def with_importances(
    predictor: EnsemblePredictor,
    members: Sequence[Member],
    sample: Sample,
    encoding: Encoding,
    scaled: np.ndarray,
    n_jobs: int | None,
) -> EnsemblePredictor:
    """`scaled` is the sample's `Encoding.scaled`. If no column helps, the used ones share alike."""
    preparation, n_columns = predictor.networks.preparation, len(encoding.columns)
    owners = _owners(encoding, preparation)
    parts = owners.copy()
    for part, run in enumerate(preparation.channels, n_columns):
        parts[run.positions] = part  # Each component is made from all of a run's columns.
    _, parts, sizes = np.unique(parts, return_inverse=True, return_counts=True)
    n_rows = 0 if predictor.stopped_by_time else len(sample.rows)
    budget = max(_LEAST_PREDICTIONS, _PREDICTIONS_PER_ROW * n_rows)
    most = min(max(2, budget // (len(sizes) * len(members))), _MOST_DRAWS)
    generator, rises = np.random.default_rng(0), np.zeros(len(sizes))
    for member in members:
        held = sample.take(member.rows)
        count = min(most, _MOST_DRAWS_PER_ROW * len(held.rows))
        rows, donors = generator.choice(held.rows, (2, count), p=held.weights / held.mass)
        own, others, y = sample.inputs[rows], sample.inputs[donors], sample.truth[rows, :-1]
        before = _losses(member.network, own[None], y, n_jobs)
        step = max(1, _CHUNK_CELLS // (own.size + count * member.network.architecture.n_outputs))
        for some in np.split(np.arange(len(sizes)), range(step, len(sizes), step)):
            is_moved, wanted = some[:, None, None] == parts, y
            if trend := predictor.trend:  # Its line moves with time, outside the networks.
                moves = trend.offsets(scaled[donors]) - trend.offsets(scaled[rows])
                wanted = y - moves * is_moved[..., [trend.position]]
            after = _losses(member.network, np.where(is_moved, others, own), wanted, n_jobs)
            rises[some] += held.mass * (after - before).mean(axis=1)
    found = np.bincount(owners, (rises.clip(0) / sizes)[parts], n_columns)
    used = np.array([column.is_input for column in encoding.columns], float)
    shares = next(each for each in (found * used, used, 1 - used) if each.any())
    return replace(predictor, importances=shares / shares.sum())


def _owners(encoding: Encoding, preparation: Preparation) -> np.ndarray:
    """For each of `Preparation.inputs`, the position of the column that it is made from."""
    columns = list(encoding.columns)
    numbers = np.repeat(np.arange(len(columns)), [len(each.number_names) for each in columns])
    numbers = np.append(numbers, numbers[encoding.flagged])
    levels = np.array([len(each.levels) for each in columns])
    is_embedded = levels > preparation.most_indicators
    indicators = np.repeat(np.arange(len(columns)), levels * ~is_embedded)
    places = numbers[np.flatnonzero([len(knots) for knots in preparation.knots])]
    return np.concatenate([numbers, indicators, places, np.flatnonzero(is_embedded)])


def _losses(network: Network, tables: np.ndarray, y: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """The log loss, deviance or squared error, (tables, rows), for versions of the same rows."""
    (outputs,) = prediction.outputs([network], tables.reshape(-1, tables.shape[2]), n_jobs)
    if not (family := network.architecture.family).classifies:
        means = network.architecture.mean(outputs).reshape(*tables.shape[:2], -1)
        if isinstance(family, LogLinkFamily):
            return family.deviance(y.astype(float), means).sum(axis=2)
        return np.square(means - y).sum(axis=2)
    logs = log_softmax(as_logits(outputs), axis=1).reshape(len(tables), len(y), -1)
    return -logs[:, np.arange(len(y)), y[:, 0].astype(int)]
