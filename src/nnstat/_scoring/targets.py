"""What is predicted: the task, the targets' names and their classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError, counted, listing, suggestion, warn
from nnstat._reading.styles import Style
from nnstat._scoring.tasks import CLASSIFICATION, REGRESSION, TASKS
from nnstat._table.spellings import bare

_MOST_AMBIGUOUS = 20
UNKNOWN_CLASS = -1


@dataclass(frozen=True)
class Target:
    """One target. `classes` is empty for a number; `labels` spells each class as the file did."""

    name: str
    classes: tuple[Any, ...] = ()
    labels: tuple[str, ...] = ()
    positive: int = 1

    def numbers(self, cells: pl.Series) -> np.ndarray:
        """The values, or each label's position among the classes."""
        if not self.classes:
            return _as_numbers(cells).to_numpy()
        found = cells.unique(maintain_order=True).to_list()
        codes = [self.code_of(label) for label in found]
        if new := [label for label, code in zip(found, codes, strict=True) if code < 0]:
            warn(
                f"The target {self.name!r} has {listing(new)}, which the model never saw: it knows "
                f"{listing(self.classes)}. Those rows count as mistakes.",
                kind="unseen_class",
                column=self.name,
                labels=tuple(new),
            )
        return cells.replace_strict(found, codes, return_dtype=pl.Float64).to_numpy()

    def code_of(self, label: Any) -> int:
        if label in self.classes:
            return self.classes.index(label)
        spellings = zip(self.classes, self.labels, strict=True)
        alike = [at for at, pair in enumerate(spellings) if _key(label) in map(_key, pair)]
        return alike[0] if len(alike) == 1 else UNKNOWN_CLASS


def task_of(targets: Sequence[Target]) -> str:
    return CLASSIFICATION if targets[0].classes else REGRESSION


def sole(names: Sequence[str]) -> str | None:
    """The `column` of a notice about these columns: None if there are several."""
    return names[0] if len(names) == 1 else None


def spelt(label: Any, style: Style | None = None) -> str:
    if isinstance(label, bool):
        return (style and (style.yes if label else style.no)) or str(label).lower()
    return str(label)


def learn_targets(
    columns: pl.DataFrame, task: str | None, positive: str | None, styles: Mapping[str, Style]
) -> tuple[pl.DataFrame, list[Target]]:
    """The columns as a model is given them, and what they mean. `task` and `positive` are flags."""
    if _choose_task(columns, task) == REGRESSION:
        if positive is not None:
            raise InputError("--positive names a class, but this is a regression. Leave it out.")
        values = pl.DataFrame([_as_numbers(cells) for cells in columns])
        return values, [Target(name) for name in columns.columns]
    labels = pl.DataFrame([_as_class_labels(cells) for cells in columns])
    targets = [_class_target(cells, styles.get(cells.name), positive) for cells in labels]
    if len(targets) > 1 and (many := [t.name for t in targets if len(t.classes) != 2]):
        raise InputError(
            f"Several class targets must have two classes each, unlike {listing(many)}. "
            "Fit them one by one.",
            kind="too_many_classes",
            column=sole(many),
        )
    return labels, targets


