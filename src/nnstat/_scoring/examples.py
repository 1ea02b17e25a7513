"""The rows of a table that a model can learn from, or be scored on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import polars as pl

from nnstat._errors import (
    InputError,
    Notice,
    Place,
    how_many,
    listing,
    row_number,
    slot,
    suggestion,
    warn,
)
from nnstat._families.log_link import LogLinkFamily
from nnstat._model.record import Model
from nnstat._reading import Reading
from nnstat._scoring.targets import Target, sole
from nnstat._table.frames import as_table
from nnstat._table.names import matching

_FAULTS = {
    "infinite_value": "an infinite value",
    "missing_value": "a missing value",
    "wrong_type": "text",
    "bad_weight": "a negative weight",
}


@dataclass(frozen=True)
class Roles:
    """The columns that flags single out."""

    target: Sequence[str]
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weight: Sequence[str] = ()
    group: Sequence[str] = ()
    time: Sequence[str] = ()
    text: Sequence[str] = ()
    exposure: Sequence[str] = ()
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()

    def found_in(self, columns: list[str]) -> "Roles":
        """The same roles under the table's own spelling of the names."""
        found = {
            flag: find_columns(names, columns, f"--{flag}") for flag, names in vars(self).items()
        }
        bound = "exposure", "increasing", "decreasing"
        clashes = [("target", flag) for flag in found if flag != "target"]
        clashes += [*product(("drop", "weight", "group"), bound), *combinations(bound, 2)]
        for first, flag in clashes:
            if both := [name for name in found[flag] if name in found[first]]:
                advice = "Use --task for the target." if flag == "categorical" else "Choose one."
                raise InputError(
                    f"{listing(both)} is given to both --{first} and --{flag}. {advice}",
                    column=sole(both),
                )
        return Roles(**found)

    def reasons(self) -> dict[str, str]:
        """Why each column that is no input is not one."""
        flags = ("drop", "group", "weight", "target")
        return {name: f"--{flag}" for flag in flags for name in getattr(self, flag)}

    def set_aside(self) -> dict[str, str]:
        """The `reasons` for the columns that are no targets either."""
        return {name: flag for name, flag in self.reasons().items() if name not in self.target}

    def inputs_among(self, columns: Iterable[str]) -> list[str]:
        others = self.reasons()
        return [name for name in columns if name not in others]


@dataclass(frozen=True)
class Examples:
    """Rows with a known target. `groups` and `moments` number each row's group and its time."""

    inputs: pl.DataFrame
    cells: pl.DataFrame
    """The observed targets, as the table has them."""
    targets: Sequence[Target]
    """What the columns of `cells` mean. Empty until the task is chosen."""
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    moments: np.ndarray | None = None
    family: LogLinkFamily | None = None
    """Of counts or amounts, by which they are then scored. It comes with their `exposures`."""
    exposures: np.ndarray | None = None

    def scored_as(self, model: Model) -> "Examples":
        """With what the scores of this model's family need."""
        if not (isinstance(family := model.predictor.family, LogLinkFamily) and len(self)):
            return self
        family.check(truth := self.truth(), model.targets)
        exposures = np.ones(len(self))
        if model.encoding.offset is not None:
            rows = model.encoding.parse(as_table(self.inputs), quiet=True)
            model.encoding.exposed(rows, truth, self.frequencies)
            exposures = model.encoding.exposures(rows)
        return replace(self, family=family, exposures=exposures)

    def __len__(self) -> int:
        return self.cells.height

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        by_row = {k: v for k, v in vars(self).items() if k not in ("targets", "family")}
        return replace(self, **{k: v[rows] for k, v in by_row.items() if v is not None})

    @property
    def frequencies(self) -> np.ndarray:
        """The weights, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def truth(self) -> np.ndarray:
        """Values or positions among the classes, with a column for each target."""
        pairs = zip(self.targets, self.cells, strict=True)
        return np.column_stack([target.numbers(cells) for target, cells in pairs])

    def y(self) -> pl.Series | pl.DataFrame:
        """The targets in the form in which `fit` takes them."""
        if len(self.targets) == 1:
            return self.cells.to_series()
        return pl.DataFrame(self.truth(), self.cells.columns, orient="row")


def find_columns(names: Iterable[str], columns: list[str], flag: str) -> list[str]:
    found = []
    for name in names:
        if (column := matching(name, columns)) is None:
            advice = suggestion(name, columns)
            if "," in name and all(matching(part, columns) for part in name.split(",")):
                advice = f"Repeat {flag} for each column."
            raise InputError(
                f"{flag}: the table has no column {name!r}. {advice}",
                kind="unknown_column",
                column=name,
            )
        found.append(column)
    return list(dict.fromkeys(found))


def warn_about_reading(
    reading: Reading, needed: Iterable[str], targets: Sequence[str] = ()
) -> None:
    """Warn of the doubts that matter here. A grave one about a target is an error."""
    for doubt in reading.doubts:
        if doubt.grave and doubt.column in targets:
            raise InputError("The target must be read for certain. " + doubt)
    relevant = {None, *needed, *targets}
    for doubt in reading.doubts:
        if doubt.column in relevant:
            warn(doubt)


def examples_in(
    table: pl.DataFrame, roles: Roles, inputs: Sequence[str], may_be_empty: bool = False
) -> Examples:
    """Faults are looked for before any row is left out, so that row numbers are the file's."""
    targets = pl.DataFrame([_plain(table[name]) for name in roles.target])
    known = pl.DataFrame([cells.is_not_null() for cells in targets]).fold(pl.Series.__and__)
    if not (known.any() or may_be_empty):
        raise InputError(
            f"No row has a value of {listing(roles.target)}. Check --target.",
            kind="missing_target",
            column=sole(roles.target),
            count=table.height,
        )
    advice = "Correct it, or pass --missing inf --missing=-inf to read missing values there."
    for name in (*roles.target, *inputs, *roles.weight):
        if table[name].dtype.is_float():
            _refuse(table[name].is_infinite() & known, name, "infinite_value", advice)
    examples = Examples(
        pl.DataFrame([table[name] for name in inputs]),
        targets,
        (),
        _weights(table, roles.weight, known),
        _ranks([_complete(table[name], known, "--group") for name in roles.group]),
        _ranks([_ordered(_complete(table[name], known, "--time")) for name in roles.time]),
    )
    if known.all():
        return examples
    first = (~known).arg_true()[0] + 1
    warn_of_missing_targets(table.height - int(known.sum()), table.height, first, roles.target)
    return examples[known.arg_true().to_numpy()]


