"""nnstat export"""

from typing import Annotated

from nnstat._cli import console
from nnstat._cli.flags import ModelFile, flag
from nnstat._cli.reporting import saving
from nnstat._cli.startup import load_estimator
from nnstat._files.atomic import check_destination


def export(
    model_file: ModelFile,
    onnx: Annotated[str, flag("FILE", "The ONNX file to write.")],
) -> None:
    """Write a saved model as an ONNX graph, with one input for each column."""
    from nnstat._estimators.files import to_onnx

    check_destination(onnx, (model_file,))
    model = load_estimator(model_file)
    with saving(onnx):
        to_onnx(model, onnx)
    console.note(
        f"Wrote '{onnx}'. Its inputs have shape (rows, 1), and their doc strings say more."
    )
