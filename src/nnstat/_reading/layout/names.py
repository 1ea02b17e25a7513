"""One distinct name for each column that holds something."""

import re
import unicodedata

import polars as pl

from nnstat._errors import InputError, counted, listing
from nnstat._reading.findings import Job
from nnstat._reading.layout.body import has_unnamed_row_names
from nnstat._reading.layout.grid import Grid, Row


def named(body: Grid, header: Row | None, job: Job) -> pl.DataFrame:
    columns = body.cells.get_columns()
    if header is None:
        while len(columns) > 1 and _is_blank(columns[-1]) and not _fits(len(columns), job):
            columns.pop()
        names = _by_position(len(columns), job)
        return pl.DataFrame(dict(zip(names, columns, strict=True)))

    names = [tidy(name) for name in header.cells[: len(columns)]]
    if has_unnamed_row_names(body, header):
        names = ["", *names[:-1]]
    kept = [pair for pair in zip(names, columns, strict=True) if pair[0] or not _is_blank(pair[1])]
    if len(kept) < len(columns):
        job.guess(f"skipped {counted(len(columns) - len(kept), 'blank column')}")
    if len(kept) > 1 and not kept[0][0] and _are_row_numbers(kept[0][1]):
        job.guess("skipped the unnamed first column of row numbers")
        del kept[0]
    names = distinct([name or f"column_{at + 1}" for at, (name, _) in enumerate(kept)], job)
    return pl.DataFrame({name: cells for name, (_, cells) in zip(names, kept, strict=True)})


def distinct(names: list[str], job: Job) -> list[str]:
    """Number the second and later uses of a name: x, x_2, x_3."""
    names = [_no_pattern(name, job) for name in names]
    taken, uses, result = set(names), dict.fromkeys(names, 0), []
    for name in names:
        uses[name] += 1
        new = name
        while uses[name] > 1 and (new := f"{name}_{uses[name]}") in taken:
            uses[name] += 1
        taken.add(new)
        result.append(new)
    if renamed := [new for name, new in zip(names, result, strict=True) if new != name]:
        job.doubt(
            f"Some columns have the same name, so the later ones are called {listing(renamed)}. "
            "Rename them in the file to choose for yourself.",
            kind="duplicate_columns",
        )
    return result


def _no_pattern(name: str, job: Job) -> str:
    """Polars takes such a name for a pattern that selects other columns."""
    if name != "*" and not (name.startswith("^") and name.endswith("$")):
        return name
    job.guess(f"column {name!r} is called {name + '_'!r}")
    return name + "_"


def tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())
    return "" if re.fullmatch(r"Unnamed: \d+", name) else name


def _is_blank(cells: pl.Series) -> bool:
    return not (cells.str.strip_chars() != "").any()


def _are_row_numbers(cells: pl.Series) -> bool:
    numbers = cells.str.strip_chars().cast(pl.UInt32, strict=False)
    distinct_numbers = numbers.null_count() == 0 and numbers.n_unique() == len(numbers)
    return distinct_numbers and not numbers.is_between(1800, 2200).all()


def _fits(width: int, job: Job) -> bool:
    return any(len(order) == width for order in job.precedent.orders)


def _by_position(width: int, job: Job) -> list[str]:
    orders = job.precedent.orders
    if not orders:
        return [f"column_{at + 1}" for at in range(width)]
    if not _fits(width, job):
        raise InputError(
            f"It has no header and {counted(width, 'column')}, but the model knows "
            f"{len(orders[0])}: {listing(orders[0])}. Add a first line that names the columns.",
            kind="column_count",
        )
    names = list(next(order for order in orders if len(order) == width))
    if job.precedent.had_header:
        job.doubt(
            f"The file has no header, so its columns were taken to be {listing(names)}, in the "
            "order of training. Add a first line of names to be sure.",
            kind="no_header",
        )
    return names
