"""The graph's inputs, and the encoding's work on them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from nnstat._errors import InputError, about_column, listing, warn
from nnstat._onnx.graph import TEXT, Graph, Tensor, join
from nnstat._table.columns import DAYS_IN, UNSEEN, Column
from nnstat._table.encoding import Encoding, no_usable_column
from nnstat._table.indicators import indicator_places
from nnstat._table.zones import clock_changes

_MEANINGS = {
    "number": "A number, in the units of the training table. NaN is a missing value.",
    "exposure": "The exposure, which multiplies the prediction. It must not be negative or NaN.",
    "boolean": "1 for true and 0 for false. NaN is a missing value.",
    "date": "Seconds since 1970-01-01 00:00 UTC. NaN is a missing value.",
}
_SLACK = 0.0005
"""Seconds. `local_days` rounds to the millisecond."""
_LEAST_STEPS = 2000
"""Of rounding, across a column's range."""
_MISSING = ("None", "nan", "NaN", "<NA>")
"""What a missing value becomes when NumPy, pandas or onnxruntime turns objects into text."""


class Encoded(NamedTuple):
    numbers: Tensor | None
    """The scaled numbers, then the flags of missing ones."""
    codes: list[Tensor]
    """(rows, 1) for each category, with the number of levels for one that is unseen."""
    exposure: Tensor | None = None

    def exposed(self, means: Tensor) -> Tensor:
        """A graph cannot refuse a negative exposure, and gives NaN for it."""
        if self.exposure is None:
            return means
        return means * (self.exposure < 0).choose(math.nan, self.exposure)


def encode(graph: Graph, encoding: Encoding, names: Mapping[str, str]) -> Encoded:
    """Declare an input for each column that is used. `names` gives each column's input."""
    if not encoding.required:
        raise no_usable_column(encoding.columns)
    numbers: list[Tensor | None] = []
    codes, exposure, scaling = [], None, encoding.scaling
    origins = np.zeros(encoding.n_numbers)
    for column in encoding.columns:
        if not column.used:
            numbers += [None] * len(column.number_names)
        elif column.basis:
            what = (
                "is free text, and ONNX has no operator that hashes its n-grams. Predict with the "
                "model file, or fit again without text_features (--text)."
            )
            raise InputError(about_column(column.name, what), kind="unsupported_model")
        elif column.levels:
            codes.append(_codes(graph, column, names[column.name]))
        elif column.kind == "date":
            origins[len(numbers)] = origin = scaling.mean[len(numbers)]
            with graph.in_float64():
                seconds = graph.input(names[column.name], graph.real, _MEANINGS["date"])
                days, *waves = _calendar(seconds, column)
                days = days - origin
            numbers += [each.as_real() for each in (days, *waves)]
        else:
            _warn_if_rounded(
                graph, column.name, scaling.low[len(numbers)], scaling.high[len(numbers)]
            )
            numbers.append(
                graph.input(names[column.name], graph.real, _MEANINGS[column.shown_kind])
            )
            exposure = numbers[-1] if column.is_exposure else exposure
    if not numbers:
        return Encoded(None, codes)
    if not all(numbers):
        zeros = next(filter(None, (*numbers, *codes))).apply("Shape").apply("ConstantOfShape")
        numbers = [number or zeros.as_real() for number in numbers]
    values, means = join(list(filter(None, numbers))), scaling.mean - origins
    if scaling.limits is not None:
        low, high = scaling.limits - origins
        values = (values < low).apply("Or", values > high).choose(means, values)
    missing = values.apply("IsNaN")
    parts = [(missing.choose(means, values) - (scaling.centre - origins)) * scaling.factor]
    if len(flagged := encoding.flagged):
        parts.append(missing.as_real().take(flagged, axis=1))
    return Encoded(join(parts), codes, exposure)


def _warn_if_rounded(graph: Graph, name: str, low: float, high: float) -> None:
    if graph.precision.bits < 64 and 0 < high - low < _LEAST_STEPS * graph.precision.eps * abs(low):
        what = (
            f"varies so little around {low:g} that float32 rounds its values together. Export as "
            "float64, or subtract a constant from it before the fit."
        )
        warn(about_column(name, what), kind="rounded_input")


def features(encoded: Encoded, encoding: Encoding) -> Tensor:
    """As `Encoding.features`."""
    parts = [encoded.numbers] if encoded.numbers else []
    for column, codes in zip(encoding.categories, encoded.codes, strict=True):
        parts.append(indicators(codes, indicator_places(column), column.shares))
    return join(parts)


def indicators(codes: Tensor, places: np.ndarray, shares: tuple[float, ...]) -> Tensor:
    """A 1 at each level's place. An unseen level is the average of the levels."""
    width = int(places.max()) + 1
    place = codes.graph.constant(np.append(places, UNSEEN)).take(codes, axis=0)
    seen = place.apply("Equal", np.arange(width)).as_real()
    return place.apply("Equal", UNSEEN).choose(np.bincount(places, shares, width), seen)


def _calendar(seconds: Tensor, column: Column) -> list[Tensor]:
    days = seconds / 86_400
    clock = days + _offset(seconds, column.clock) / 86_400 if column.clock else days
    angles = [clock * (2 * math.pi / DAYS_IN[cycle]) for cycle in column.cycles]
    # onnxruntime has long had a float64 sine, and no cosine.
    return [days, *(a.apply("Sin") for angle in angles for a in (angle, angle + math.pi / 2))]


def _offset(seconds: Tensor, zone: str) -> Tensor:
    """The seconds by which the zone's clock is ahead of UTC."""
    starts, offsets = clock_changes(zone)
    return seconds.graph.constant(offsets).take(seconds.place_among(starts - _SLACK), axis=0)


def _codes(graph: Graph, column: Column, name: str) -> Tensor:
    known = listing((level for level in column.levels if level is not None), 50)
    meaning = f"A level, as text: {known}. '' is missing, and other text an average level."
    # With no delimiter and no splits this trims spaces, but leaves no column if all text is blank.
    given = graph.input(name, TEXT, meaning).shaped()
    words, _ = graph.nodes("StringSplit", 2, given, maxsplit=0)
    blanks = graph.constant([[""]]).apply("Expand", given.with_axis(1).apply("Shape"))
    spellings = _spellings(column)
    return (
        join([words, blanks])
        .columns(0, 1)
        .apply(
            "LabelEncoder",
            domain="ai.onnx.ml",
            keys_strings=list(spellings),
            values_int64s=list(spellings.values()),
            default_int64=len(column.levels),
        )
    )


def _spellings(column: Column) -> dict[str, int]:
    """The code of each level and of its usual other spellings.

    ONNX folds case only through the machine's locale, which may not be installed.
    """
    levels = [level for level in column.levels if level is not None]
    forms = (str, str.lower, str.upper, str.title, str.capitalize, lambda text: text.lstrip("0"))
    texts = list(
        dict.fromkeys(["", *column.variants, *(form(level) for form in forms for level in levels)])
    )
    codes = column.codes(pl.Series(texts, dtype=pl.String), quiet=True).tolist()
    found: dict[str, int] = dict(zip(texts, codes, strict=True))
    floats = {f"{text}.0": code for text, code in found.items() if text.lstrip("-").isdigit()}
    spelt = dict.fromkeys(_MISSING, found[""]) | floats | found
    return {text: code for text, code in spelt.items() if code != UNSEEN}
