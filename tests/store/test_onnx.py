import datetime as dt
import json
import sys

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
import scipy.sparse
from scipy.special import ndtr
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from store.specimens import every_machine, spectra

import nnstat
from nnstat import to_onnx
from nnstat._cli.app import run
from nnstat._families import FAMILIES
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._onnx import functions
from nnstat._onnx.graph import Graph

pytestmark = pytest.mark.filterwarnings("ignore")

SMALL = {
    "hidden_layer_sizes": 4,
    "solver": "lbfgs",
    "alpha": 0.1,
    "max_iter": 30,
    "random_state": 0,
}
FEW = {"effort": "fast", "cv": 2, "random_state": 0}


def table(rows, seed):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "size": pl.Series(random.normal(size=rows)).scatter([3, 7], None),
            "stamp": 1.7e12 + random.normal(size=rows),
            "shop": [f"s{k}" for k in random.integers(11, size=rows)],
            "side": random.choice(["left", "right", "très à gauche", None], rows).tolist(),
            "flag": pl.Series(random.random(rows) < 0.4).scatter([5], None),
            "when": [
                dt.datetime(2020, 1, 1) + dt.timedelta(d) for d in random.uniform(0, 900, rows)
            ],
            "same": 1.0,
        }
    )


X = table(90, 0)
NEW = table(40, 1).with_columns(
    pl.Series("shop", ["new", None, " s1 ", "S2", ""] * 4 + ["s3"] * 20),
    pl.Series("side", [" très à gauche", "LEFT", "up", None, "  "] * 8),
    pl.when(pl.col("id") != 2).then(pl.col("stamp", "when")),
)
AMOUNT = (
    X["size"].fill_null(0) + (X["stamp"] - 1.7e12) + (X["side"] == "left").fill_null(False)
).to_numpy()
TWO_TARGETS = np.column_stack([AMOUNT, 1e6 + np.cos(AMOUNT)])
CLASSES = np.array(["a", "b", "c", "d"])[np.digitize(AMOUNT, [-1, 0, 1])]
LABELS = np.column_stack([AMOUNT > 0, X["shop"] < "s5"]).astype(int)


def feed(session, rows):
    given = {}
    for each in session.get_inputs():
        cells = rows[each.name]
        if each.type == "tensor(string)":
            cells = cells.cast(pl.String).fill_null("")
        else:
            cells = cells.dt.epoch("us") / 1e6 if cells.dtype.is_temporal() else cells.cast(float)
        cells = cells.cast(pl.Float32) if each.type == "tensor(float)" else cells
        given[each.name] = cells.to_numpy().reshape(-1, 1)
    return given


@pytest.fixture
def export(tmp_path, capfd):
    def session_for(model, **options):
        to_onnx(model, tmp_path / "model.onnx", **options)
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
        assert "onnxruntime" not in capfd.readouterr().err
        return session

    return session_for


def assert_agrees(session, model, rows=NEW, given=None):
    methods = {"prediction": "predict", "probabilities": "predict_proba"}
    methods = {name: method for name, method in methods.items() if hasattr(model, method)}
    assert [each.name for each in session.get_outputs()] == list(methods)
    for part in (slice(None), slice(4, 5)):
        found = session.run(None, feed(session, rows[part]))
        for values, method in zip(found, methods.values(), strict=True):
            wanted = getattr(model, method)((rows if given is None else given)[part])
            assert values.shape == wanted.shape
            if wanted.dtype.kind == "f":
                np.testing.assert_allclose(values, wanted, rtol=1e-5, atol=2e-6)
            else:
                assert values.tolist() == wanted.tolist()


@pytest.mark.filterwarnings("ignore::nnstat.NnstatWarning")
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (nnstat.NuSVC(standardize=True, probability=True), CLASSES),
        (nnstat.NuSVR(standardize=True), AMOUNT),
        (nnstat.OneClassSVM(standardize=True), None),
        (nnstat.OneClassSVM(standardize=True, kernel="linear"), None),
        (nnstat.LinearSVR(standardize=True), AMOUNT),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_nu_forms_and_the_linear_regression(export, model, y):
    assert_agrees(export(model.fit(X, y)), model)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation_has_its_form(export, activation):
    random = np.random.default_rng(0)
    coefs = [random.normal(size=shape) for shape in ((2, 5), (5, 3), (3, 1))]
    biases = [random.normal(size=size) for size in (5, 3, 1)]
    model = nnstat.MLPRegressor.from_weights(coefs, biases, activation=activation)
    rows = random.normal(size=(40, 2)) * np.geomspace(0.01, 1000, 40)[:, None]
    assert_agrees(export(model), model, pl.DataFrame(rows, ["x0", "x1"]), rows)


