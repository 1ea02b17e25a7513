"""The distinct cells of columns of text, or as many of them as decide how a column is read."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import polars as pl

from nnstat._errors import InputError
from nnstat._table.reading import limits
from nnstat._table.reading.markers import AMONG_LABELS

_ROWS = 100


class Survey(NamedTuple):
    levels: pl.Series
    sample: Sequence[str | None] = ()
    """Cells from all over the column, if it is tidy."""


def survey(text: pl.DataFrame, is_tidy: bool, expected: Container[str]) -> dict[str, Survey]:
    """Finding all levels costs more than splitting the file, so some columns give only a few.

    Tidy text whose sample has three words is neither codes nor yes and no. If it has no marker of
    a gap either, its other cells can change nothing.
    """
    if not text.width:
        return {}
    _check_lengths(text)
    samples, words = {}, {}
    if is_tidy:
        rows = text.gather_every(1 + text.height // _ROWS).rows()
        samples = dict(zip(text.columns, zip(*rows, strict=True), strict=True))
        plain = (name for name in samples if name not in expected)
        words = {name: found for name in plain if (found := _words_in(samples[name]))}
    if words:
        marked = text.select(pl.col(list(words)).is_in(list(AMONG_LABELS)).any()).row(0, named=True)
        words = {name: found for name, found in words.items() if not marked[name]}
    levels = {name: pl.Series(name, found, pl.String) for name, found in words.items()}
    if len(levels) < text.width:
        others = text.drop(list(levels)) if levels else text
        levels |= {
            each.name: each[0] for each in others.select(pl.all().unique().drop_nulls().implode())
        }
    return {name: Survey(found, samples.get(name, ())) for name, found in levels.items()}


def _check_lengths(text: pl.DataFrame) -> None:
    if text.estimated_size() <= limits.MAX_CELL_BYTES:
        return
    for name, size in text.select(pl.all().str.len_bytes().max()).row(0, named=True).items():
        if size is not None and size > limits.MAX_CELL_BYTES:
            raise InputError(f"{limits.LONG_CELL} It is in column {name!r}.")


def _words_in(sample: Sequence[str | None]) -> list[str]:
    words = [cell for cell in dict.fromkeys(sample) if cell]
    return (
        words
        if len(words) > 2 and not words[0].isdigit() and AMONG_LABELS.isdisjoint(words)
        else []
    )
