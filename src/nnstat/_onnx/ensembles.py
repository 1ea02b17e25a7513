"""The ensembles as graphs."""

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from nnstat._ensemble.preparation import _CLIP, Preparation
from nnstat._network.architecture import Embedding, Network
from nnstat._onnx import mixtures, networks
from nnstat._onnx.answers import Answer
from nnstat._onnx.encoding import Encoded, indicators
from nnstat._onnx.functions import softmax
from nnstat._onnx.graph import REAL, WHOLE, Tensor, join


def regressor(model: Any, encoded: Encoded) -> Answer:
    """As `calibration.pool`, and then the mean."""
    architecture, sharpening = model._members[0].architecture, model._sharpening
    voices = [mixtures.components(a, architecture) for a in _member_outputs(model, encoded)]
    centres = [voice.mix(voice.means) for voice in voices]
    middle = _average(centres)
    means = [
        v.means + (sharpening - 1) * (c - middle) for v, c in zip(voices, centres, strict=True)
    ]
    pooled = mixtures.Mixture(
        join([voice.weights for voice in voices]) / len(voices),
        join(means),
        (join([voice.scales for voice in voices]) * sharpening).clip(low=architecture.floors),
        sum(voice.size for voice in voices),
    )
    mean = mixtures.mean(pooled.restored(model._target_scale), model._bounds)
    return Answer(mean.clip(*model._bounds), len(architecture.floors))


def classifier(model: Any, encoded: Encoded) -> Answer:
    a = _average(_member_outputs(model, encoded))
    logits = join([0 * a, a]) if len(model.classes_) == 2 else a
    tempered = model._prior + model._sharpening * (logits - model._prior)
    return Answer(tempered.argmax(axis=1), 1, softmax(tempered))


def _average(values: Sequence[Tensor]) -> Tensor:
    return functools.reduce(operator.add, values) / len(values)


def _member_outputs(model: Any, encoded: Encoded) -> list[Tensor]:
    direct, places = _prepared(model._preparation, encoded)
    found = []
    for member in model._members:
        parts = [*direct, *(_embedded(member, join(places)) if places else ())]
        found.append(networks.outputs(member, parts[0], join(parts)))
    return found


def _prepared(preparation: Preparation, encoded: Encoded) -> tuple[list[Tensor], list[Tensor]]:
    """As `Preparation.inputs`: the direct inputs in one piece or none, and the places."""
    direct, places = [], []
    if numbers := encoded.numbers:
        scaled = ((numbers - preparation.median) / preparation.spread).clip(-1e6, 1e6)
        direct.append(scaled / (1 + scaled * scaled / _CLIP**2).apply("Sqrt"))
        for at, knots in enumerate(preparation.knots):
            if len(knots):
                passed = (numbers.columns(at, at + 1) - knots[:-1]) / np.diff(knots)
                places.append(passed.clip(0, 1).reduce("Sum", 1))
    for codes, shares in zip(encoded.codes, preparation.shares, strict=True):
        if len(shares) > preparation.most_indicators:
            places.append(codes.cast(REAL))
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
        share = (own - below.cast(REAL)).with_axis(2)
        found.append((left + share * (right - left)).shaped(len(tables) * size))
    return found


def _knots(embedding: Embedding, steps: np.ndarray) -> np.ndarray:
    """As `lookups.lay_out`: an ordered column's knots are sums outward from the middle one."""
    knots, middle = steps * np.float32(embedding.gain), embedding.knots // 2
    if embedding.ordered:
        knots[middle:] = knots[middle:].cumsum(axis=0)
        knots[middle::-1] = knots[middle::-1].cumsum(axis=0)
    return knots