def test_every_head_has_its_form():
    assert {family.activation for family in FAMILIES.values()} == {*functions.LINKS, "mixture"}


def test_the_normal_distribution_is_precise_far_into_its_tail():
    graph, z = Graph(["z", "p"]), np.linspace(-37, 9, 500)[:, None]
    graph.output("p", functions.normal_cdf(graph.input("z", graph.real, "")), graph.real, [1], "")
    session = onnxruntime.InferenceSession(graph.serialized("cdf", "0", "", {}))
    np.testing.assert_allclose(session.run(None, {"z": z})[0], ndtr(z), rtol=1e-12)


CASES = {
    "skip edges": (nnstat.MLPRegressor(skip=True, **SMALL), TWO_TARGETS),
    "float32": (nnstat.MLPRegressor(4, solver="adam", alpha=1, max_iter=5), AMOUNT),
    "no hidden layer": (
        nnstat.MLPRegressor((), alpha=1, target_bounds=(-1, 1)),
        AMOUNT.clip(-1, 1),
    ),
    "counts": (nnstat.MLPRegressor(loss="poisson", **SMALL), np.abs(AMOUNT).round()),
    "two classes": (nnstat.MLPClassifier(**SMALL), AMOUNT > 0),
    "four classes": (nnstat.MLPClassifier(**SMALL), CLASSES),
    "labels": (nnstat.MLPClassifier(**SMALL), LABELS),
    "ensemble": (nnstat.TabularRegressor(**FEW), TWO_TARGETS),
    "bounded ensemble": (nnstat.TabularRegressor(target_bounds=(0, 2), **FEW), AMOUNT.clip(0, 2)),
    "ensemble of two classes": (nnstat.TabularClassifier(**FEW), 7 * (AMOUNT > 0)),
    "ensemble of four classes": (nnstat.TabularClassifier(**FEW), CLASSES),
    "perceptron": (nnstat.Perceptron(standardize=True, max_iter=20), CLASSES),
    "no support vectors": (nnstat.SVR(epsilon=100, standardize=True), AMOUNT),
    "unscaled offsets": (nnstat.SVR(gamma=1e-3), AMOUNT),
    "broken ties": (nnstat.SVC(break_ties=True, standardize=True), CLASSES),
}
for kernel in ("rbf", "linear", "poly", "sigmoid"):
    CASES[f"{kernel} SVR"] = nnstat.SVR(kernel=kernel, coef0=0.5, standardize=True), AMOUNT
    CASES[f"{kernel} SVC"] = nnstat.SVC(kernel=kernel, standardize=True), CLASSES
for name, y in (("two", 1.0 * (AMOUNT > 0)), ("four", CLASSES)):
    for kind in (nnstat.SVC, nnstat.LinearSVC):
        for chances in (False, True):
            model = kind(probability=chances, standardize=True, random_state=0)
            CASES[f"{kind.__name__}, {name} classes, probability={chances}"] = model, y


@pytest.mark.parametrize("case", CASES)
def test_onnxruntime_agrees_with_predict(export, case):
    model, y = CASES[case]
    assert_agrees(export(model.fit(X, y)), model)


@pytest.mark.parametrize("leaf_rows", [1000, 30])
@pytest.mark.parametrize("case", [case for case in CASES if "ensemble" in case])
def test_kernel_members_agree_in_one_leaf_or_several(export, case, leaf_rows):
    model, y = CASES[case]
    with every_machine(leaf_rows):
        session = export(model.fit(X, y))
    assert len(model.members_) == 3
    assert_agrees(session, model)
    assert len(session.run(None, feed(session, NEW[:0]))[0]) == 0


@pytest.mark.parametrize("column", ["size", "shop", "side", "flag"])
def test_kernel_members_agree_on_a_table_of_one_kind_of_column(export, column):
    with every_machine():
        model = nnstat.TabularRegressor(**FEW).fit(X.select(column), AMOUNT)
    assert_agrees(export(model), model)


@pytest.mark.parametrize(
    ("settings", "y"),
    [
        ({"n_components": 7}, AMOUNT),
        ({"n_components": 2, "target_bounds": (0, None)}, AMOUNT.clip(0)),
        ({"n_components": 1, "target_bounds": (0, None)}, AMOUNT.clip(0)),
        ({"n_components": 3}, TWO_TARGETS),
        ({"n_components": 3, "covariance": "diagonal"}, TWO_TARGETS),
    ],
)
def test_every_point_of_a_mixture_agrees(export, settings, y):
    model = nnstat.MDNRegressor(**settings, **SMALL).fit(X, y)
    for point in ("mean", "median", "mode", "component"):
        assert_agrees(export(model.set_params(point=point)), model)


