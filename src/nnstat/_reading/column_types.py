"""Giving every column of a table its type."""

import functools
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import polars as pl

from nnstat._errors import InputError, about_column, suggestion
from nnstat._reading.clock_columns import as_clock
from nnstat._reading.conventions import Conventions
from nnstat._reading.date_columns import (
    as_dates,
    as_day_counts,
    as_formatted_dates,
    question_serials,
)
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content
from nnstat._reading.label_columns import are_words, as_booleans, as_text, truth_of
from nnstat._reading.levels import is_crowded, levels_of, samples_of
from nnstat._reading.missing_markers import is_marker
from nnstat._reading.number_columns import as_numbers
from nnstat._reading.options import Kind, kind_of
from nnstat._reading.plain_numbers import comma_decimals, plain_numbers
from nnstat._reading.styles import Style
from nnstat._reading.text_column import TextColumn, Typed
from nnstat._table.names import folded, matching

_ATTEMPTS: tuple[tuple[Kind, Callable[[TextColumn], Typed | None]], ...] = (
    ("date", as_formatted_dates),
    ("boolean", as_booleans),
    ("number", as_clock),
    ("number", as_numbers),
    ("date", as_dates),
)
_EMPTY = {"number": pl.Float64, "date": pl.Date, "boolean": pl.Boolean}
_SIMPLE = re.compile(r"[!-~]([ -~]{0,1000}[!-~])?")
_UNTIDY = r"^\s|\s$|^$|[\p{M}\x{1100}-\x{11FF}\x{200B}\x{FEFF}\xA0\r]"


def with_types(content: Content, job: Job) -> tuple[pl.DataFrame, dict[str, Style]]:
    """The typed table, and the style of each column that has values."""
    names = content.table.columns
    demanded = {**content.declared, **_demanded(job.options.dtypes, names)}
    before = _by_name(job.expected_styles, names)
    for name in before.keys() & content.declared.keys():
        if name not in job.options.dtypes:
            del demanded[name]
    expected = {**{name: style.kind for name, style in before.items()}, **demanded}

    originals, kinds = content.table.get_columns(), _kinds(content.table)
    text = pl.DataFrame(
        [
            cells if cells.dtype == pl.String else cells.cast(pl.String)
            for cells, name, kind in zip(originals, names, kinds, strict=True)
            if _needs_reading(kind, expected.get(name), content.is_typed)
        ]
    )
    conventions = Conventions(text if content.is_typed else content.table, job.separator)
    samples, missing = samples_of(text), _given_markers(job)
    numeric = {name: s for name, s in samples.items() if expected.get(name, "number") == "number"}
    quick = plain_numbers(text, numeric, conventions) if job.expects_plain_numbers else {}
    commas = {} if job.options.decimal_mark == "." else comma_decimals(text, numeric)
    texts = {c.name: c for c in text if c.name not in quick and c.name not in commas}
    is_tidy = content.is_tidy and not missing
    crowded = {n: samples[n] for n in texts.keys() - expected if is_tidy and is_crowded(samples[n])}
    found = levels_of(pl.DataFrame(texts), crowded)

    columns, styles = [], {}
    for cells, name, kind in zip(originals, names, kinds, strict=True):
        style: Style | None
        if name in quick:
            values, markers = quick[name]
            style = _plain_style("number", values.dtype.is_float())
            if markers:
                TextColumn(cells, job, conventions).note_missing(markers)
        elif name in commas:
            values, style = commas[name], Style("number", ",")
        elif name in texts:
            levels, sample = found[name], samples.get(name, ())
            known = demanded.get(name), before.get(name)
            column = TextColumn(texts[name], job, conventions, *known, sample)
            if not is_tidy:
                column.cells, levels = _tidied(column.cells, levels, missing)
                column.sample = sample if column.cells is texts[name] else ()
            values, style = _typed(column, levels)
        else:
            values, style = cells, _plain_style(kind, cells.dtype.is_float()) if kind else None
        values = _without_given_markers(values, missing) if missing else values
        columns.append(values if values.name == name else values.alias(name))
        if style is not None:
            styles[name] = style
            if name in before:
                _compare_units(name, style, before[name], job)
            is_guess = (
                style.kind == "number"
                and name not in expected
                and not content.is_typed
                and values.dtype.is_numeric()
            )
            if is_guess and question_serials(TextColumn(columns[-1], job, conventions)):
                styles[name] = replace(style, may_count_days=True)
    return pl.DataFrame(columns), styles


