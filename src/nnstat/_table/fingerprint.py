"""Hashes by which a model knows its training rows again, in any order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nnstat._files.records import storable
from nnstat._kernels.table.columns import hash_rows, read_only
from nnstat._scipy import issparse
from nnstat._table.columns import UNSEEN
from nnstat._table.parsed import Parsed

_TAG_COLUMNS = 3
"""This many numbers, and as many codes, tie a row's target and weight to the row."""
_PIECE_CELLS = 2**16


def fingerprint(parsed: Parsed) -> str:
    pieces = _pieces(condensed(parsed.numbers), parsed.codes)
    return _hash((_words(numbers), _code_words(codes)) for numbers, codes in pieces)


@storable("circumstances")
@dataclass(frozen=True)
class Circumstances:
    """Hashes of what came with the training table. Weights and groups are "" if there were none."""

    targets: str = ""
    """Empty if the model has learned from several tables in turn."""
    weights: str = ""
    groups: str = ""
    order: str = field(default="", compare=False)
    """Unlike the others, it changes with the order of the rows."""

    @classmethod
    def of(
        cls, parsed: Parsed, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
    ) -> "Circumstances":
        sparse = issparse(parsed.numbers)
        numbers = parsed.numbers if sparse else parsed.numbers[:, :_TAG_COLUMNS]
        tags = np.hstack([_words(condensed(numbers)), _code_words(parsed.codes[:, :_TAG_COLUMNS])])

        def beside_rows(values: np.ndarray) -> str:
            pieces = _pieces(tags, values.reshape(len(tags), -1))
            return _hash((own, _words(beside)) for own, beside in pieces)

        return cls(
            beside_rows(targets),
            "" if (weights == 1).all() else beside_rows(weights),
            "" if groups is None else beside_rows(_group_tags(groups, _words(targets))),
            beside_rows(np.column_stack([np.arange(len(tags)) % 2**24, targets])),
        )


def _group_tags(groups: np.ndarray, words: np.ndarray) -> np.ndarray:
    """For each row, a number that depends on its group's members but not on the group's name."""
    marks = words.reshape(len(groups), -1)[:, 0] % 251 + 1
    return np.bincount(groups, marks)[groups]


def condensed(numbers: Any) -> np.ndarray:
    """A dense matrix as it is, and for a sparse one a single column that tells its rows apart."""
    if issparse(numbers):
        return numbers @ np.cos(np.arange(numbers.shape[1]))[:, None]
    return numbers


def _code_words(codes: np.ndarray) -> np.ndarray:
    return (codes - UNSEEN).astype(np.uint32)


def _words(values: np.ndarray) -> np.ndarray:
    """The bits of float32 values, so that a round trip through a text file changes nothing."""
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, np.float32).view(np.uint32)


def _pieces(left: np.ndarray, right: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Runs of rows whose copies stay in the processor's cache."""
    step = 1 + _PIECE_CELLS // (1 + left.shape[1] + right.shape[1])
    return ((left[at : at + step], right[at : at + step]) for at in range(0, len(left), step))


def _hash(pieces: Iterable[tuple[np.ndarray, np.ndarray]]) -> str:
    count = total = 0
    for left, right in pieces:
        count, total = count + len(left), total + int(hash_rows(read_only(left), read_only(right)))
    return f"{count}:{total % 2**64:x}"
