"""The ensembles as graphs."""

import functools
import itertools
import operator
from collections.abc import Sequence

import numpy as np

from nnstat._ensemble.groups import NetworkGroup, RateGroup
from nnstat._ensemble.preparation import Preparation
from nnstat._ensemble.trend import Trend
from nnstat._families.mixture import DIAGONAL
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.record import Model
from nnstat._network.architecture import Embedding, Network
from nnstat._onnx import least_squares, mixtures, networks
from nnstat._onnx.answers import Answer
from nnstat._onnx.encoding import Encoded, indicators
from nnstat._onnx.functions import softmax
from nnstat._onnx.graph import WHOLE, Tensor, join
from nnstat._onnx.mixtures import Mixture


def answer(model: Model, encoded: Encoded) -> Answer:
    predictor, targets = model.predictor_as(EnsemblePredictor), model.targets
    group, trend, numbers = predictor.networks, predictor.trend, encoded.numbers
    if trend and numbers:
        is_time = np.arange(len(group.preparation.median)) == trend.position
        encoded = encoded._replace(numbers=numbers.clip(high=np.where(is_time, trend.end, np.inf)))
    direct, places = _prepared(group.preparation, encoded)
    outputs = []
    for member in group.members:
        parts = [*direct, *(_embedded(member, join(places)) if places else ())]
        outputs.append(networks.outputs(member, parts[0], join(parts)))
    others = [least_squares.answer(each, join([*direct, *places])) for each in predictor.machines]

    def blended(answers: Sequence[Tensor]) -> Tensor:
        return _sum([w * each for w, each in zip(predictor.weights, answers, strict=True)])

    if group.prior is not None:
        a = _sum(outputs) / len(outputs)
        logits = blended([join([0 * a, a]) if len(targets.classes) == 2 else a, *others])
        chances = softmax(group.prior + group.sharpening * (logits - group.prior))
        return Answer(chances.argmax(axis=1), 1, chances)
    if isinstance(group, RateGroup):
        return Answer(encoded.exposed((_sum(outputs) / len(outputs)).apply("Exp")), targets.count)
    shape, shifts = group.members[0].architecture.head_shape, None
    members = [mixtures.components(a, DIAGONAL, shape) for a in outputs]
    if others:
        own = _sum([each.mix(each.means) for each in members]) / len(members)
        shifts = blended([own, *(each.with_axis(1) for each in others)]) - own
        members = [each._replace(means=each.means + shifts) for each in members]
    if trend and numbers:
        times = numbers.columns(trend.position, trend.position + 1).with_axis(1)
        members = _along(trend, times, members)

    def distribution() -> Mixture:
        tilted = [mixtures.tilted(each, shifts) for each in members] if shifts else members
        return mixtures.shifted(_pooled(group, tilted).restored(targets.scale), targets)

    means = mixtures.predicted_mean(_pooled(group, members).restored(targets.scale), targets)
    return Answer(means.clip(*targets.bounds), targets.count, mixture=distribution)


def _along(trend: Trend, times: Tensor, members: Sequence[Mixture]) -> list[Mixture]:
    """As `Trend.applied`."""
    beyond = (times - trend.end).clip(0)
    offsets = times.clip(high=trend.end) * trend.removed + beyond * trend.slope
    first, second, third, fourth = trend.variance
    added = (beyond > 0).as_real() * first + beyond * (second + beyond * (third + beyond * fourth))
    return [
        m._replace(means=m.means + offsets, scales=(m.scales * m.scales + added).apply("Sqrt"))
        for m in members
    ]


def _pooled(group: NetworkGroup, parts: Sequence[Mixture]) -> Mixture:
    """As `calibration.pool`."""
    shape, sharpening = group.members[0].architecture.head_shape, group.sharpening
    centres = [part.mix(part.means) for part in parts]
    middle = _sum(centres) / len(centres)
    means = [p.means + (sharpening - 1) * (c - middle) for p, c in zip(parts, centres, strict=True)]
    return Mixture(
        join([part.weights for part in parts]) / len(parts),
        join(means),
        (join([part.scales for part in parts]) * sharpening).clip(low=shape.floors),
        sum(part.size for part in parts),
    )


def _sum(values: Sequence[Tensor]) -> Tensor:
    return functools.reduce(operator.add, values)


def _prepared(preparation: Preparation, encoded: Encoded) -> tuple[list[Tensor], list[Tensor]]:
    """As `Preparation.inputs`: the direct inputs in one piece or none, and the places."""
    direct, places = [], []
    if numbers := encoded.numbers:
        for each in preparation.channels:
            components = numbers.take(each.positions, axis=1) @ each.loadings.T
            others = 1.0 - np.isin(np.arange(len(preparation.median)), each.positions)
            taken = np.eye(len(preparation.median))[each.positions[: len(each.loadings)]]
            numbers = numbers * others + components @ taken
        scaled = ((numbers - preparation.median) / preparation.spread).clip(-1e6, 1e6)
        direct.append(scaled / (1 + scaled * scaled / preparation.clips**2).apply("Sqrt"))
        for at, knots in enumerate(preparation.knots):
            if len(knots):
                passed = (numbers.columns(at, at + 1) - knots[:-1]) / np.diff(knots)
                places.append(passed.clip(0, 1).reduce("Sum", 1))
    for codes, shares in zip(encoded.codes, preparation.shares, strict=True):
        if len(shares) > preparation.most_indicators:
            places.append(codes.as_real())
        else:
            direct.append(indicators(codes, np.arange(len(shares)), shares))
    return [join(direct)] if direct else [], places


def _embedded(member: Network, places: Tensor) -> list[Tensor]:
    """Interpolate between knots. Neighbouring columns of one size share one table."""
    architecture, start, found = member.architecture, 0, []
    pairs = zip(architecture.embeddings, architecture.tables(member.parameters), strict=True)
    for size, run in itertools.groupby(itertools.starmap(_knots, pairs), lambda k: k.shape[1]):
        tables = list(run)
        counts = np.array([len(table) for table in tables])
        own = places.columns(start, start := start + len(tables))
        below = own.clip(high=counts - 2).cast(WHOLE)
        rows, table = below + (np.cumsum(counts) - counts), own.graph.constant(np.vstack(tables))
        left, right = table.take(rows, axis=0), table.take(rows.apply("Add", 1), axis=0)
        share = (own - below.as_real()).with_axis(2)
        found.append((left + share * (right - left)).shaped(len(tables) * size))
    return found


def _knots(embedding: Embedding, steps: np.ndarray) -> np.ndarray:
    """As `lookups.lay_out`: an ordered column's knots are sums outward from the middle one."""
    knots, middle = steps * np.float32(embedding.gain), embedding.knots // 2
    if embedding.ordered:
        knots[middle:] = knots[middle:].cumsum(axis=0)
        knots[middle::-1] = knots[middle::-1].cumsum(axis=0)
    return knots
