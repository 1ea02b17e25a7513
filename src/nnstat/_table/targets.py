"""Checking what comes beside X: targets, row weights and groups."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from nnstat._errors import (
    InputError,
    Notice,
    blaming_input,
    counted,
    filters_lock,
    how_many,
    listing,
    row_number,
    warn,
)
from nnstat._scipy import issparse
from nnstat._table.forks import require_polars_threads
from nnstat._table.frames import Table, as_labels, as_series, as_table, places_among, unmasked

MAX_CLASSES = 10_000


class Labels(NamedTuple):
    """`codes` index `classes`; for several yes/no labels they are a 0/1 matrix."""

    classes: np.ndarray
    codes: np.ndarray


def separate_target(X: Any, y: Any) -> tuple[Table, Any, tuple[str, ...]]:
    """X as a table, y as values (it may name columns of X), and the targets' names if any."""
    table = as_table(X)
    if y is None:
        raise InputError(
            "This estimator requires y to be passed, but the target y is None.", kind="no_target"
        )
    listed = isinstance(y, list | tuple) and 0 < len(y) != table.n_rows and table.names is not None
    if isinstance(y, str) or (listed and all(isinstance(name, str) for name in y)):
        table, y = table.split_off([y] if isinstance(y, str) else y)
    y = beside(table, y, "y")
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return table, y, tuple(names) if all(name and isinstance(name, str) for name in names) else ()


def beside(table: Table, values: Any, what: str) -> Any:
    """The argument `what`, which has a value for each row or else names a column."""
    if isinstance(values, str):
        return table.selected(*table.found([values]))
    if table.is_pandas and (is_pandas_series(values) or is_pandas_dataframe(values)):
        ours, theirs = table.source.index, values.index
        if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all():
            warn(
                f"X and {what} have the same index in a different order, and rows are paired by "
                f"position. To pair them by index, pass {what}.loc[X.index].",
                kind="misaligned_index",
            )
    return values


def as_numeric_target(y: Any, n_rows: int, several: bool = True) -> np.ndarray:
    """Float64, with one column for each target."""
    given, columns = _as_array(y, n_rows, several), []
    if np.can_cast(given.dtype, float) and np.isfinite(given).all():
        return given.astype(float, order="C").reshape(n_rows, -1)
    for series in _target_columns(given, y):
        parsed = series.cast(pl.Float64, strict=False)
        if series.dtype.is_temporal() or parsed.null_count():
            row = int(parsed.is_null().arg_max() or 0)
            what = f"has {series[row]!r} in row " + row_number(row + 1, "d")
            remedy = ", which is not a number. Correct it, or use a classifier."
            raise _bad_target(series, what + remedy, kind="wrong_type")
        values = parsed.to_numpy()
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            what = "has an infinite value or NaN in row " + row_number(bad[0] + 1, "d")
            remedy = ". Correct it, or leave the row out."
            raise _bad_target(series, what + remedy, kind="infinite_value", count=len(bad))
        columns.append(values)
    return np.column_stack(columns)