def warn_of_missing_targets(
    count: int, total: int, first: int | Place, targets: Sequence[str]
) -> None:
    rows = how_many(count, "row") + slot(_of_total, total=total)
    warn(
        "Left out " + rows + " where the target is missing, first row " + row_number(first) + ".",
        kind="missing_target",
        column=sole(targets),
    )


def _of_total(notice: Notice) -> str:
    return f" of {notice.total:,}"


def _plain(cells: pl.Series) -> pl.Series:
    if cells.dtype in (pl.Categorical, pl.Enum):
        return cells.cast(pl.String)
    return cells.fill_nan(None) if cells.dtype.is_float() else cells


def _refuse(faulty: pl.Series, name: str, kind: str, advice: str) -> None:
    if faulty.any():
        rows = faulty.arg_true()
        cause = f"Column {name!r} has {_FAULTS[kind]} in row " + row_number(rows[0] + 1)
        raise InputError(cause + f". {advice}", kind=kind, column=name, count=len(rows))


def _complete(cells: pl.Series, known: pl.Series, flag: str) -> pl.Series:
    cells = _plain(cells)
    _refuse(
        cells.is_null() & known, cells.name, "missing_value", f"{flag} needs a value in every row."
    )
    return cells


def _weights(table: pl.DataFrame, names: Sequence[str], known: pl.Series) -> np.ndarray | None:
    factors = []
    for name in names:
        values = _complete(table[name], known, "--weight").cast(pl.Float64, strict=False)
        _refuse(values.is_null() & known, name, "wrong_type", "--weight needs numbers.")
        _refuse((values < 0) & known, name, "bad_weight", "Weights are frequencies.")
        factors.append(values.fill_null(0).to_numpy())
    return np.prod(factors, axis=0) if factors else None


def _ordered(cells: pl.Series) -> pl.Series:
    """Text sorts as time only if it has one width and starts with the year, as 2024-Q1 does."""
    if cells.dtype == pl.String:
        even = cells.drop_nulls().str.len_chars().n_unique() == 1
        if not (even and cells.str.contains(r"^\d{4}\W?[QWH]?\d+$|^\d+$|^\d\d:\d\d").all()):
            raise InputError(
                f"--time needs dates or numbers, and {cells.name!r} has text such as "
                f"{cells.drop_nulls()[0]!r}. Pass --date-format if those are dates.",
                kind="wrong_type",
                column=cells.name,
            )
    return cells


def _ranks(columns: list[pl.Series]) -> np.ndarray | None:
    """Each row's place among the distinct combinations, the first column counting most."""
    if not columns:
        return None
    ranks = np.zeros(len(columns[0]), np.int64)
    for cells in columns:
        own = cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)
        ranks = np.unique(ranks * (len(cells) + 1) + own, return_inverse=True)[1]
    return ranks
