"""The arguments of `fit` or `score` as given: X may be anywhere, the rest may name columns."""

from typing import Any, NamedTuple

from nnstat._reading.sources.frames import is_dask
from nnstat._table.frames import as_table


class FitArguments(NamedTuple):
    X: Any
    y: Any
    weights: Any = None
    groups: Any = None


def without_named_columns(given: FitArguments) -> FitArguments:
    for field in ("weights", "groups"):
        if isinstance(name := getattr(given, field), str):
            table, values = as_table(given.X).split_off([name])
            given = given._replace(X=table, **{field: values})
    return given


def as_one_frame(given: FitArguments) -> FitArguments:
    """Dask series beside a Dask frame become columns of it."""
    frame, names = given.X, dict[str, Any]()
    for field in ("y", "weights", "groups"):
        if is_dask(frame) and is_dask(values := getattr(given, field)):
            columns = [values] if values.ndim == 1 else [values[name] for name in values.columns]
            added = {str(cells.name or field): cells for cells in columns}
            frame, names[field] = frame.assign(**added), list(added)
    return given._replace(X=frame, **names)
