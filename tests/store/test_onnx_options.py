"""Graphs with interval bounds, and graphs in float32."""

import datetime as dt

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from store.specimens import every_machine
from store.test_onnx import AMOUNT, CLASSES, FEW, NEW, SMALL, TWO_TARGETS, X, feed

import nnstat
from nnstat._cli.app import run
from nnstat._kernels.network.activations import ACTIVATIONS

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS, LATER = X.drop("stamp"), NEW.drop("stamp")
COUNTS = np.random.default_rng(0).poisson(np.exp(AMOUNT + 1)).astype(float)
HEAPED = AMOUNT.clip(0)


@pytest.fixture
def answers(tmp_path, capfd):
    def of_graph(model, rows=LATER, **options):
        nnstat.to_onnx(model, path := tmp_path / "model.onnx", **options)
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        assert "onnxruntime" not in capfd.readouterr().err
        names = [each.name for each in session.get_outputs()]
        return dict(zip(names, session.run(None, feed(session, rows)), strict=True))

    return of_graph


def assert_bounds_agree(found, model, level, rows=LATER, tolerance=2e-5):
    assert list(found) == ["prediction", "lower", "upper"]
    bounds = np.stack([found["lower"], found["upper"]], axis=-1)
    np.testing.assert_allclose(bounds, model.predict_interval(rows, level), tolerance, tolerance)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (nnstat.MLPRegressor(**SMALL), TWO_TARGETS),
        (nnstat.MLPRegressor(**SMALL, target_bounds=(0, None)), HEAPED),
        (nnstat.MDNRegressor(**SMALL, n_components=3), TWO_TARGETS),
        (nnstat.MDNRegressor(**SMALL, n_components=2, target_bounds=(0, 9)), HEAPED),
        (nnstat.TabularRegressor(**FEW), TWO_TARGETS),
        (nnstat.TabularRegressor(**FEW, target_bounds=(0, None)), HEAPED),
    ],
)
def test_bounds_of_gaussians_are_those_of_predict_interval(answers, model, y):
    assert_bounds_agree(answers(model.fit(ROWS, y), level=0.8), model, 0.8)
    model.conformalize(ROWS.reverse(), y)  # Wrong rows, whose scores reach far.
    assert_bounds_agree(answers(model, level=0.95), model, 0.95)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (nnstat.MLPRegressor(**SMALL, loss="poisson"), np.column_stack([COUNTS, 9 * COUNTS])),
        (nnstat.MLPRegressor(**SMALL, loss="gamma"), 1e4 * (COUNTS + 0.5)),
        (nnstat.TabularRegressor(**FEW, loss="poisson"), COUNTS / 3),
        (nnstat.TabularRegressor(**FEW, loss="negative_binomial"), COUNTS),
        (nnstat.TabularRegressor(**FEW, loss="tweedie"), 70.5 * COUNTS),
    ],
)
def test_bounds_of_counts_and_amounts(answers, model, y):
    found = answers(model.fit(ROWS, y), level=0.8)
    assert_bounds_agree(found, model, 0.8, tolerance=2e-3)


def test_bounds_follow_the_blend_and_widen_along_a_trend(answers):
    days = pl.date_range(dt.date(2020, 1, 1), dt.date(2020, 12, 31), eager=True)
    x, noise = np.random.default_rng(0).normal(size=(2, len(days)))
    rows, y = (
        pl.DataFrame({"day": days, "x": x}),
        np.arange(len(x)) / 40 + np.sin(2 * x) + noise / 5,
    )
    with every_machine():
        model = nnstat.TabularRegressor(**FEW).fit(rows[:300], y[:300])
    assert len(model.members_) > 1
    assert_bounds_agree(answers(model, rows, level=0.9), model, 0.9, rows, 1e-4)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (nnstat.TabularRegressor(**FEW), AMOUNT),
        (nnstat.TabularClassifier(**FEW), CLASSES),
        (nnstat.MDNRegressor(**SMALL, n_components=2, point="mode"), AMOUNT),
        (nnstat.SVC(standardize=True, probability=True, random_state=0), CLASSES),
        (nnstat.LinearSVR(standardize=True), AMOUNT),
        *((nnstat.MLPClassifier(**SMALL, activation=name), CLASSES) for name in ACTIVATIONS),
    ],
)
def test_float32_agrees_to_its_own_precision(answers, model, y):
    with every_machine():
        model.fit(ROWS, y)
    level = 0.8 if hasattr(model, "predict_interval") else None
    narrow, wide = (answers(model, dtype=name, level=level) for name in ("float32", "float64"))
    for name, values in wide.items():
        if values.dtype.kind == "f":
            assert narrow[name].dtype == np.float32
            np.testing.assert_allclose(narrow[name], values, rtol=1e-3, atol=1e-3)


def test_dates_keep_their_seconds_in_float32_and_nothing_else_is_float64(answers, tmp_path):
    seconds = np.arange(100.0)
    rows = pl.DataFrame({"at": [dt.datetime(2024, 5, 1) + dt.timedelta(0, s) for s in seconds]})
    model = nnstat.MLPRegressor((), alpha=0.0).fit(rows, seconds)
    np.testing.assert_allclose(
        answers(model, rows, dtype="float32")["prediction"], seconds, 0, 0.01
    )
    answers(model.fit(ROWS.drop("when"), AMOUNT), dtype=np.float32, level=0.9)
    graph = onnx.shape_inference.infer_shapes(onnx.load(tmp_path / "model.onnx")).graph
    kinds = {each.type.tensor_type.elem_type for each in (*graph.input, *graph.value_info)}
    assert onnx.TensorProto.DOUBLE not in kinds


def test_a_column_that_float32_would_flatten_gets_a_warning(tmp_path):
    model = nnstat.MLPRegressor(**SMALL).fit(X, AMOUNT)
    with pytest.warns(nnstat.NnstatWarning, match="'stamp' varies so little"):
        nnstat.to_onnx(model, tmp_path / "model.onnx", dtype="float32")


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (nnstat.SVR(), {"level": 0.9}, "need the distribution"),
        (nnstat.MLPRegressor(**SMALL), {"level": 90}, "between 0 and 1"),
        (nnstat.MLPRegressor(**SMALL), {"dtype": "float16"}, "'float64' or 'float32'"),
        (nnstat.TabularRegressor(**FEW), {"level": 0.999}, "too few calibration rows"),
    ],
)
def test_what_cannot_be_exported_is_refused(tmp_path, model, options, cause):
    with pytest.raises(ValueError, match=cause):
        nnstat.to_onnx(model.fit(ROWS, AMOUNT), tmp_path / "model.onnx", **options)
    assert not list(tmp_path.iterdir())


def test_the_command_passes_its_flags_and_a_column_may_be_called_lower(tmp_path):
    model = nnstat.MLPRegressor(**SMALL).fit(pl.DataFrame({"lower": AMOUNT}), AMOUNT)
    nnstat.save(model, saved := tmp_path / "model.nnstat")
    flags = ["--onnx", str(path := tmp_path / "m.onnx"), "--interval", "0.9", "--dtype", "float32"]
    assert run(["export", str(saved), *flags]) == 0
    session = onnxruntime.InferenceSession(path)
    assert [(each.name, each.type) for each in (*session.get_inputs(), *session.get_outputs())] == [
        (name, "tensor(float)") for name in ("lower_input", "prediction", "lower", "upper")
    ]
