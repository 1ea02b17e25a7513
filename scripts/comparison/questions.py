"""Everything that can be asked of a fitted model, and of its copies in files."""

import html
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import scipy.sparse

import nnstat
from comparison.record import Record
from comparison.tables import Problem

_METHODS = (
    *("transform", "predict", "predict_proba", "predict_log_proba", "decision_function"),
    *("signed_distance", "hidden_activations", "predict_interval", "predict_set"),
)


def fit_and_examine(record: Record, name: str, model: Any, data: Problem, **given: Any) -> Any:
    with record.step(name):
        model.fit(data.X, data.y, **given)
        examine(record, model, data.new_X, data.new_y)
    return model


def examine(record: Record, model: Any, X: Any, y: Any = None) -> None:
    """The model's attributes and answers, those of its saved copy, and those of its ONNX graph."""
    describe(record, model, X, y)
    with record.step("loaded"):
        describe(record, reloaded(model), X, y)
    if hasattr(model, "predict"):
        record.ask("unpickled", pickle.loads(pickle.dumps(model)).predict, X)
        record.ask("onnx", onnx_answers, model, X)


def reloaded(model: Any) -> Any:
    nnstat.save(model, "copy.nnstat")
    return nnstat.load("copy.nnstat")


def describe(record: Record, model: Any, X: Any, y: Any = None) -> None:
    record.exact("class", type(model).__name__)
    record.exact("parameters", [_spelt(*each) for each in model.get_params().items()])
    _keep_attributes(record, model)
    if (encoder := getattr(model, "encoder_", None)) is not None:
        record.ask("encoder_/names", encoder.get_feature_names_out)
        record.ask("encoder_/transform", encoder.transform, X)
    keep_answers(record, model, X, y)


def keep_answers(record: Record, model: Any, X: Any, y: Any = None) -> None:
    for method in _METHODS:
        if hasattr(model, method):
            record.ask(method, getattr(model, method), X)
    for method in ("predict_interval", "predict_set"):
        if hasattr(model, method):
            record.ask(f"{method}(0.6)", getattr(model, method), X, 0.6)
    if hasattr(model, "get_feature_names_out"):
        record.ask("names", model.get_feature_names_out)
    if y is not None and hasattr(model, "score"):
        record.ask("score", model.score, X, y)
        record.ask("weighted score", model.score, X, y, np.arange(len(y)) % 3)
    if hasattr(model, "predict_distribution"):
        with record.step("distribution"):
            _keep_distribution(record, model.predict_distribution(X), y)


def onnx_answers(model: Any, X: Any) -> dict[str, Any]:
    nnstat.to_onnx(model, "copy.onnx")
    return run_onnx("copy.onnx", X)


def run_onnx(path: str, X: Any) -> dict[str, Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    inputs, outputs, table = session.get_inputs(), session.get_outputs(), _as_polars(X)
    feed = {each.name: _onnx_input(table[each.name], each.type) for each in inputs}
    metadata = session.get_modelmeta().custom_metadata_map
    return {
        "signature": np.array(
            [f"{each.name} {each.type} {each.shape}" for each in inputs + outputs]
        ),
        "metadata": np.array([f"{key}={metadata[key]}" for key in sorted(metadata)]),
        **dict(zip((each.name for each in outputs), session.run(None, feed), strict=True)),
    }


def keep_report(record: Record, path: str) -> None:
    """The page's text, with each picture's description in its place."""
    page = Path(path).read_text(encoding="utf-8").partition("<body>")[2]
    page = re.sub(r'<img alt="([^"]*)"[^>]*>', r"[\1]", page)
    lines = (" ".join(line.split()) for line in re.sub(r"<[^>]*>", " ", page).splitlines())
    record.text(path, html.unescape("\n".join(filter(None, lines))))


def _spelt(name: str, value: Any) -> str:
    has_address = callable(value) or isinstance(value, np.random.RandomState)
    return f"{name}={type(value).__name__ if has_address else repr(value)}"


def _keep_attributes(record: Record, model: Any) -> None:
    public = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    present = [name for name in public if hasattr(model, name)]
    record.exact("attributes", present)
    for name in present:
        if name != "encoder_":
            record.add(name, getattr(model, name))


def _keep_distribution(record: Record, distribution: Any, y: Any) -> None:
    for method in ("mean", "median", "mode", "std", "var", "interval"):
        record.ask(method, getattr(distribution, method))
    record.ask("ppf", distribution.ppf, 0.3)
    record.ask("rvs", distribution.rvs, 2, random_state=0)
    for name in ("weights", "means", "scales"):
        if hasattr(distribution, name):
            record.add(name, getattr(distribution, name))
    for method in ("cdf", "pdf", "logpdf", "crps", "responsibilities"):
        if y is not None and hasattr(distribution, method):
            record.ask(method, getattr(distribution, method), y)


def _as_polars(X: Any) -> pl.DataFrame:
    if isinstance(X, pl.DataFrame):
        return X
    if isinstance(X, pd.DataFrame):
        return pl.from_pandas(X)
    array = X.toarray() if scipy.sparse.issparse(X) else np.asarray(X)
    return pl.DataFrame({f"x{place}": cells for place, cells in enumerate(array.T)})


def _onnx_input(cells: pl.Series, kind: str) -> np.ndarray:
    if kind == "tensor(string)":
        cells = cells.cast(pl.String).fill_null("")
    elif cells.dtype in (pl.Date, pl.Datetime):
        cells = cells.dt.epoch("us") / 1e6
    else:
        cells = cells.cast(pl.Float64)
    return cells.to_numpy().reshape(-1, 1)
