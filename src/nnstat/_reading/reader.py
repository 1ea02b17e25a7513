"""`read_table`, and the fuller reading that the command line uses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from nnstat._errors import InputError, Notice, warn
from nnstat._reading import formats, limits
from nnstat._reading.charset import as_utf8
from nnstat._reading.column_types import with_types
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content
from nnstat._reading.options import Options
from nnstat._reading.source import Source, fetch, label, plain_name
from nnstat._reading.styles import Precedent, Style
from nnstat._table.forks import require_polars_threads


@dataclass(kw_only=True)
class Reading(Job):
    """A finished job: the table, with the account of how it was read."""

    table: pl.DataFrame
    styles: dict[str, Style]

    @classmethod
    def of(cls, content: Content, job: Job) -> "Reading":
        """Give the columns their types, which is the last step for any source."""
        table, styles = with_types(content, job)
        return cls(**vars(job), table=table, styles=styles)


def read(
    source: Source, options: Options, precedent: Precedent | None = None, name: str = ""
) -> Reading:
    """Read a table, and return the doubts about it instead of warning of them.

    `name` is what errors call the source.
    """
    require_polars_threads()
    job, name = Job(options, precedent or Precedent()), name or label(source)
    try:
        data = fetch(source, job)
        chosen = formats.named(options.format) or formats.recognised(data, is_text=False)
        if chosen is None or chosen.is_text:
            data = as_utf8(data, job)
        if not data or data.isspace():
            raise InputError("It is empty. Check the step that wrote it.", kind="empty_table")
        chosen = chosen or formats.text_format_of(data, plain_name(source).suffix)
        job.guess(chosen.title, "format")
        content = chosen.parse(data, job)
        del data
        limits.check_columns(content.table.width)
        if content.table.is_empty():
            raise InputError(
                "It has no rows of data. Check the step that wrote it.", kind="empty_table"
            )
        return Reading.of(content, job)
    except InputError as error:
        raise InputError(f"Cannot read {name}. " + Notice.of(error), file=name) from error.__cause__
    except MemoryError:
        advice = "It does not fit in memory. Use fewer rows or columns."
        raise InputError(f"Cannot read {name}. {advice}", kind="out_of_memory", file=name) from None


def read_table(
    source: Source,
    *,
    format: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | int | None = None,
    missing: str | Iterable[str | float] | None = None,
    date_format: str | None = None,
    dtypes: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """Read a table as people save it.

    Everything is guessed from the content, and each keyword overrides one guess. Where a column
    can be read in two ways, an `NnstatWarning` names it, a row, and the keyword that settles it.

    Parameters
    ----------
    source : path, open file or bytes
        ``"-"`` is standard input. It may be compressed with gzip, bzip2, xz or zip.
    format : str, optional
        "csv", "tsv", "xlsx", "parquet", "arrow", "jsonl", "arff", "libsvm", "stata",
        "spss" or "sas".
    separator : str, optional
        One character, ``"tab"``, or ``"whitespace"`` for any run of spaces and tabs.
    decimal, thousands : str, optional
        The marks inside numbers, for the columns that could be read either way.
    encoding : str, optional
    header : bool, optional
        Without a header, the columns are ``column_1``, ``column_2`` and so on.
    skip_rows : int, optional
        The number of lines above the table.
    sheet : str or int, optional
        A sheet's name, or its number counted from 1. The default is the largest.
    missing : str or list, optional
        Markers of missing values, beside the usual ones. An empty list keeps ``NA`` and the like
        as labels.
    date_format : str, optional
        A `strptime` pattern, such as ``"%d/%m/%Y"``.
    dtypes : dict, optional
        ``"number"``, ``"text"``, ``"boolean"`` or ``"date"`` for some columns, by name. The
        matching Python and polars types mean the same.

    Returns
    -------
    polars.DataFrame

    Examples
    --------
    >>> read_table(b"town;rent\\nBonn;1.234,50\\nJena;980,00\\n")["rent"].to_list()
    [1234.5, 980.0]
    """
    keywords = dict(locals())
    return read_and_warn(keywords.pop("source"), Options.checked(**keywords))


def read_and_warn(source: Source, options: Options) -> pl.DataFrame:
    reading = read(source, options)
    for doubt in reading.doubts:
        warn(doubt)
    return reading.table