@pytest.mark.parametrize("model", [nnstat.MLPRegressor(**SMALL), nnstat.TabularRegressor(**FEW)])
def test_a_table_of_one_category_with_many_levels(export, model):
    rows = pl.DataFrame({"code": np.arange(600) % 300, "same": 1.0})
    model.set_params(categorical_features=["code"]).fit(rows, rows["code"] % 7)
    assert_agrees(export(model), model, rows.with_columns(pl.col("code") + 5.0))


def test_sparse_input_has_one_input_for_each_position(export):
    matrix = scipy.sparse.random(90, 6, 0.4, "csr", random_state=0)
    model = nnstat.SVC().fit(matrix, CLASSES)
    assert_agrees(
        export(model), model, pl.DataFrame(matrix.toarray(), [f"x{j}" for j in range(6)]), matrix
    )


def test_the_graph_describes_itself(export):
    session = export(nnstat.MLPClassifier(**SMALL).fit(X.with_columns(kind=CLASSES), "kind"))
    text, real = "tensor(string)", "tensor(double)"
    assert {each.name: each.type for each in session.get_inputs()} == {
        "size": real, "stamp": real, "shop": text, "side": text, "flag": real, "when": real
    }  # fmt: skip
    assert all(each.shape == ["rows", 1] for each in session.get_inputs())
    facts = session.get_modelmeta().custom_metadata_map
    assert json.loads(facts["classes"]) == ["a", "b", "c", "d"]
    assert json.loads(facts["targets"]) == ["kind"]


def test_a_gap_may_arrive_as_none_or_nan(export):
    model = nnstat.MLPRegressor(**SMALL).fit(X.select("side"), AMOUNT)
    (found,) = export(model).run(None, {"side": np.array([[None], [np.nan], [""]], object)})
    np.testing.assert_allclose(found, model.predict(pl.DataFrame({"side": [None] * 3})))


def test_columns_may_be_named_like_outputs_or_inner_values(export):
    names = ["prediction", "prediction_input", "_0", "_3", "a b/c"]
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(90, 5)), names)
    model = nnstat.MLPRegressor(**SMALL).fit(rows, AMOUNT)
    with pytest.warns(nnstat.NnstatWarning, match="that column is 'prediction_input_'"):
        session = export(model)
    assert_agrees(session, model, rows.rename({"prediction": "prediction_input_"}), rows)


def test_what_cannot_be_exported_is_refused(export, monkeypatch):
    numbers = AMOUNT[:, None]
    with pytest.raises(ValueError, match="precomputed or callable"):
        export(nnstat.SVC(kernel="precomputed").fit(numbers @ numbers.T, CLASSES))
    with pytest.raises(ValueError, match="not a Pipeline"):
        export(make_pipeline(nnstat.SVR()).fit(numbers, AMOUNT))
    with pytest.raises(ValueError, match="no ONNX form"):
        export(nnstat.TableEncoder().fit(X))
    with pytest.raises(NotFittedError):
        export(nnstat.SVR())
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="pip install onnx"):
        export(nnstat.SVR().fit(numbers, AMOUNT))


def test_the_command_exports_what_predict_gives(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X.with_columns(kind=CLASSES).write_csv("train.csv")
    assert (
        run(
            [
                "fit",
                "train.csv",
                "--target",
                "kind",
                "--model",
                "linear-svm",
                "--output",
                "m.nnstat",
            ]
        )
        == 0
    )
    assert run(["export", "m.nnstat", "--onnx", "m.onnx"]) == 0
    assert run(["predict", "m.nnstat", "train.csv", "--output", "p.csv"]) == 0
    session = onnxruntime.InferenceSession("m.onnx")
    assert (
        session.run(None, feed(session, X))[0].tolist()
        == pl.read_csv("p.csv")["prediction"].to_list()
    )
    assert run(["export", "m.nnstat", "--onnx", "m.nnstat"]) == 2
    assert "also an input" in capsys.readouterr().err


def test_channels_and_a_trend_agree_beyond_the_last_day(export):
    channels, y = spectra(600)
    days = pl.date_range(dt.date(2020, 1, 1), dt.date(2021, 8, 22), eager=True)
    rows, y = pl.DataFrame(channels).with_columns(day=days), y + np.arange(600) / 100
    model = nnstat.TabularRegressor(effort="fast", cv=2, random_state=0).fit(rows[:500], y[:500])
    assert_agrees(export(model), model, rows[450:])