def _choose_task(columns: pl.DataFrame, asked: str | None) -> str:
    if asked is not None and asked not in TASKS:
        raise InputError(f"There is no --task {asked!r}. {suggestion(asked, TASKS)}")
    for cells in columns:
        if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean)):
            raise InputError(
                f"The target {cells.name!r} holds {cells.dtype.base_type()} values. Predict a "
                "number or a label instead, such as a count of days.",
                kind="unsupported_type",
                column=cells.name,
            )
        if cells.n_unique() == 1:
            what = "one value only" if asked == REGRESSION else "one class only"
            raise InputError(
                f"The target {cells.name!r} has {what} ({cells[0]!r}), so there is nothing to "
                "learn. Add rows with other values, or check --target.",
                kind="constant_target" if asked == REGRESSION else "one_class",
                column=cells.name,
            )
    if asked is not None:
        return asked
    tasks = {cells.name: _natural_task(cells) for cells in columns}
    if set(tasks.values()) - {None} == {REGRESSION}:
        return REGRESSION
    if name := next((name for name, task in tasks.items() if task is None), None):
        raise InputError(
            f"The target {name!r} has {columns[name].n_unique()} different whole numbers, which "
            "could be amounts or classes. Pass --task regression or --task classification.",
            kind="ambiguous_task",
            column=name,
        )
    if REGRESSION in tasks.values():
        raise InputError(
            f"The targets {listing(tasks)} mix amounts and classes. Fit them one by one, or pass "
            "--task regression if all are numbers.",
            kind="mixed_tasks",
        )
    return CLASSIFICATION


def _as_class_labels(cells: pl.Series) -> pl.Series:
    """A column in the form in which a classifier is given it."""
    if cells.dtype.is_numeric() and not cells.dtype.is_integer():
        cells = cells.cast(pl.Int64 if _is_whole(cells) else pl.String)
    if cells.n_unique() > max(_MOST_AMBIGUOUS, len(cells) / 2):
        raise InputError(
            f"The target {cells.name!r} has {cells.n_unique():,} different labels in "
            f"{counted(len(cells), 'row')}, too many to learn as classes. If they are amounts, "
            "pass --task regression; if not, check --target.",
            kind="too_many_classes",
            column=cells.name,
            count=len(cells),
        )
    return _with_one_spelling(cells) if cells.dtype == pl.String else cells


def _class_target(cells: pl.Series, style: Style | None, positive: str | None) -> Target:
    classes = tuple(cells.unique().sort())
    target = Target(cells.name, classes, tuple(spelt(label, style) for label in classes))
    if positive is None:
        return target
    if len(classes) != 2:
        raise InputError(
            f"--positive needs two classes, and {cells.name!r} has {len(classes)}. Leave it out."
        )
    if (code := target.code_of(positive)) == UNKNOWN_CLASS:
        advice = suggestion(positive, target.labels)
        raise InputError(f"--positive {positive!r} is not a class of {cells.name!r}. {advice}")
    return Target(target.name, classes, target.labels, code)


def _natural_task(cells: pl.Series) -> str | None:
    count = cells.n_unique()
    if not cells.dtype.is_numeric() or count == 2:
        return CLASSIFICATION
    return None if count <= _MOST_AMBIGUOUS and _is_whole(cells) else REGRESSION


def _is_whole(cells: pl.Series) -> bool:
    values = cells.cast(pl.Float64)
    return ((values == values.round()) & (values.abs() < 2**63)).all()


def _as_numbers(cells: pl.Series) -> pl.Series:
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count():
        raise InputError(
            f"The target {cells.name!r} has text ({cells.filter(values.is_null())[0]!r}), so it "
            "cannot be regressed on. Pass --task classification, or name that text with --missing.",
            kind="wrong_type",
            column=cells.name,
        )
    return values


def _with_one_spelling(cells: pl.Series) -> pl.Series:
    """'Yes', 'yes' and 'yes.' are one class, under its commonest spelling. 'A' and 'a' are two."""
    counts = cells.alias("label").value_counts().sort("count", "label", descending=[True, False])
    usual: dict[str, str] = {}
    renamed = {}
    for label in counts["label"]:
        is_word = len(label) > 2 or label.lower() == "no"
        if is_word and (first := usual.setdefault(bare(label), label)) != label:
            renamed[label] = first
    if renamed:
        label, first = next(iter(renamed.items()))
        warn(
            f"In the target {cells.name!r}, spellings such as {label!r} were read as {first!r}.",
            kind="merged_variants",
            column=cells.name,
        )
    return cells.replace(renamed) if renamed else cells


def _key(label: Any) -> str | float:
    try:
        return float(label)
    except (TypeError, ValueError):
        return bare(str(label))
