"""From a user's table to the numbers that a model sees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nnstat._errors import InputError
from nnstat._files.records import require
from nnstat._memory import has_room, require_memory
from nnstat._table.background import Background, summarize
from nnstat._table.columns import Column, Numbered, NumberedNames
from nnstat._table.fingerprint import fingerprint
from nnstat._table.frames import Table, as_frame, as_table
from nnstat._table.indicators import indicator_names, write_indicators
from nnstat._table.scaling import Scaling, learn_scaling, refuse_sparse_missing
from nnstat._table.schema import describe_columns, locate_columns
from nnstat._table.targets import as_weights

_DENSE_CELLS = 2**25
"""A sparse matrix of up to this many cells is made dense for standardising."""


class Parsed(NamedTuple):
    """A table's values: floats in their own units with NaN for gaps, and the categories' codes."""

    numbers: Any
    codes: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Parsed":
        return Parsed(self.numbers[rows], self.codes[rows])


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories, booleans and dates, with gaps, into a matrix.

    The features are the numbers in column order (a date gives its place in time and in the year,
    week and day), then a 0/1 flag for each numeric column that had gaps, then a 0/1 feature for
    each level of each category. Identifiers and free text are left out, with a warning.

    Parameters
    ----------
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.
    standardize : bool, default=True
        Bring the numbers to mean 0 and variance 1.

    Attributes
    ----------
    columns_ : DataFrame
        ``variable, kind, used, reason`` for each column.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had column names.

    Examples
    --------
    >>> import polars as pl
    >>> from nnstat import TableEncoder
    >>> table = pl.DataFrame({"mass": [3.0, 5.0, None], "sex": ["f", "m", "f"]})
    >>> TableEncoder().fit(table).get_feature_names_out().tolist()
    ['mass', 'mass_missing', 'sex_f', 'sex_m']
    """

    _columns: Sequence[Column]
    _scaling: Scaling
    _background: Background | None = None

    def __init__(self, *, categorical_features: Any = None, standardize: bool = True) -> None:
        self.categorical_features = categorical_features
        self.standardize = standardize

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn each column's kind, levels and scale. `y` is ignored."""
        table = as_table(X)
        self._learn(table, as_weights(sample_weight, table.n_rows))
        return self

    def transform(self, X: Any) -> Any:
        """The features of each row, as float64. Sparse input stays sparse where it can."""
        check_is_fitted(self)
        return self._features(self._parse(as_table(X)), np.dtype(np.float64))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`'s result."""
        check_is_fitted(self)
        columns = self._columns
        if input_features is not None:
            given = [str(name) for name in input_features]
            if len(given) != len(columns):
                raise InputError(f"input_features should have length equal to {len(columns)}.")
            if given != list(getattr(self, "feature_names_in_", given)):
                raise InputError("input_features is not equal to feature_names_in_.")
            columns = tuple(replace(c, name=name) for c, name in zip(columns, given, strict=True))
        names = [name for column in columns for name in column.number_names]
        flags = [f"{names[j]}_missing" for j in self._flagged()]
        levels = [name for column in columns if column.levels for name in indicator_names(column)]
        return np.array(names + flags + levels, dtype=object)

    @property
    def columns_(self) -> Any:
        check_is_fitted(self)
        fields = {"variable": "name", "kind": "kind", "used": "used", "reason": "reason"}
        cells = {
            title: [getattr(c, field) for c in self._columns] for title, field in fields.items()
        }
        return as_frame(cells, self._from_pandas)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _learn(self, table: Table, weights: np.ndarray, keep_constant: bool = False) -> Parsed:
        """Fit, and return the table's values. Rows of weight 0 teach nothing.

        `keep_constant` is for a first batch, in which a column may be constant by chance.
        """
        columns = describe_columns(table, weights, self.categorical_features)
        if not any(column.number_names or column.levels for column in columns):
            why = "; ".join(f"{column.name!r}: {column.reason}" for column in columns[:5])
            raise InputError(f"No column of X can be used ({why}). Add columns that vary.")
        self._adopt(columns, table)
        parsed = self._parse_as_in_training(table)
        self._scaling = learn_scaling(
            parsed.numbers, weights, self._number_names(), self.standardize, keep_constant
        )
        self._fingerprint = fingerprint(self._retire_constants(parsed))
        self._background = summarize(*parsed, weights, self._scaling, self._shares())
        return parsed

    def _parse_as_in_training(self, table: Table) -> Parsed:
        parsed = self._parse(table, quiet=True)
        dense = self.standardize and table.n_rows * table.n_columns <= _DENSE_CELLS
        if dense and scipy.sparse.issparse(parsed.numbers):
            return parsed._replace(numbers=parsed.numbers.toarray())
        return parsed

    def _adopt(self, columns: Sequence[Column], table: Table | None = None) -> None:
        self._columns, self.n_features_in_ = columns, len(columns)
        self._from_pandas = table is not None and table.is_pandas
        self.__dict__.pop("feature_names_in_", None)
        if table is not None and table.names is not None:
            self.feature_names_in_ = np.array(table.names, dtype=object)

    @classmethod
    def _passing(cls, n_columns: int) -> "TableEncoder":
        """A fitted encoder that hands numbers on as they are."""
        encoder = cls(standardize=False)
        encoder._adopt(Numbered(n_columns))
        encoder._scaling, encoder._fingerprint = Scaling.identity(n_columns), ""
        return encoder

    def _retire_constants(self, parsed: Parsed) -> Parsed:
        """Mark the columns that the scaling silences; return the values as `_parse` now would."""
        silent = (self._scaling.factor == 0) & ~self._scaling.has_gaps
        if not silent.any() or scipy.sparse.issparse(parsed.numbers):
            return self._without_unused(parsed)
        if isinstance(self._columns, Numbered):
            self._columns = Numbered(len(silent), tuple(np.flatnonzero(silent).tolist()))
        else:
            self._columns = tuple(
                replace(column, used=False, reason="constant")
                if column.used and column.number_names and silent[first]
                else column
                for column, first in zip(self._columns, self._first_numbers(), strict=True)
            )
        return self._without_unused(parsed)

    def _without_unused(self, parsed: Parsed) -> Parsed:
        columns = self._columns
        if scipy.sparse.issparse(parsed.numbers) or columns == Numbered(len(columns)):
            return parsed
        used = [column.used for column in columns for _ in column.number_names]
        return parsed if all(used) else parsed._replace(numbers=parsed.numbers[:, used])

    def _parse(self, table: Table, quiet: bool = False, owner: str = "TableEncoder") -> Parsed:
        positions = self._locate(table, owner)
        numbered = isinstance(self._columns, Numbered)
        if table.is_numeric and (numbered or all(c.kind == "number" for c in self._columns)):
            return Parsed(table.source, np.empty((table.n_rows, 0), np.int32))
        values = np.zeros((len(self._number_names()), table.n_rows))
        codes = []
        for column, position, first in zip(
            self._columns, positions, self._first_numbers(), strict=True
        ):
            if column.used and position is not None:
                series = table.series(position)
                if column.levels:
                    codes.append(column.codes(series, quiet))
                else:
                    values[first : first + len(column.number_names)] = column.numbers(series)
        stacked = np.array(codes, np.int32).reshape(len(codes), table.n_rows)
        return Parsed(np.ascontiguousarray(values.T), np.ascontiguousarray(stacked.T))

    def _locate(self, table: Table, owner: str) -> Sequence[int | None]:
        return locate_columns(table, self._columns, hasattr(self, "feature_names_in_"), owner)

    def _features(self, parsed: Parsed, dtype: np.dtype, quiet: bool = False) -> Any:
        """The full matrix of features: C-ordered, or CSR."""
        values, scaling = parsed.numbers, self._scaling
        if not isinstance(values, np.ndarray):
            if not (scaling.centre.any() or scaling.has_gaps.any()):
                refuse_sparse_missing(values, self._number_names())
                scaled = (values.data * scaling.factor[values.indices]).astype(dtype, copy=False)
                return scipy.sparse.csr_matrix(
                    (scaled, values.indices, values.indptr), values.shape
                )
            values = values.toarray()
        categories = self._categories()
        if not categories:
            return self._scaled(values, dtype, quiet)
        out = self._scaled(values, dtype, quiet, sum(len(indicator_names(c)) for c in categories))
        first = self._n_numbers() + len(self._flagged())
        for column, codes in zip(categories, parsed.codes.T, strict=True):
            first = write_indicators(column, codes, out, first)
        return out

    def _scaled(
        self, values: np.ndarray, dtype: np.dtype, quiet: bool, room: int = 0
    ) -> np.ndarray:
        """The scaled numbers, then the flags of their gaps, then `room` columns of zeros."""
        size, flagged = self._n_numbers(), self._flagged()
        width = size + len(flagged) + room
        if not has_room(needed := len(values) * width * dtype.itemsize):
            what = f"Encoding {len(values):,} rows as {width:,} features"
            remedy = "Leave out the categories with most levels, or use fewer rows."
            require_memory(needed, what, remedy)
        out = np.zeros((len(values), width), dtype)
        self._scaling.apply(values, out, self._number_names(), quiet)
        if len(flagged):
            out[:, size : size + len(flagged)] = np.isnan(values[:, flagged])
        return out

    def _flagged(self) -> np.ndarray:
        """The numeric features whose gaps get a flag: one for each used column that had gaps."""
        if not np.count_nonzero(self._scaling.has_gaps):
            return np.empty(0, int)
        pairs = zip(self._columns, self._first_numbers(), strict=True)
        firsts = np.array([at for column, at in pairs if column.used and column.number_names], int)
        return firsts[self._scaling.has_gaps[firsts]]

    def _first_numbers(self) -> list[int]:
        return np.cumsum([0] + [len(c.number_names) for c in self._columns])[:-1].tolist()

    def _number_names(self) -> Sequence[str]:
        if isinstance(self._columns, Numbered):
            return NumberedNames(self._columns)
        return [name for column in self._columns for name in column.number_names]

    def _n_numbers(self) -> int:
        return len(self._scaling.mean)

    def _n_features(self) -> int:
        indicators = sum(len(indicator_names(column)) for column in self._categories())
        return self._n_numbers() + len(self._flagged()) + indicators

    def _continuous(self) -> np.ndarray:
        """Which features are numbers or dates, as against indicators."""
        kinds = [column.kind for column in self._columns for _ in column.number_names]
        marks = np.zeros(self._n_features(), bool)
        marks[: len(kinds)] = np.isin(kinds, ("number", "date"))
        return marks

    def _categories(self) -> list[Column]:
        if isinstance(self._columns, Numbered):
            return []
        return [column for column in self._columns if column.levels]

    def _required(self) -> list[str]:
        """The columns that prediction needs."""
        return [column.name for column in self._columns if column.used]

    def _idle(self) -> list[str]:
        """The columns that are unused only because they were constant or empty."""
        columns = () if isinstance(self._columns, Numbered) else self._columns
        return [c.name for c in columns if not c.used and c.kind not in ("identifier", "text")]

    def _shares(self) -> list[tuple[float, ...]]:
        return [column.shares for column in self._categories()]

    def _typical_rows(self) -> Parsed:
        """Made-up rows with the training table's means."""
        if self._background is None:
            summary = Background.at_means(self._scaling, self._shares())
        else:
            summary = self._background.with_means_of(self._scaling)
        return Parsed(summary.numbers, summary.codes)

    def _recognises(self, table: Table) -> bool:
        """Whether these are the training rows, in any order."""
        return self._fingerprint_of(self._parse_as_in_training(table)) == self._fingerprint

    def _fingerprint_of(self, parsed: Parsed) -> str:
        return fingerprint(self._without_unused(parsed))

    def _check_loaded(self) -> None:
        require(len(self._columns) == self.n_features_in_, "encoder")
        require(isinstance(self._scaling, Scaling), "encoder")
        require(len(self._number_names()) == self._n_numbers(), "encoder")
        require(all(column.used for column in self._categories()), "encoder")
        if self._background is not None:
            require(isinstance(self._background, Background), "background")
            self._background.check(self._n_numbers(), self._shares())
