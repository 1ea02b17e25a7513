"""One view of the tables that users pass: arrays, lists, sparse matrices and data frames."""

import datetime
import decimal
import numbers
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
import scipy
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from nnstat._errors import (
    InputError,
    about_column,
    blaming_input,
    counted,
    filters_lock,
    listing,
    suggestion,
)
from nnstat._scipy import issparse
from nnstat._table.forks import may_lack_threads, require_polars_threads
from nnstat._table.zones import FROM_OFFSETS, in_zone, zone_named, zone_of

_NUMBER = (numbers.Real, decimal.Decimal, np.bool_)
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


@dataclass(frozen=True)
class Table:
    """`source` is a float matrix (dense or CSR), an array of objects, or a data frame."""

    source: Any
    names: tuple[str, ...] | None = None

    @property
    def n_rows(self) -> int:
        return self.source.shape[0]

    @property
    def n_columns(self) -> int:
        return self.source.shape[1]

    @property
    def is_sparse(self) -> bool:
        return issparse(self.source)

    @property
    def is_numeric(self) -> bool:
        if isinstance(self.source, np.ndarray):
            return self.source.dtype.kind != "O"
        return self.is_sparse

    @property
    def is_pandas(self) -> bool:
        return not isinstance(self.source, np.ndarray) and is_pandas_dataframe(self.source)

    @property
    def labels(self) -> tuple[str, ...]:
        """The names, or the whole numbers that a frame has in their place if those all differ."""
        if self.names is not None or not self.is_pandas:
            return self.names or ()
        columns = self.source.columns
        return tuple(map(str, columns.tolist())) if columns.is_unique else ()

    def series(self, position: int, as_levels: bool = False) -> pl.Series:
        """One column, in which null marks every missing value.

        A period is the moment at which it starts, or with `as_levels` its name.
        """
        name, cells = self.name_of(position), self._cells(position)
        if as_levels and _holds_periods(cells):
            cells = cells.astype(object)
        elif not as_levels and _holds_period_objects(cells):
            cells = np.array([getattr(cell, "start_time", cell) for cell in cells], object)
        column = as_series(cells, name)
        # An array has one dtype, so its numbers may arrive as text.
        if isinstance(self.source, np.ndarray) and column.dtype == pl.String:
            parsed = as_labels(column).cast(pl.Float64, strict=False)
            return as_series(parsed, name) if parsed.null_count() == column.null_count() else column
        return column

    def text(self, position: int) -> pl.Series:
        """A column that should be free text, whose digits stay as they were written."""
        return as_series(self._cells(position), self.name_of(position))

    def times(self, position: int) -> tuple[pl.Series, np.ndarray | None]:
        """A column that should be dates, and the seconds by which each is ahead of UTC.

        Those are None if the series says it all. A pandas category gives its values, not labels.
        """
        if self.is_pandas and (cells := self._cells(position)).dtype.name == "category":
            return Table(cells.astype(object).to_frame(), ("",)).times(0)
        series = self.series(position)
        return series, self.offsets(position) if zone_of(series) == FROM_OFFSETS else None

    def offsets(self, position: int) -> np.ndarray | None:
        """The seconds by which each time is ahead of UTC. None if polars holds the column."""
        cells = self._cells(position)
        if isinstance(cells, pl.Series) and cells.dtype != pl.Object:
            return None
        if hasattr(cells.dtype, "tz"):
            ahead = cells.dt.tz_localize(None) - cells.dt.tz_convert(None)
            return ahead.dt.total_seconds().to_numpy()
        zoned = (cell if getattr(cell, "tzinfo", None) else None for cell in cells)
        return np.array([cell.utcoffset().total_seconds() if cell else 0.0 for cell in zoned])

    def declared_order(self, position: int) -> list[str] | None:
        """A categorical dtype's levels if they are ordered, [] if not; None for other dtypes."""
        kind = self._cells(position).dtype
        if isinstance(kind, pl.DataType):
            if isinstance(kind, pl.Enum):
                return as_labels(kind.categories).to_list()
            return [] if kind == pl.Categorical else None
        if kind.name != "category":
            return None
        return _pandas_levels(kind, "").to_list() if kind.ordered else []

    def name_of(self, position: int) -> str:
        return self.names[position] if self.names else f"x{position}"

    def _cells(self, position: int) -> Any:
        if isinstance(self.source, pl.DataFrame):
            return self.source.to_series(position)
        if self.is_pandas:
            return self.source.iloc[:, position]
        if self.is_sparse:
            return self.source[:, [position]].toarray().ravel()
        return self.source[:, position]

    def position_of(self, item: Any, parameter: str) -> int:
        """Of a column that a parameter gives by its name or its position."""
        count = self.n_columns
        if isinstance(item, str):
            names = tuple(map(self.name_of, range(count)))
            (position,), advice = Table(None, names).positions([item]), suggestion(item, names)
        else:
            whole = isinstance(item, int | np.integer) and not isinstance(item, bool)
            position = int(item) % count if whole and -count <= item < count else None
            advice = f"Positions run from 0 to {count - 1}."
        if position is None:
            cause = f"{parameter} has {item!r}, no column of X. {advice}"
            raise InputError(cause, kind="unknown_column", column=str(item))
        return position

    def positions(self, wanted: Sequence[str]) -> list[int | None]:
        """Where each name is: exactly, or else ignoring case and surrounding spaces."""
        exact = {name: position for position, name in enumerate(self.names or ())}
        if all(name in exact for name in wanted):
            return [exact[name] for name in wanted]
        spare = {name: exact[name] for name in exact.keys() - set(wanted)}
        rivals = Counter(_loose(name) for name in spare)
        claims = Counter(_loose(name) for name in wanted if name not in exact)
        loose = {
            _loose(name): position
            for name, position in spare.items()
            if rivals[_loose(name)] == claims[_loose(name)] == 1
        }
        return [exact.get(name, loose.get(_loose(name))) for name in wanted]

    def found(self, wanted: Sequence[str]) -> list[int]:
        """The `positions` of names that an argument gives in place of values."""
        taken = self.positions(wanted)
        if None in taken:
            name = wanted[taken.index(None)]
            if self.names is None:
                cause = f"{name!r} names a column, but X has no column names. Pass the values."
            else:
                cause = f"X has no column {name!r}. {suggestion(name, self.names)}"
            raise InputError(cause, kind="unknown_column", column=name)
        return [position for position in taken if position is not None]

    def split_off(self, wanted: Sequence[str]) -> tuple["Table", Any]:
        """The table without the named columns; and a frame of them, or the series of one."""
        taken = self.found(wanted)
        rest = [position for position in range(self.n_columns) if position not in taken]
        return as_table(self.selected(rest)), self.selected(taken if taken[1:] else taken[0])

    def selected(self, positions: int | list[int]) -> Any:
        """One column or several, in the source's own library."""
        return (self.source.iloc if self.is_pandas else self.source)[:, positions]


