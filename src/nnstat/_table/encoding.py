"""From a user's table to the numbers that a model sees."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
import scipy

from nnstat._errors import InputError
from nnstat._files.records import require, storable
from nnstat._memory import has_room, require_memory
from nnstat._schedule import cached_property
from nnstat._scipy import issparse
from nnstat._table.background import Background, summarize
from nnstat._table.columns import MOST_INDICATORS, Column, Numbered, NumberedNames
from nnstat._table.fingerprint import fingerprint
from nnstat._table.frames import Table
from nnstat._table.indicators import (
    indicator_names,
    is_pooled,
    sparse_indicators,
    warn_of_pooling,
    write_indicators,
)
from nnstat._table.locating import locate_columns, locate_labels
from nnstat._table.parsed import Parsed
from nnstat._table.records import RecordParser
from nnstat._table.roles import (
    NO_ROLES,
    ColumnRoles,
    checked_exposures,
    exposed_weights,
    read_exposures,
)
from nnstat._table.scaling import Scaling, learn_scaling, refuse_sparse_missing
from nnstat._table.schema import describe_columns
from nnstat._table.units import LEAST_ROWS, UsualSizes

_MOST_DENSE_FEATURES, _MOST_DENSE_CELLS = 2000, 2**26
"""Beyond either, the features of a model that keeps every level are sparse."""
_LEAST_EXPOSURE = 1e-30
_DENSE_CELLS = 2**25
"""A sparse matrix of up to this many cells is made dense for standardising."""
_NO_SCALING = Scaling.identity(0)
_KINDS = ("number", "boolean", "date", "category", "identifier", "text", "empty")


@storable("encoding")
@dataclass(frozen=True, eq=False)
class Encoding:
    """`parse` reads a table's values, and `features` makes a matrix of them.

    The features are the numbers, then flags for their missing values, then the levels' indicators.
    """

    columns: tuple[Column, ...] | Numbered
    scaling: Scaling
    standardize: bool = False
    has_names: bool = False
    from_pandas: bool = False
    fingerprint: str = ""
    """Of the training rows."""
    background: Background | None = None
    labels: tuple[str, ...] = ()
    """The whole numbers that a frame had in place of names."""

    @classmethod
    def identity(cls, n_columns: int) -> "Encoding":
        """Hands numbers on as they are."""
        return cls(Numbered(n_columns), Scaling.identity(n_columns))

    @property
    def _described(self) -> tuple[Column, ...]:
        """No columns for a numeric matrix, since they are all plain numbers."""
        return () if isinstance(self.columns, Numbered) else self.columns

    @cached_property
    def _are_all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self._described)

    @cached_property
    def number_names(self) -> Sequence[str]:
        if isinstance(self.columns, Numbered):
            return NumberedNames(self.columns)
        return [name for column in self.columns for name in column.number_names]

    @cached_property
    def first_numbers(self) -> list[int]:
        """Where each column's numbers begin."""
        return np.cumsum([0] + [len(c.number_names) for c in self.columns])[:-1].tolist()

    @cached_property
    def text_numbers(self) -> tuple[int, ...]:
        """The places of the numbers that stand for free text."""
        are_text = [c.kind == "text" for c in self._described for _ in c.number_names]
        return tuple(np.flatnonzero(are_text).tolist())

    @cached_property
    def roles(self) -> ColumnRoles:
        columns = self._described
        exposure = next((j for j, column in enumerate(columns) if column.is_exposure), None)
        return ColumnRoles(exposure, {j: c.direction for j, c in enumerate(columns) if c.direction})

    @cached_property
    def offset(self) -> int | None:
        """The exposure's place among the numbers, and among the features."""
        return None if self.roles.exposure is None else self.first_numbers[self.roles.exposure]

    def directions(self, width: int) -> tuple[int, ...]:
        """For the first `width` features, or empty if no column has one."""
        if not self.roles.directions:
            return ()
        found = {self.first_numbers[j]: sign for j, sign in self.roles.directions.items()}
        return tuple(found.get(at, 0) for at in range(width))

    def exposures(self, parsed: Parsed) -> np.ndarray:
        """Ones, if the model has no exposure."""
        if (at := self.offset) is None:
            return np.ones(len(parsed.codes))
        return checked_exposures(parsed.number(at), self.number_names[at])

    def exposed(self, parsed: Parsed, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weights, with 0 for the rows that have no exposure."""
        if self.offset is None:
            return weights
        return exposed_weights(self.exposures(parsed), y, weights, self.number_names[self.offset])

    def with_offsets(self, inputs: Any, parsed: Parsed) -> Any:
        """Put the log of any exposure in its place among a network's inputs."""
        if self.offset is not None:
            inputs[:, self.offset] = np.log(self.exposures(parsed).clip(_LEAST_EXPOSURE))
        return inputs

    def log_exposures(self, parsed: Parsed) -> np.ndarray:
        """As a column. Added to outputs, they keep more digits than `with_offsets` would."""
        with np.errstate(divide="ignore"):
            return np.log(self.exposures(parsed))[:, None]

    @cached_property
    def flagged(self) -> np.ndarray:
        """The numbers that get a flag: one for each used column that had missing values."""
        if not np.count_nonzero(self.scaling.has_missing):
            return np.empty(0, int)
        pairs = zip(self.columns, self.first_numbers, strict=True)
        firsts = np.array([at for column, at in pairs if column.used and column.number_names], int)
        return firsts[self.scaling.has_missing[firsts]]

    @cached_property
    def categories(self) -> list[Column]:
        return [column for column in self._described if column.levels]

    @property
    def shares(self) -> tuple[tuple[float, ...], ...]:
        """Of each category's levels."""
        return tuple(column.shares for column in self.categories)

    @cached_property
    def n_numbers(self) -> int:
        return len(self.scaling.mean)

    @cached_property
    def n_features(self) -> int:
        indicators = sum(len(indicator_names(column)) for column in self.categories)
        return self.n_numbers + len(self.flagged) + indicators

    @cached_property
    def keeps_every_level(self) -> bool:
        """Of some category that other models would pool."""
        return any(column.most_indicators > MOST_INDICATORS for column in self.categories)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def required(self) -> list[str]:
        """The columns that prediction needs."""
        return [column.name for column in self.columns if column.used]

    @property
    def constant(self) -> list[str]:
        """The columns that are unused only because they were constant or empty."""
        unused = (column for column in self._described if not column.used)
        return [column.name for column in unused if column.kind not in ("identifier", "text")]

    @cached_property
    def record_parser(self) -> RecordParser:
        return RecordParser(self.columns)

    @cached_property
    def _usual_sizes(self) -> UsualSizes:
        measured = [c.shown_kind == "number" for c in self._described for _ in c.number_names]
        typical = None if self.background is None else self.background.numbers
        return UsualSizes(self.scaling.low, self.scaling.high, typical, np.array(measured or True))

    def continuous(self) -> np.ndarray:
        """Which features are numbers or dates, as against indicators."""
        kinds = [column.shown_kind for column in self.columns for _ in column.number_names]
        marks = np.zeros(self.n_features, bool)
        marks[: len(kinds)] = np.isin(kinds, ("number", "date"))
        return marks

    def feature_names(self, column_names: Sequence[str] | None = None) -> np.ndarray:
        columns: Sequence[Column] = self.columns
        if column_names is not None:
            columns = [replace(c, name=name) for c, name in zip(columns, column_names, strict=True)]
        names = [name for column in columns for name in column.number_names]
        flags = [f"{names[j]}_missing" for j in self.flagged]
        levels = [name for column in columns if column.levels for name in indicator_names(column)]
        return np.array(names + flags + levels, dtype=object)

    def locate(self, table: Table, owner: str, quiet: bool = True) -> Sequence[int | None]:
        """Where each training column is in the table. `owner` is named in the error."""
        if (self.labels or self.has_names) and (table.is_pandas or table.names is not None):
            labels = tuple(self.names) if self.has_names and table.names is None else self.labels
            if labels and (positions := locate_labels(table, labels, quiet)):
                return positions
        return locate_columns(table, self.columns, self.has_names, owner)

    def parse(self, table: Table, quiet: bool = False, owner: str = "TableEncoder") -> Parsed:
        positions = self.locate(table, owner, quiet)
        if table.is_numeric and self._are_all_numbers:
            return Parsed(table.source, np.empty((table.n_rows, 0), np.int32))
        values = np.zeros((len(self.number_names), table.n_rows))
        codes = []
        for column, at, first in zip(self.columns, positions, self.first_numbers, strict=True):
            if column.used and at is not None:
                cells, offsets = _cells_of(table, at, column.kind)
                if count := len(column.number_names):
                    values[first : first + count] = column.numbers(cells, offsets, quiet)
                if column.levels:  # New text is to be expected, and its words still tell.
                    codes.append(column.codes(cells, quiet or column.kind == "text"))
        stacked = np.array(codes, np.int32).reshape(len(codes), table.n_rows)
        return Parsed(np.ascontiguousarray(values.T), np.ascontiguousarray(stacked.T))

    def parse_as_in_training(self, table: Table) -> Parsed:
        parsed = self.parse(table, quiet=True)
        dense = self.standardize and table.n_rows * table.n_columns <= _DENSE_CELLS
        if dense and issparse(parsed.numbers):
            return parsed._replace(numbers=parsed.numbers.toarray())
        return parsed

    def features(
        self, parsed: Parsed, dtype: np.dtype, quiet: bool = False, with_offsets: bool = True
    ) -> Any:
        """The full matrix: C-ordered, or CSR. Without offsets, it is at an exposure of 1."""
        values, scaling = parsed.numbers, self.scaling
        is_sparse = not isinstance(values, np.ndarray) and self.offset is None
        if is_sparse and not (scaling.centre.any() or scaling.has_missing.any()):
            refuse_sparse_missing(values, self.number_names)
            scaled = (values.data * scaling.factor[values.indices]).astype(dtype, copy=False)
            return scipy.sparse.csr_matrix((scaled, values.indices, values.indptr), values.shape)
        if self.keeps_every_level and self.n_features > _widest_dense(len(parsed.codes)):
            blocks = [self.scaled(values, dtype, quiet)]
            if with_offsets:
                self.with_offsets(blocks[0], parsed)
            blocks += map(sparse_indicators, self.categories, parsed.codes.T)
            return scipy.sparse.csr_matrix(scipy.sparse.hstack(blocks, "csr", dtype))
        first = self.n_numbers + len(self.flagged)
        out = self.scaled(values, dtype, quiet, self.n_features - first)
        for at, column in enumerate(self.categories):
            first = write_indicators(column, parsed.codes[:, at], out, first)
        return self.with_offsets(out, parsed) if with_offsets else out

    def scaled(self, values: Any, dtype: np.dtype, quiet: bool, room: int = 0) -> np.ndarray:
        """The scaled numbers, then the flags of missing ones, then `room` columns of zeros."""
        values = values if isinstance(values, np.ndarray) else values.toarray()
        size, flagged = self.n_numbers, self.flagged
        width = size + len(flagged) + room
        if not has_room(needed := len(values) * width * dtype.itemsize):
            what = f"Encoding {len(values):,} rows as {width:,} features"
            remedy = "Leave out the categories with most levels, or use fewer rows."
            require_memory(needed, what, remedy)
        out = (np.zeros if room else np.empty)((len(values), width), dtype)
        names, is_judged = self.number_names, not quiet and len(values) >= LEAST_ROWS
        told = self._usual_sizes.warn_of_other_units(values, names) if is_judged else ()
        self.scaling.apply(values, out, names, quiet, (*told, *self.text_numbers))
        if len(flagged):
            out[:, size : size + len(flagged)] = np.isnan(values[:, flagged])
        return out

    def typical_rows(self) -> Parsed:
        """Made-up rows with the training table's means."""
        if self.background is None:
            summary = Background.at_means(self.scaling, self.shares)
        else:
            summary = self.background.with_means_of(self.scaling)
        return Parsed(summary.numbers, summary.codes)

    def without_unused(self, parsed: Parsed) -> Parsed:
        columns = self.columns
        if issparse(parsed.numbers) or columns == Numbered(len(columns)):
            return parsed
        used = [column.used for column in columns for _ in column.number_names]
        return parsed if all(used) else parsed._replace(numbers=parsed.numbers[:, used])

    def fingerprint_of(self, parsed: Parsed) -> str:
        return fingerprint(self.without_unused(parsed))

    def recognises(self, table: Table) -> bool:
        """Whether these are the training rows, in any order."""
        return self.fingerprint_of(self.parse_as_in_training(table)) == self.fingerprint

    def check(self) -> None:
        """Raise ValueError unless the parts read from a file fit together."""
        columns = self.columns
        require(len(columns) and len(self.labels) in (0, len(columns)), "columns")
        if isinstance(columns, Numbered):
            require(all(0 <= at < columns.size for at in columns.constant), "columns")
        for column in self._described:
            require(column.kind in _KINDS, "kind of column")
            holds = column.levels if column.kind == "category" else column.number_names
            require(holds or not column.used, "kind of column")
            may_have_levels = column.used and column.kind in ("category", "text")
            require(may_have_levels or not column.levels, "levels")
            require(column.kind == "date" or not column.cycles, "calendar")
            require(column.kind == "text" or not column.basis, "text")
        require(len(self.number_names) == self.n_numbers, "encoding")
        require(sum(column.is_exposure for column in self._described) < 2, "exposure")
        require(self.offset is None or not self.scaling.factor[self.offset], "exposure")
        if self.background is not None:
            self.background.check(self.n_numbers, self.shares)


def learn_encoding(
    table: Table,
    weights: np.ndarray,
    categorical: Any,
    standardize: bool,
    keep_constant: bool = False,
    text: Any = None,
    roles: ColumnRoles = NO_ROLES,
) -> tuple[Encoding, Parsed]:
    """Also returns the table's values. Rows of weight 0, or of no exposure, teach nothing.

    `keep_constant` is for a first batch, in which a column may be constant by chance.
    """
    if roles.exposure is not None:
        weights = weights * (read_exposures(table, roles.exposure, weights) > 0)
    columns = describe_columns(table, weights, categorical, text, roles)
    if not any(column.is_input for column in columns):
        raise no_usable_column(columns)
    facts = bool(standardize), table.names is not None, table.is_pandas
    unscaled = Encoding(columns, _NO_SCALING, *facts)
    parsed = unscaled.parse_as_in_training(table)
    numbers, names = parsed.numbers, unscaled.number_names
    # Reading an absurd value as the mean would break a constraint, or change an exposure.
    literal = {*unscaled.text_numbers, *(unscaled.first_numbers[j] for j in roles.positions)}
    scaling = learn_scaling(numbers, weights, names, standardize, keep_constant, literal)
    if scaling.has_missing.all() and not parsed.codes.size and np.isnan(numbers).all():
        raise no_usable_column(replace(c, reason=c.reason or "no values") for c in columns)
    silent = (scaling.factor == 0) & ~scaling.has_missing
    if silent.any() and not issparse(numbers):
        columns = _retired(unscaled, silent)
    if unscaled.offset is not None:
        scaling.factor[unscaled.offset] = 0
    draft = Encoding(columns, scaling, *facts)
    usual = scaling.without_absurd(numbers)
    background = summarize(usual, parsed.codes, weights, scaling, draft.shares)
    mark, labels = draft.fingerprint_of(parsed), table.labels if table.names is None else ()
    return Encoding(columns, scaling, *facts, mark, background, labels), parsed


def no_usable_column(columns: Iterable[Column]) -> InputError:
    why = "; ".join(
        f"{column.name!r}: {column.reason or 'the exposure'}" for column in islice(columns, 5)
    )
    return InputError(
        f"No column of X can be used ({why}). Add columns that vary.", kind="no_usable_column"
    )


def _widest_dense(n_rows: int) -> int:
    return min(_MOST_DENSE_FEATURES, _MOST_DENSE_CELLS // max(n_rows, 1))


def for_indicators(encoding: Encoding, is_linear: bool, streamed_rows: int = 0) -> Encoding:
    """For a model that learns from `Encoding.features`. It warns of levels that share a feature.

    In a linear model the levels are fixed effects, so each gets its own. A stream's rows are kept
    dense, so there that holds only as far as there is room.
    """
    crowded = [column for column in encoding.categories if is_pooled(column)]
    if not crowded:
        return encoding
    widest = _widest_dense(streamed_rows) if streamed_rows else np.inf
    room, widened = widest - encoding.n_features if is_linear else 0, {}
    for column in sorted(crowded, key=lambda each: len(each.levels)):
        if (more := len(column.levels) - column.most_indicators) <= room:
            widened[column.name] = replace(column, most_indicators=len(column.levels))
            room -= more
        else:
            warn_of_pooling(column)
    return replace(encoding, columns=tuple(widened.get(c.name, c) for c in encoding.columns))


def _cells_of(table: Table, at: int, kind: str) -> tuple[pl.Series, np.ndarray | None]:
    """As a column of this kind takes them, with the offsets of `Table.times`."""
    if kind == "date":
        return table.times(at)
    return table.text(at) if kind == "text" else table.series(at, kind == "category"), None


def _retired(encoding: Encoding, silent: np.ndarray) -> tuple[Column, ...] | Numbered:
    """The columns, with those marked as constant whose numbers the scaling silences."""
    if isinstance(encoding.columns, Numbered):
        return Numbered(len(silent), tuple(np.flatnonzero(silent).tolist()))
    return tuple(
        replace(column, used=False, reason="constant")
        if column.used
        and column.number_names
        and silent[first]
        and not (column.levels or column.is_exposure)
        else column
        for column, first in zip(encoding.columns, encoding.first_numbers, strict=True)
    )
