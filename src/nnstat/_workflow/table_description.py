"""A table described as plain data: what --json prints, and the text is made from."""

from typing import Any

import polars as pl

from nnstat._errors import blaming_input
from nnstat._reading import Reading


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