def as_table(X: Any) -> Table:
    """Check the shape of `X` and wrap it, without changing it."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS:
        return Table(X)
    if isinstance(X, Table):
        return X
    if isinstance(X, pl.LazyFrame):
        require_polars_threads()
        X = X.collect()
    if not isinstance(X, np.ndarray | pl.DataFrame) and not is_pandas_dataframe(X):
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            require_polars_threads()
            X = frame.to_polars()
    if isinstance(X, pl.DataFrame) or is_pandas_dataframe(X):
        return _from_frame(X)
    with blaming_input("bad_array"):
        return _from_array(X)


def unmasked(values: Any) -> Any:
    """What a masked array hides is missing."""
    if not (isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values)):
        return values
    return np.ma.filled(values.astype(float if values.dtype.kind in "biuf" else object), np.nan)


def _from_array(X: Any) -> Table:
    from sklearn.utils.validation import check_array

    X = unmasked(X)
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)
    if getattr(getattr(X, "dtype", None), "kind", "") in ("U", "S", "T"):
        X = np.asarray(X).astype(object)
    with filters_lock():
        X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")
    if X.dtype.kind in "Mm":
        return Table(pl.DataFrame({f"x{j}": as_series(X[:, j], "") for j in range(X.shape[1])}))
    if X.dtype.char not in "fdO":
        X = X.astype(np.float64)
    elif not X.dtype.isnative:
        X = X.astype(X.dtype.char)
    if issparse(X):
        X = scipy.sparse.csr_matrix(X)
        X.check_format(full_check=True)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    return Table(X)


def _from_frame(frame: Any) -> Table:
    if 0 in frame.shape:
        rows, columns = counted(frame.shape[0], "row"), counted(frame.shape[1], "column")
        raise InputError(
            f"X has {rows} and {columns}. At least one of each is needed.", kind="empty_table"
        )
    if is_pandas_dataframe(frame):
        frame = _in_native_byte_order(frame)
    if all(isinstance(label, numbers.Integral) for label in frame.columns):
        return Table(frame)
    names = tuple(str(label) for label in frame.columns)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"X has duplicate column names: {listing(repeated)}. Rename them.",
            kind="duplicate_columns",
        )
    return Table(frame, names)


def _in_native_byte_order(frame: Any) -> Any:
    kinds = enumerate(frame.dtypes.tolist())
    swapped = {at: kind for at, kind in kinds if isinstance(kind, np.dtype) and not kind.isnative}
    native = {frame.columns[at]: kind.newbyteorder() for at, kind in swapped.items()}
    return frame.astype(native) if native else frame


def as_series(values: Any, name: str) -> pl.Series:
    """A column as numbers, booleans, text or times, with null for every missing value."""
    with blaming_input("unsupported_type", column=name):
        if is_pandas_series(values):
            series = _from_pandas(values, name)
        elif isinstance(values, pl.Series):
            series = _from_objects(values.to_list(), name) if values.dtype == pl.Object else values
        else:
            series = _from_numpy(np.asarray(values), name)
    kind = series.dtype
    if kind.is_nested() or kind == pl.Binary or repr(kind).startswith("Extension"):
        what = f"holds {kind} values. Unpack it into columns, or drop it."
        raise InputError(about_column(name, what), kind="unsupported_type")
    if kind in (pl.Categorical, pl.Enum):
        series = series.cast(pl.String)
    elif kind.is_decimal() or kind == pl.Null:
        series = series.cast(pl.Float64)
    elif kind.is_float():  # `fill_nan` is slower, and would hang in a forked process.
        series = pl.Series(series.to_numpy(), nan_to_null=True)
    elif kind.is_temporal():
        series = _from_temporal(series)
    return series.alias(name)


def _from_temporal(series: pl.Series) -> pl.Series:
    if series.dtype == pl.Duration:
        return series.cast(pl.Duration("us")).to_physical() / 1e6
    if series.dtype == pl.Time:
        return series.cast(pl.Int64) / 1e9
    return in_zone(series, zone_of(series))


def _from_pandas(column: Any, name: str) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _from_numpy(column.to_numpy(), name)
    if column.dtype.name == "category":
        levels = pl.Series([None, *_pandas_levels(column.dtype, name).to_list()], dtype=pl.String)
        return levels[column.cat.codes.to_numpy().astype(np.int64) + 1]  # −1 is missing
    if _holds_periods(column):
        return _from_numpy(column.dt.start_time.to_numpy(), name)
    if (zone := getattr(column.dtype, "tz", None)) is not None:
        return in_zone(_from_numpy(column.dt.tz_convert(None).to_numpy(), name), zone_named(zone))
    if getattr(column.dtype, "storage", "") == "pyarrow" and column.dtype.name in ("str", "string"):
        return pl.Series(column) if column.count() else _from_objects([None] * len(column), name)
    values = column.to_numpy(dtype=object, copy=True)
    values[column.isna().to_numpy()] = None
    return _from_objects(values.tolist(), name)


def _pandas_levels(kind: Any, name: str) -> pl.Series:
    levels = kind.categories.to_series()
    return as_labels(as_series(levels.astype(object) if _holds_periods(levels) else levels, name))


def _holds_periods(cells: Any) -> bool:
    return type(cells.dtype).__name__ == "PeriodDtype"


def _holds_period_objects(cells: Any) -> bool:
    if not (isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "O"):
        return False
    first = next((cell for cell in np.asarray(cells) if not _is_missing(cell)), None)
    return type(first).__name__ == "Period"


def _from_numpy(values: np.ndarray, name: str) -> pl.Series:
    kind = values.dtype.kind
    if kind == "c":
        raise InputError(
            f"Complex data not supported (column {name!r}). Split it into two parts.",
            kind="unsupported_type",
            column=name,
        )
    if kind in "Mm":
        return pl.Series(values.astype(f"{kind}8[us]"))
    if kind in "biu" or values.dtype.char in "fd":
        return pl.Series(np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
    return pl.Series(values.astype(float)) if kind == "f" else _from_objects(values.tolist(), name)


def _from_objects(values: list[Any], name: str) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds != {str}:
        values = [None if _is_missing(value) else value for value in values]
        kinds = set(map(type, values)) - {type(None)}

    def all_are(wanted: Any) -> bool:
        return all(issubclass(kind, wanted) for kind in kinds)

    def converted(convert: Any, dtype: Any) -> pl.Series:
        cells = [None if value is None else convert(value) for value in values]
        return pl.Series(cells, dtype=dtype)

    if kinds == {str}:
        return pl.Series(values, dtype=pl.String)
    if kinds and all_are((bool, np.bool_)):
        return converted(bool, pl.Boolean)
    if kinds and all_are(numbers.Integral) and all(abs(value or 0) < 2**63 for value in values):
        return converted(int, pl.Int64)
    if all_are(_NUMBER):
        return converted(float, pl.Float64)
    if all_are((datetime.date, np.datetime64)):
        moments = _from_numpy(np.array([_naive(value) for value in values], "M8[us]"), name)
        return in_zone(moments, _shared_zone(values))
    if all_are(datetime.time) or all_are(datetime.timedelta):
        return pl.Series(values)
    for kind in kinds:
        if issubclass(kind, dict | list | set | tuple | np.ndarray | complex):
            raise TypeError(
                f"Column {name!r} holds a {kind.__name__}, but each cell of the X argument must be "
                "a string, a number, a boolean or a date."
            )
    return converted(_label, pl.String)


def as_labels(series: pl.Series) -> pl.Series:
    """Values as the text of levels, in which 3, 3.0 and '3' agree and blank text is missing."""
    if series.dtype.is_float():
        whole = series.cast(pl.Int64, strict=False)
        is_whole = whole.cast(series.dtype).eq_missing(series)
        return whole.cast(pl.String).zip_with(is_whole, series.cast(pl.String))
    text = (in_zone(series, "") if zone_of(series) else series).cast(pl.String)
    if may_lack_threads():
        return pl.Series(text.name, [(c or "").strip() or None for c in text.to_list()], pl.String)
    return text.str.strip_chars().replace("", None)


def places_among(labels: list[str], text: pl.Series) -> np.ndarray:
    """Each cell's place among the labels, or their number if it is missing or none of them."""
    places = text.cast(pl.Enum(labels), strict=False).to_physical().to_numpy()
    return np.where(places == places, places, len(labels)).astype(np.int32)


def as_frame(columns: dict[str, Any], like_pandas: bool) -> Any:
    """A result table of the kind that the user passed."""
    if like_pandas:
        try:
            import pandas

            return pandas.DataFrame(columns)
        except ImportError:
            pass  # The model was saved where pandas is installed, and loaded where it is not.
    return pl.DataFrame(columns)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating | np.datetime64 | decimal.Decimal):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _label(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _naive(moment: Any) -> Any:
    aware = getattr(moment, "tzinfo", None) is not None
    return moment.astimezone(datetime.UTC).replace(tzinfo=None) if aware else moment


def _shared_zone(moments: list[Any]) -> str:
    """FROM_OFFSETS for moments of several zones."""
    zones = {id(zone): zone for moment in moments if (zone := getattr(moment, "tzinfo", None))}
    names = set(map(zone_named, zones.values()))
    return FROM_OFFSETS if len(names) > 1 else next(iter(names), "")


def _loose(name: str) -> str:
    return name.strip().casefold()
