"""nnstat inspect"""

from typing import Annotated

import typer

from nnstat._cli import console, wording
from nnstat._cli.flags import AsJson, Options, reads_a_table
from nnstat._cli.startup import load_estimator


@reads_a_table
def inspect(
    path: Annotated[str, typer.Argument(metavar="DATA_OR_MODEL", help="A table or a saved model.")],
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Show how a table is read, or what a saved model holds."""
    from nnstat._files.container import is_container
    from nnstat._reading.source import label
    from nnstat._workflow.loading import read_data
    from nnstat._workflow.table_description import describe_table

    if is_container(path) or path.endswith(".nnstat"):
        estimator = load_estimator(path)
        from nnstat._workflow.model_description import describe_model

        description = describe_model(estimator)
        text = wording.model_in_full(description)
    else:
        description = describe_table(read_data(path, options))
        text = wording.table_in_full(label(path), description)
    if as_json:
        console.say_json(description)
    else:
        console.say(*text)
