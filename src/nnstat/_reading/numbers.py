"""Numbers as people write them: with grouping, signs of currency, units and brackets."""

import re

import polars as pl

_CURRENCY = (
    r"[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|CZK|Rs\.?|kr\.?|zł"
)
_MEASURE = r"%|‰|° ?[CF]?|[mµk]?g|[mck]m[²³23]?|m[²³]|m[lLs]|lbs?|kWh?|km/h|mph|[kMG]B"
_BEFORE = rf"^([-+(]? ?)({_CURRENCY}) ?"
_AFTER = rf"([0-9)-])(?: ?({_CURRENCY}|{_MEASURE})| (\p{{L}}[\p{{L}}/²³]{{0,7}}))(\)?)$"
# A quick test that rules most words out. Python has no class for the signs of currencies.
_SOME_CURRENCY = _CURRENCY.replace(r"\p{Sc}", r"(?:\$|[^ -~])")
POSSIBLE = re.compile(rf"[-+(−–－＋\s]*(?:{_SOME_CURRENCY}|[\d.,]|(?i:inf))")
_LOOKALIKES = dict(zip("０１２３４５６７８９．，－＋％−–’", "0123456789.,-+%--'", strict=True))

# A single mark before exactly three digits: a decimal mark, or one between thousands.
EITHER = r"^[1-9][0-9]{0,2}[.,][0-9]{3}$"


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def pattern(decimal: str) -> str:
    """What an unsigned number looks like with this decimal mark. Indian grouping is allowed."""
    indian = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{other_mark(decimal)} '][0-9]{{3}})+{indian}"
    return rf"^(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


def taken_apart(cells: pl.Series) -> pl.DataFrame:
    """Each cell's `digits` with their marks, its `unit`, and whether it is `negative`."""
    bare = cells.str.contains(r"^-?[0-9.,]+$").fill_null(True)
    if not bare.any():
        return _taken_apart(cells)
    unit = pl.Series("unit", dtype=pl.String).extend_constant(None, len(cells))
    negative, digits = cells.str.starts_with("-"), cells.str.strip_prefix("-")
    parts = [unit, negative.alias("negative"), digits.alias("digits")]
    if len(others := (~bare).arg_true()):
        others_apart = _taken_apart(cells[others])
        parts = [part.scatter(others, others_apart[part.name]) for part in parts]
    return pl.DataFrame(parts)


def _taken_apart(cells: pl.Series) -> pl.DataFrame:
    cell, rest = pl.col("cell"), pl.col("rest")
    tidy = cell.str.replace_many(_LOOKALIKES).str.replace_all(r"\s+", " ")
    unit = pl.coalesce(
        cell.str.extract(_BEFORE, 2), cell.str.extract(_AFTER, 2), cell.str.extract(_AFTER, 3)
    )
    signed = r"^(?:\( ?([^()+-]+?) ?\)|[-+] ?(.+)|([^+-]+)-)$"
    accountants_zero = (rest == "-") & pl.col("unit").is_not_null()
    return (
        cells.to_frame("cell")
        .lazy()
        .select(cell=tidy)
        .select(unit=unit, rest=cell.str.replace(_BEFORE, "${1}").str.replace(_AFTER, "${1}${4}"))
        .with_columns(rest=pl.when(accountants_zero).then(pl.lit("0")).otherwise(rest))
        .select(
            "unit",
            negative=rest.str.contains(r"^[-(]|-$"),
            digits=rest.str.replace(signed, "${1}${2}${3}"),
        )
        .collect()
    )


def fits(parts: pl.DataFrame, decimal: str) -> pl.Series:
    return parts["digits"].str.contains(pattern(decimal)).fill_null(False)


def plain_spelling(parts: pl.DataFrame, decimal: str) -> pl.Series:
    """Each number as a program would write it; null where it does not fit the decimal mark."""
    digits = pl.col("digits")
    bare = digits.str.replace_all(f"[{other_mark(decimal)} ']", "").str.replace(",", ".")
    infinite = digits.str.contains(r"(?i)^(inf|infinity|∞)$")
    unsigned = pl.when(digits.str.contains(pattern(decimal))).then(bare)
    sign = pl.when("negative").then(pl.lit("-")).otherwise(pl.lit(""))
    return parts.select(sign + unsigned.when(infinite).then(pl.lit("inf"))).to_series()


def values_of(spelling: pl.Series) -> pl.Series:
    """Integers if all are written as such, or else floats."""
    whole = spelling.cast(pl.Int64, strict=False)
    if whole.null_count() == spelling.null_count():
        return whole
    return spelling.cast(pl.Float64, strict=False)
