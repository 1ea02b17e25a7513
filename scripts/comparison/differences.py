"""How the results of two sides differ, and the account of it."""

import itertools
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from comparison.record import Results, Value

T = TypeVar("T")

_EXCERPT = 90


@dataclass
class Findings:
    """Under each heading, the findings of every case that has some."""

    crashes: dict[str, list[str]] = field(default_factory=dict)
    numbers: dict[str, list[str]] = field(default_factory=dict)
    wording: dict[str, list[str]] = field(default_factory=dict)
    n_results: int = 0
    n_values: int = 0
    n_texts: int = 0

    def add(self, case: str, old: Results, new: Results) -> str:
        """Compare one case, and give the verdict in a few words."""
        found = {
            "crashes": [f"old: {each}" for each in old.crashes]
            + [f"new: {each}" for each in new.crashes],
            "numbers": _differences(old.values, new.values, _between_values),
            "wording": _differences(old.texts, new.texts, _between_texts),
        }
        for heading, lines in found.items():
            if lines:
                self._headings()[heading][case] = lines
        shared = old.values.keys() & new.values.keys()
        self.n_results += len(shared)
        self.n_values += sum(old.values[key].array.size for key in shared)
        self.n_texts += len(old.texts.keys() & new.texts.keys())
        counts = [f"{heading}: {len(lines)}" for heading, lines in found.items() if lines]
        return ", ".join(counts) or "same"

    def account(self, most: int) -> str:
        lines, counts = [], []
        for heading, cases in self._headings().items():
            counts.append(f"{heading}: {sum(map(len, cases.values())):,}")
            lines += [f"\n== {heading} =="] if cases else []
            for case, found in cases.items():
                lines += [case, *(textwrap.indent(each, "  ") for each in found[:most])]
                lines += [f"  and {len(found) - most:,} more"] if len(found) > most else []
        compared = f"{self.n_values:,} values in {self.n_results:,} results, {self.n_texts:,} texts"
        return "\n".join([*lines, f"\nCompared {compared}. Found {', '.join(counts)}."])

    def _headings(self) -> dict[str, dict[str, list[str]]]:
        return {"crashes": self.crashes, "numbers": self.numbers, "wording": self.wording}


def _differences(
    old: Mapping[str, T], new: Mapping[str, T], between: Callable[[T, T], str | None]
) -> list[str]:
    found = []
    for key in {**old, **new}:
        if key not in old or key not in new:
            found.append(f"{key}: only in {'old' if key in old else 'new'}")
        elif difference := between(old[key], new[key]):
            found.append(f"{key}: {difference}")
    return found


def _between_values(old: Value, new: Value) -> str | None:
    before, after = old.array, new.array
    if old.container != new.container:
        return f"{old.container} became {new.container}"
    if before.dtype.kind == after.dtype.kind == "U":
        spelt = ("\n".join(array.flat) for array in (before, after))
        if difference := _between_texts(*spelt):
            return difference
    if (before.dtype, before.shape) != (after.dtype, after.shape):
        return f"{before.dtype}{list(before.shape)} became {after.dtype}{list(after.shape)}"
    if before.tobytes() == after.tobytes():
        return None
    before, after = before.ravel(), after.ravel()
    as_bytes = [array.view(np.uint8).reshape(array.size, -1) for array in (before, after)]
    places = np.flatnonzero((as_bytes[0] != as_bytes[1]).any(axis=1))
    first = places[0]
    found = f"{len(places):,} of {before.size:,} differ, first {before[first]} to {after[first]}"
    if before.dtype.kind not in "fiu":
        return found
    largest = np.abs(before[places].astype(float) - after[places]).max()
    return f"{found}, by at most {largest:.3g}"


def _between_texts(old: str, new: str) -> str | None:
    pairs = itertools.zip_longest(old.split("\n"), new.split("\n"), fillvalue="<no line>")
    for number, (before, after) in enumerate(pairs, 1):
        if before != after:
            letters = enumerate(itertools.zip_longest(before, after))
            start = max(0, next(at for at, (a, b) in letters if a != b) - _EXCERPT // 3)
            part = slice(start, start + _EXCERPT)
            return f"line {number}\n  - {before[part]}\n  + {after[part]}"
    return None
