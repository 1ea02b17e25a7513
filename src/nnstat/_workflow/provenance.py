"""What a model remembers of its training file, and reading later files in that light."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, cast

import polars as pl

from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._reading import Reading
from nnstat._reading.missing_markers import AMONG_LABELS
from nnstat._reading.options import Kind
from nnstat._reading.styles import Precedent, Style
from nnstat._scoring.examples import Roles
from nnstat._scoring.forecasts import targets_of
from nnstat._scoring.targets import Target
from nnstat._table.names import matching
from nnstat._table.targets import checked_weight_type


@dataclass(frozen=True)
class Provenance:
    """`inputs` is None for a model that knows its columns only by position."""

    targets: tuple[Target, ...]
    inputs: tuple[str, ...] | None
    precedent: Precedent
    weight: tuple[str, ...] = ()
    summary: dict[str, Any] = field(default_factory=dict)
    group: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    weight_type: str = "frequency"

    @classmethod
    def of_training(cls, reading: Reading, roles: Roles, targets: Sequence[Target]) -> "Provenance":
        columns = tuple(reading.table.columns)
        inputs = tuple(roles.inputs_among(columns))
        orders = (columns, tuple(name for name in columns if name not in roles.target), inputs)
        missing = reading.options.missing or ()
        styles = {name: _with_markers(s, reading.table[name]) for name, s in reading.styles.items()}
        precedent = Precedent(styles, orders, reading.separator, reading.has_header, missing)
        folding = tuple(roles.group), tuple(roles.time)
        return cls(tuple(targets), inputs, precedent, tuple(roles.weight), {}, *folding)

    @classmethod
    def of_model(cls, model: Model) -> "Provenance":
        """Its `inputs` are only those that the model uses."""
        inputs = tuple(model.encoding.required) if model.encoding.has_names else None
        if not (kept := model.provenance):
            return cls(targets_of(model), inputs, _own_precedent(model) if inputs else Precedent())
        try:
            reading = kept["reading"]
            styles = {name: _record(Style, style) for name, style in reading["styles"].items()}
            orders = tuple(map(tuple, reading["orders"]))
            precedent = replace(_record(Precedent, reading), styles=styles, orders=orders)
            targets = tuple(_record(Target, target) for target in kept["targets"])
            weight, summary = tuple(kept["weight"]), dict(kept["summary"])
            group, time = tuple(kept.get("group", ())), tuple(kept.get("time", ()))
            found = cls(targets, inputs, precedent, weight, summary, group, time)
            return found.with_weight_type(kept.get("weight_type"))
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(
                "The model's record of its table is damaged. Fit it again.", kind="damaged_file"
            ) from error

    def with_weight_type(self, stated: str | None) -> "Provenance":
        if stated is None:
            return self
        return replace(self, weight_type=checked_weight_type(stated, "--weight-type"))

    @property
    def target_names(self) -> list[str]:
        return [target.name for target in self.targets]

    def as_dict(self) -> dict[str, Any]:
        return {
            "targets": [asdict(target) for target in self.targets],
            "reading": asdict(self.precedent),
            "weight": self.weight,
            "weight_type": self.weight_type,
            "group": self.group,
            "time": self.time,
            "summary": self.summary,
        }

    def precedent_for(self, names: Sequence[str], verbatim: Sequence[str] = ()) -> Precedent:
        """Only the columns that are needed must be as they were in training."""
        trained = self.precedent.styles
        needed = [*(self.inputs or ()), *names]
        styles = {name: trained[name] for name in needed if name in trained}
        copied = (name for name in verbatim if matching(name, needed) is None)
        styles |= dict.fromkeys(copied, Style("text", keeps_markers=True))
        return replace(self.precedent, styles=styles)


def _record(kind: Any, content: dict[str, Any]) -> Any:
    """Fields that a later version added are passed over."""
    known = {f.name: content[f.name] for f in fields(kind) if f.name in content}
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in known.items()})


def _with_markers(style: Style, labels: Any) -> Style:
    """Where training had NA or the like as a label, so does a later text file."""
    if style.kind != "text":
        return style
    cells = pl.Series(labels, strict=False).cast(pl.String)
    return replace(style, keeps_markers=True) if cells.is_in(list(AMONG_LABELS)).any() else style


def _own_precedent(model: Model) -> Precedent:
    styles = {}
    for column in model.encoding.columns:
        if column.kind in ("number", "boolean", "date", "text"):
            styles[column.name] = Style(cast(Kind, column.kind), day_first=column.day_first)
        elif not all(level is None or level.lstrip("-").isdigit() for level in column.levels):
            styles[column.name] = _with_markers(Style("text"), column.levels)
    names, classes = model.targets.names, model.targets.classes
    if not model.targets.classifies:
        styles |= dict.fromkeys(names, Style("number"))
    elif classes.dtype.kind in "OU":
        styles |= dict.fromkeys(names, _with_markers(Style("text"), classes.tolist()))
    inputs = tuple(model.encoding.names)
    return Precedent(styles, ((*inputs, *names), inputs))
