"""The files of Stata, SPSS and SAS. Value labels become levels, and missing codes missing."""

import io
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError, about_column, listing
from nnstat._reading import limits
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content, Format
from nnstat._reading.layout.names import distinct

_TRANSPORT = b"HEADER RECORD"


def _parse(reader: str, data: bytes, job: Job) -> Content:
    try:
        import pyreadstat
    except ImportError as error:
        raise InputError(
            "Files of Stata, SPSS and SAS need pyreadstat. Install it with: "
            "pip install 'nnstat[stats]'",
            kind="missing_dependency",
        ) from error

    read = getattr(pyreadstat, "read_xport" if data.startswith(_TRANSPORT) else reader)
    how = {"output_format": "polars", "encoding": job.options.encoding}
    try:
        facts = read(io.BytesIO(data), metadataonly=True, **how)[1]
        limits.check_columns(facts.number_columns)
        limits.check_memory(64 * facts.number_columns * (facts.number_rows or 0))
        table, facts = read(io.BytesIO(data), **how)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"It is damaged, or in another encoding than it states ({error}). Get a whole copy, or "
            "name its encoding.",
            kind="damaged_file",
        ) from error
    labels = facts.variable_value_labels
    table = pl.DataFrame([_labelled(_tidy(cells), labels.get(cells.name), job) for cells in table])
    table.columns = distinct(table.columns, job)
    return Content(table, is_typed=True)


def _tidy(cells: pl.Series) -> pl.Series:
    """These formats have no other way to leave text out, and most store every number as a float."""
    if cells.dtype == pl.String:
        return cells.replace("", None)
    if not cells.dtype.is_float():
        return cells
    values = cells.to_numpy()
    known = values[~np.isnan(values)]
    cells = cells if len(known) == cells.count() else cells.fill_nan(None)
    is_whole = ((known == known.round()) & (abs(known) < 2**63)).all()
    return cells.cast(pl.Int64) if is_whole else cells


def _labelled(cells: pl.Series, labels: dict[Any, str] | None, job: Job) -> pl.Series:
    """A number with labels for a few of its values, such as a scale's ends, stays a number."""
    if not labels:
        return cells
    codes, before = sorted(cells.drop_nulls().unique()), job.precedent.styles.get(cells.name)
    found = {code: labels[code] for code in codes if labels.get(code)}
    stated = job.options.dtypes.get(cells.name) or (before and before.kind)
    if stated == "number" or not (found or stated):
        return cells
    if not stated and 2 * len(found) <= len(codes):
        what = (
            f"has labels for only some values ({listing(f'{k} = {v}' for k, v in found.items())}), "
            "and was read as numbers. Give any that mean no answer to missing (--missing)."
        )
        job.doubt(about_column(cells.name, what), kind="partly_labelled")
        return cells
    levels = {code: found.get(code, str(code)) for code in codes}
    kinds = pl.Enum(list(dict.fromkeys(levels.values())))
    return cells.replace_strict(levels, default=None, return_dtype=pl.String).cast(kinds)


FORMATS = (
    Format(
        "Stata",
        ("stata", "dta"),
        partial(_parse, "read_dta"),
        signature=rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
        is_text=False,
    ),
    Format("SPSS", ("spss", "sav", "zsav"), partial(_parse, "read_sav"), rb"\$FL[23]@", False),
    Format(
        "SAS",
        ("sas", "sas7bdat", "xpt"),
        partial(_parse, "read_sas7bdat"),
        signature=rb"\x00{12}\xc2\xea\x81\x60|" + _TRANSPORT + rb"\*{7}LIB",
        is_text=False,
    ),
)
