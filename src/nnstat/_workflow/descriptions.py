"""Tables and models described as plain data: what --json prints, and the text is made from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import blaming_input
from nnstat._reading import Reading
from nnstat._scoring.targets import task_of
from nnstat._workflow.provenance import Provenance


def describe_table(reading: Reading) -> dict[str, Any]:
    remarks: dict[str | None, list[str]] = {}
    for guess in reading.guesses:
        remarks.setdefault(guess.column, []).append(guess.text)
    columns = []
    for cells in reading.table:
        style = reading.styles.get(cells.name)
        read_as = [style.describe() if style else "", *remarks.get(cells.name, ())]
        cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
        columns.append(
            {
                "name": cells.name,
                "type": style.kind if style else str(cells.dtype) if cells.count() else "empty",
                "missing": cells.null_count(),
                "distinct": cells.drop_nulls().n_unique(),
                **_values(cells),
                "read_as": "; ".join(filter(None, read_as)),
            }
        )
    return {
        "rows": reading.table.height,
        "columns": columns,
        "guesses": [
            {"guess": guess.text, "flag": guess.keyword and "--" + guess.keyword.replace("_", "-")}
            for guess in reading.guesses
            if guess.column is None
        ],
        "doubts": [doubt.message for doubt in reading.doubts],
    }


def _describe_columns(model: Any, others: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
    """The model's columns, and after them those that flags kept from it."""
    table = model.columns_
    fields = ("variable", "kind", "used", "reason")
    rows = zip(*(table[name].to_list() for name in fields), strict=True)
    aside = [
        (name, None, False, flag) for name, flag in (others or {}).items() if flag != "--target"
    ]
    return [dict(zip(fields, row, strict=True)) for row in (*rows, *aside)]


def _describe_choices(model: Any) -> dict[str, Any]:
    """What "auto" and "cv" stood for, and the networks that were compared."""
    open_ = [k for k, v in model.get_params().items() if isinstance(v, str) and v in ("auto", "cv")]
    shown = ("hidden_layer_sizes", "activation", "solver", "alpha", "n_components", "C", "gamma")
    found = {name: getattr(model, f"{name}_", None) for name in shown if name in open_}
    chosen = {k: np.asarray(v).tolist() for k, v in found.items() if v is not None}
    compared = [candidate.as_row() for candidate in getattr(model, "_candidates", ())]
    return ({"chosen": chosen} if chosen else {}) | ({"candidates": compared} if compared else {})


def describe_model(model: Any) -> dict[str, Any]:
    provenance = Provenance.of_model(model)
    defaults = type(model)().get_params()
    changed = {k: v for k, v in model.get_params().items() if repr(v) != repr(defaults[k])}
    return {
        "model": type(model).__name__,
        "task": task_of(provenance.targets),
        "targets": _describe_targets(provenance),
        "parameters": changed,
        "columns": _describe_columns(model),
        **_describe_choices(model),
        **provenance.summary,
    }


def describe_fit(
    model: Any, provenance: Provenance, others: Mapping[str, str] | None = None
) -> dict[str, Any]:
    return {
        "model": type(model).__name__,
        "targets": _describe_targets(provenance),
        "columns": _describe_columns(model, others),
        **_describe_choices(model),
    }


def _describe_targets(provenance: Provenance) -> list[dict[str, Any]]:
    return [
        {
            "name": target.name,
            **({"classes": list(target.labels)} if target.classes else {}),
            **({"positive": target.labels[target.positive]} if len(target.classes) == 2 else {}),
        }
        for target in provenance.targets
    ]


def _values(cells: pl.Series) -> dict[str, Any]:
    if not cells.count() or cells.dtype.is_nested():
        return {}
    if cells.dtype.is_numeric() or cells.dtype.is_temporal():
        with blaming_input("bad_date", column=cells.name):  # Python's years run from 1 to 9999.
            return {"min": cells.min(), "max": cells.max()}
    counts = cells.drop_nulls().alias("level").value_counts()
    return {
        "commonest": counts.sort("count", "level", descending=[True, False])["level"][:3].to_list()
    }
