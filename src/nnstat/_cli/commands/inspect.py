"""nnstat inspect"""

from typing import TYPE_CHECKING, Annotated

import typer

from nnstat._cli import console, wording
from nnstat._cli.flags import AsJson, with_reading_flags

if TYPE_CHECKING:
    from nnstat._reading.options import Options


@with_reading_flags
def inspect(
    path: Annotated[str, typer.Argument(metavar="DATA_OR_MODEL", help="A table or a saved model.")],
    as_json: AsJson = False,
    *,
    options: "Options",
) -> None:
    """Show how a table is read, or what a saved model holds."""
    from nnstat._files.container import is_container
    from nnstat._reading.source import label
    from nnstat._workflow.descriptions import model_account, table_account
    from nnstat._workflow.loading import load_model, read_data

    if is_container(path) or path.endswith(".nnstat"):
        account = model_account(load_model(path))
        text = wording.model_in_full(account)
    else:
        account = table_account(read_data(path, options))
        text = wording.table_in_full(label(path), account)
    if as_json:
        console.say_json(account)
    else:
        console.say(*text)