def as_class_target(y: Any, n_rows: int, several: bool = False) -> Labels:
    """`several` allows a 0/1 matrix of yes/no labels."""
    values = _as_array(y, n_rows, several)
    if values.ndim == 2:
        matrix = as_numeric_target(y, n_rows)
        if not np.isin(matrix, (0, 1)).all():
            raise InputError(
                "Several class targets must each be 0 or 1. Fit the others one by one.",
                kind="label_type",
            )
        return Labels(np.arange(matrix.shape[1]), matrix)
    if values.dtype.kind in "biu" and n_rows <= MAX_CLASSES:  # Nothing below could refuse these.
        return Labels(*np.unique(values, return_inverse=True))
    (series,) = _target_columns(values, y)
    if series.dtype.is_float() and not _are_whole(series.to_numpy()):
        raise InputError(
            f"Unknown label type: continuous. The target {series.name!r} has fractional or "
            "infinite values. Use a regressor, or turn the values into labels.",
            kind="label_type",
            column=series.name,
        )
    if series.dtype.is_temporal():
        raise InputError(
            f"Unknown label type: the target {series.name!r} holds dates. Use text.",
            kind="label_type",
            column=series.name,
        )
    if len(series) > MAX_CLASSES and (count := series.n_unique()) > MAX_CLASSES:
        what = (
            f"has {count:,} classes, and the limit is {MAX_CLASSES:,}. If they are amounts, use a "
            "regressor (--task regression); if not, group the rare ones."
        )
        raise _bad_target(series, what, kind="too_many_classes")
    if values.dtype == object and series.dtype == pl.String:
        classes = sorted(series.unique(maintain_order=True).to_list())
        return Labels(np.array(classes, object), places_among(classes, series).astype(np.int64))
    values = series.to_numpy() if values.dtype == object else values
    found = np.unique(values)  # Asking it for the codes too would take a far slower sort.
    return Labels(found, found.searchsorted(values))


def _are_whole(values: np.ndarray) -> bool:
    return bool(((values == values.round()) & np.isfinite(values)).all())


def require_two_classes(labels: Labels, weights: np.ndarray) -> None:
    if (
        labels.codes.ndim == 1
        and len(present := np.bincount(labels.codes, weights).nonzero()[0]) < 2
    ):
        among = "" if len(labels.classes) < 2 else " among the rows of positive weight"
        raise InputError(
            f"The target has one class only{among} ({listing(labels.classes[present])}). A "
            "classifier needs rows of at least two.",
            kind="one_class",
        )


def recode(labels: Labels, classes: np.ndarray, advice: str) -> np.ndarray:
    """The labels' codes among classes that were fixed earlier."""
    if labels.codes.ndim == 2:
        if labels.codes.shape[1] != len(classes):
            raise InputError(
                f"y has {labels.codes.shape[1]} labels, not {len(classes)}. {advice}",
                kind="wrong_shape",
            )
        return labels.codes
    known = {label: code for code, label in enumerate(classes.tolist())}
    if new := [label for label in labels.classes.tolist() if label not in known]:
        raise InputError(
            f"y has a new class, {listing(new)}, beside {listing(classes)}. {advice}",
            kind="unseen_class",
        )
    return np.array([known[label] for label in labels.classes.tolist()])[labels.codes]


def checked_weight_type(weight_type: str, name: str = "weight_type") -> str:
    if weight_type not in ("frequency", "sampling"):
        raise InputError(f"{name} must be 'frequency' or 'sampling'. Got {weight_type!r}.")
    return weight_type


def with_mean_one(weights: np.ndarray) -> np.ndarray:
    """A survey's weights as a fit needs them. The result does not depend on the rows' order."""
    scaled = weights / (weights.max() or 1)
    return scaled * (np.count_nonzero(scaled) / (math.fsum(scaled) or 1))


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Frequencies: finite, not negative and not all zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    from sklearn.utils.validation import check_array

    with blaming_input("bad_weight"), filters_lock():
        weights = check_array(
            unmasked(sample_weight),
            dtype=np.float64,
            order="C",
            ensure_2d=False,
            ensure_all_finite=False,
        )
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but X has {counted(n_rows, 'row')}. Pass "
            "one weight for each row.",
            kind="wrong_shape",
        )
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise InputError(
            "The weight in row "
            + row_number(bad[0] + 1, "d")
            + f" is {weights[bad[0]]}. Weights are frequencies, so each must be finite and not "
            "negative.",
            kind="bad_weight",
            count=len(bad),
        )
    if not weights.any():
        raise InputError(
            "All weights are zero, so no row counts. Give some a non-zero weight.",
            kind="zero_weights",
        )
    return weights


