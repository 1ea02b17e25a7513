"""The commands as one program, and how each kind of failure ends it."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import nnstat
from nnstat._cli import console, reporting
from nnstat._cli.commands.demo import demo
from nnstat._cli.commands.evaluate import evaluate
from nnstat._cli.commands.explain import explain
from nnstat._cli.commands.export import export
from nnstat._cli.commands.fit import fit
from nnstat._cli.commands.inspect import inspect
from nnstat._cli.commands.predict import predict
from nnstat._cli.streams import discard_output
from nnstat._errors import InputError

COMMANDS = (fit, predict, evaluate, explain, inspect, export, demo)

USER_ERROR = 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in COMMANDS:
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"nnstat {nnstat.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Fit neural networks to tables, and predict from them. Start with: nnstat demo"""


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status. A bug is raised, for its traceback."""
    reporting.ARGUMENTS.set(tuple(arguments))
    try:
        with console.session():
            status = _status_of(arguments)
            sys.stdout.flush()
            return status
    except BrokenPipeError:  # The reader of a result has all that it wants.
        discard_output()
        return 0
    except InputError as error:
        console.error(str(error))
    except MemoryError:
        console.error("This does not fit in memory. Use fewer rows or columns, or a smaller model.")
    except OSError as error:
        where = f" ('{error.filename}')" if error.filename else ""
        console.error(f"{error.strerror or error}{where}. Check the disk and its permissions.")
        discard_output()
    return USER_ERROR


def _status_of(arguments: Sequence[str]) -> int:
    try:
        app(args=list(arguments), prog_name="nnstat")
    except SystemExit as end:
        if isinstance(end.__context__, BrokenPipeError):
            raise end.__context__ from None
        return int(end.code or 0)
    return 0
