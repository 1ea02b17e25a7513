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
    interval: Annotated[
        float | None, flag("LEVEL", "Add lower and upper bounds at this level, such as 0.9.")
    ] = None,
    dtype: Annotated[
        str, flag("float64|float32", "Of its numbers; float64 by default. Dates stay float64.")
    ] = "float64",
) -> None:
    """Write a saved model as an ONNX graph, with one input for each column."""
    from nnstat._estimators.files import to_onnx

    check_destination(onnx, (model_file,))
    model = load_estimator(model_file)
    with saving(onnx):
        to_onnx(model, onnx, level=interval, dtype=dtype)
    console.note(
        f"Wrote '{onnx}'. Its inputs have shape (rows, 1), and their doc strings say more."
    )