def _kinds(table: pl.DataFrame) -> list[Kind | None]:
    dtypes = table.dtypes
    known = {dtype: kind_of(dtype) for dtype in set(dtypes)}
    return [known[dtype] for dtype in dtypes]


@functools.cache
def _plain_style(kind: Kind, is_float: bool) -> Style:
    return Style(kind, "." if is_float else None)


def _needs_reading(kind: Kind | None, expected: Kind | None, is_typed: bool) -> bool:
    is_raw = kind == "text" and not is_typed
    return is_raw or (kind is not None and expected not in (None, kind))


def _demanded(dtypes: Mapping[str, Kind], names: list[str]) -> dict[str, Kind]:
    found = {}
    for given, kind in dtypes.items():
        if (name := matching(given, names)) is None:
            cause = f"dtypes names {given!r}, which is not a column. {suggestion(given, names)}"
            raise InputError(cause, kind="unknown_column", column=given)
        found[name] = kind
    return found


def _by_name(styles: Mapping[str, Style], names: list[str]) -> dict[str, Style]:
    alike = {folded(name): style for name, style in styles.items()}
    found = {name: styles.get(name) or alike.get(folded(name)) for name in names} if styles else {}
    return {name: style for name, style in found.items() if style is not None}


def _typed(column: TextColumn, levels: pl.Series) -> tuple[pl.Series, Style | None]:
    if (expected := column.expected) is None and are_words(levels):
        return as_text(column, levels)
    if column.probe.is_empty() and expected != "text":
        if levels.len() and all(map(is_marker, levels)):
            column.note_missing(levels.to_list())
        dtype = _EMPTY.get(expected or "", pl.String)
        return column.cells.clear(len(column.cells)).cast(dtype), None
    if expected == "number" and column.probe.str.contains("(?i)^(true|false)$").all():
        column.cells = truth_of(column.cells).cast(pl.Int64).cast(pl.String)
    if expected == "number" and (days := as_day_counts(column)) is not None:
        return days
    for kind, attempt in _ATTEMPTS:
        if expected in (None, kind) and (typed := attempt(column)) is not None:
            return typed
    return as_text(column, levels)


def _tidied(cells: pl.Series, levels: pl.Series, missing: list[str]) -> tuple[pl.Series, pl.Series]:
    """The cells without padding or the user's markers of missing values, and the distinct ones."""
    if len(levels) < 100 and all(map(_SIMPLE.fullmatch, levels.to_list())) and not missing:
        return cells, levels
    missing = ["", *missing]
    if levels.str.contains(_UNTIDY).any() or levels.is_in(missing).any():
        visible = cells.str.replace_all(r"[\x{200B}\x{FEFF}\r]", "").str.strip_chars()
        cells = visible.str.replace_all("\xa0", " ").str.normalize("NFC").replace(missing, None)
        levels = cells.drop_nulls().unique()
    return cells, levels


def _given_markers(job: Job) -> list[str]:
    return list(dict.fromkeys(filter(None, (*(job.options.missing or ()), *job.precedent.missing))))


def _without_given_markers(values: pl.Series, missing: list[str]) -> pl.Series:
    """A marker such as -999 means missing however the number is spelt."""
    if values.dtype == pl.String:
        return values.replace(missing, None)
    if values.dtype in (pl.Categorical, pl.Enum):
        return values.cast(pl.String).replace(missing, None).cast(values.dtype)
    for marker in missing if values.dtype.is_numeric() else ():
        with suppress(ValueError):
            values = values.set((values == float(marker)).fill_null(False), None)
    return values


def _compare_units(name: str, style: Style, before: Style, job: Job) -> None:
    units = before.unit, style.unit
    if units[0] != units[1] and ("%" in units or None not in units):
        then, now = (f"in {unit!r}" if unit else "without a unit" for unit in units)
        what = (
            f"is written {now}, but was written {then} in training. Its numbers were taken as "
            "they stand: check that they are on the same scale."
        )
        job.doubt(about_column(name, what), kind="changed_unit")
