"""The arguments and flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nnstat._errors import InputError

if TYPE_CHECKING:
    from nnstat._reading.options import Options
else:
    Options = Any  # Commands only annotate with it, and --help must not wait for polars.


def flag(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Names = list[str] | None
Text = str | None
Data = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A table, a folder of its parts, or - for standard input."),
]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A saved model.")]
Scheduler = Annotated[str | None, flag("ADDRESS", "Work on the Dask cluster at this address.")]
WeightType = Annotated[
    Text, flag("frequency|sampling", "Whether weights count rows or are a survey's.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]

_READING = {
    "format": (
        str,
        flag(
            "NAME", "csv, xlsx, parquet, stata and so on; by default from the content.", "--format"
        ),
    ),
    "separator": (str, flag("CHAR", "Between fields: a character, tab or whitespace.")),
    "decimal": (str, flag("CHAR", "The decimal mark, . or ,")),
    "thousands": (str, flag("CHAR", "The mark between thousands.")),
    "encoding": (str, flag("NAME", "The text encoding, such as cp1252.")),
    "header": (bool, flag("", "Whether the first row holds names.", "--header/--no-header")),
    "skip_rows": (int, flag("N", "The number of lines above the table.")),
    "sheet": (str, flag("NAME", "A workbook's sheet, by name or by number from 1.")),
    "missing": (list[str], flag("TEXT", "Another marker of missing values. Repeatable.")),
    "date_format": (str, flag("PATTERN", "How dates are written, such as %d/%m/%Y.")),
    "dtypes": (list[str], flag("COL=TYPE", "number, text, boolean or date. Repeatable.")),
}


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Offer `read_table`'s keywords as flags, and pass them to `command` as its `options`."""
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, option],  # type: ignore[operator]
        )
        for name, (kind, option) in _READING.items()
    ]

    @functools.wraps(command)
    def parsing(**given: Any) -> None:
        options = _options({name: given.pop(name) for name in _READING})
        command(**given, options=options)

    parsing.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    parsing.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return parsing


def _options(given: dict[str, Any]) -> Options:
    from nnstat._reading.options import Options

    pairs = [pair.rpartition("=") for pair in given["dtypes"] or ()]
    if not all(name for name, _, _ in pairs):
        raise InputError("--dtypes takes COL=TYPE, such as --dtypes zip=text.")
    markers = [marker for marker in given["missing"] if marker] if given["missing"] else None
    dtypes = {name: kind.strip() for name, _, kind in pairs}
    return Options.checked(**{**given, "dtypes": dtypes, "missing": markers})