def class_factors(class_weight: Any, labels: Labels, weights: np.ndarray) -> np.ndarray:
    """The factor of each class's rows under scikit-learn's `class_weight`."""
    if class_weight is None:
        return np.ones(len(labels.classes))
    if labels.codes.ndim == 2:
        raise InputError("class_weight has no meaning with several labels. Use sample_weight.")
    if isinstance(class_weight, str) and class_weight == "balanced":
        mass = np.bincount(labels.codes, weights, len(labels.classes))
        return mass.sum() / np.count_nonzero(mass) / np.where(mass > 0, mass, np.inf)
    if not isinstance(class_weight, Mapping) or not all(
        isinstance(factor, numbers.Real) and 0 <= float(factor) < math.inf
        for factor in class_weight.values()
    ):
        raise InputError(
            f"class_weight={class_weight!r} is not understood. Pass 'balanced', or a dict from "
            "classes to weights that are not negative."
        )
    classes = labels.classes.tolist()
    # A fold may lack a class, so a stray key is an error only if some class goes without.
    stray = [key for key in class_weight if key not in classes]
    if stray and any(label not in class_weight for label in classes):
        raise InputError(
            f"class_weight has {listing(stray)}, but the classes are {listing(classes)}."
        )
    return np.array([class_weight.get(label, 1.0) for label in classes], float)


def as_groups(groups: Any, n_rows: int) -> np.ndarray:
    """Each row's group as a number from 0 on."""
    with blaming_input("wrong_shape"):
        shape = np.shape(groups)
    if shape != (n_rows,):
        raise InputError(
            f"groups has shape {shape}. Pass one for each of {n_rows} rows.", kind="wrong_shape"
        )
    series = as_series(unmasked(groups), "groups")
    series = as_labels(series) if series.dtype == pl.String else series
    if series.null_count():
        what = "The group is missing in row " + _first_null(series) + ". Give every row a group."
        raise InputError(what, kind="missing_group", count=series.null_count())
    require_polars_threads()
    return series.rank("dense").to_numpy().astype(np.int64) - 1


def _as_array(y: Any, n_rows: int, several: bool) -> np.ndarray:
    with blaming_input("wrong_shape"):
        values = y.toarray() if issparse(y) else np.asarray(unmasked(y))
    if isinstance(y, list | tuple) and values.dtype.kind == "U":  # NaN would become 'nan'
        values = values if all(isinstance(v, str) for v in y) else np.array(y, dtype=object)
    if values.ndim == 2 and values.shape[1] == 1:
        from sklearn.utils.validation import column_or_1d

        with blaming_input("unsupported_type"), filters_lock():
            values = values.ravel() if several else column_or_1d(values, warn=True)
    if values.ndim not in (1, 1 + several) or not values.size:
        wanted = "a 1d array or a table" if several else "a 1d array"
        raise InputError(
            f"y should be {wanted}, but it has shape {values.shape}.", kind="wrong_shape"
        )
    if len(values) != n_rows:
        raise InputError(
            f"X has {counted(n_rows, 'row')} and y has {len(values):,}: inconsistent numbers of "
            "samples. Pass one target for each row.",
            kind="wrong_shape",
        )
    return values


def _target_columns(values: np.ndarray, y: Any) -> list[pl.Series]:
    matrix = values.reshape(len(values), -1)
    names = getattr(y, "columns", None)
    names = [getattr(y, "name", None) or "y"] * matrix.shape[1] if names is None else names
    columns = [as_series(matrix[:, j], str(name)) for j, name in enumerate(names)]
    for series in columns:
        if series.null_count():
            rows = how_many(series.null_count(), "row") + ", first in row " + _first_null(series)
            what = "is missing (NaN) in " + rows + ". Leave those rows out."
            raise _bad_target(series, what, kind="missing_target")
    return columns


def _bad_target(series: pl.Series, what: str | Notice, **facts: Any) -> InputError:
    return InputError(f"The target {series.name!r} " + what, column=series.name, **facts)


def _first_null(series: pl.Series) -> Notice:
    return row_number(int(series.is_null().arg_max() or 0) + 1, "d")
