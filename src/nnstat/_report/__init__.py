"""One HTML file that says how good a model is, and what it has learned."""

from typing import Any

from nnstat._errors import InputError
from nnstat._estimators.base import TableEstimator, as_fitted
from nnstat._files.atomic import PathLike, check_writable
from nnstat._progress import showing_progress
from nnstat._report.arguments import examples_from, python_call
from nnstat._report.held_out import held_out_results
from nnstat._report.inputs import ReportInputs
from nnstat._report.page import render, write
from nnstat._table.forks import require_polars_threads
from nnstat._table.targets import checked_weight_type
from nnstat.explain._subject import explainable


@showing_progress()
def report(
    model: Any,
    X: Any,
    y: Any,
    path: PathLike,
    *,
    X_test: Any = None,
    y_test: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    output: Any = None,
    weight_type: str = "frequency",
) -> None:
    """Write a report on a fitted model, as one HTML file that needs no network.

    It gives a verdict against a constant and a linear model, warnings, the errors, interval
    coverage, importance, effects, inference and stability. The model is not changed.

    Parameters
    ----------
    model : fitted estimator
    X, y : table, and array or column name
        The training rows.
    path : str or path
    X_test, y_test : optional
        Held-out rows to score on. Without them, scores come from folds of X, for which copies of
        the model may be fitted. If y names a column, y_test may be left out.
    sample_weight, groups : array or column name, optional
        Those of the training rows. Rows of one group are held out together.
    output : optional
        The class or target that is explained. By default the second of two classes, the commonest
        of more, or the first target.
    weight_type : {"frequency", "sampling"}, default="frequency"
        For inference: whether a weight counts observations, or is a survey's.
    """
    checked_weight_type(weight_type)
    if not isinstance(model, TableEstimator):
        raise InputError(
            f"A report is of one of nnstat's own estimators, and this is a {type(model).__name__}. "
            "For a pipeline or a search, pass the estimator inside it, and X as that receives it.",
            kind="unsupported_model",
        )
    record, model = explainable(model), as_fitted(model)
    check_writable(path)
    require_polars_threads()
    examples = examples_from(record, X, y, sample_weight, groups)
    given = {"X_test": X_test, "y_test": y_test, "sample_weight": sample_weight, "groups": groups}
    if y_test is None and X_test is not None and _names_columns(y, len(examples)):
        y_test = y
    if (X_test is None) != (y_test is None):
        raise InputError("X_test and y_test go together. Pass both, or neither.")
    test = None if X_test is None else examples_from(record, X_test, y_test)
    passed = [name for name, value in given.items() if value is not None]
    stated = {"output": output, "weight_type": None if weight_type == "frequency" else weight_type}
    command = python_call(model, path, repr(y) if isinstance(y, str) else "y", passed, stated)
    inputs = ReportInputs(model, examples, command, output, weight_type=weight_type)
    write(render(inputs, held_out_results(inputs, test)), path)


def _names_columns(y: Any, n_rows: int) -> bool:
    return isinstance(y, str) or (isinstance(y, list | tuple) and len(y) != n_rows)
