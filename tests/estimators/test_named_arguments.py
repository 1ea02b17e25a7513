"""y, weights and groups may name columns of X, and several targets go by their names."""

import copy

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

import nnstat
from nnstat import explain, plot

rng = np.random.default_rng(0)
X = pl.DataFrame(rng.normal(size=(120, 2)), ["a", "b"])
Y = pl.DataFrame(X.to_numpy() * [1, 10] + rng.normal(size=(120, 2)) + [0, 100], ["y", "z"])
BESIDE = pl.DataFrame({"w": rng.integers(1, 4, 120), "g": np.arange(120) // 4})
TABLE = pl.concat([X, Y, BESIDE], how="horizontal")
del rng
STEPS = {"hidden_layer_sizes": 2, "solver": "adam", "max_iter": 5, "random_state": 0}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=["polars", "pandas"])
def frame(request):
    return lambda table: table if request.param == "polars" else table.to_pandas()


@pytest.mark.parametrize("kind", [nnstat.MLPRegressor, nnstat.MLPClassifier])
def test_several_targets_are_matched_by_name(kind, frame):
    answers = Y.select(y=pl.col("y") > 0, z=pl.col("z") > 90) if is_classifier(kind()) else Y
    table = frame(pl.concat([X, answers], how="horizontal"))
    training, new = table[:80], table[80:]
    model = kind(**STEPS).fit(training, ["y", "z"])

    def results(names):
        warm = copy.deepcopy(model).set_params(warm_start=True).fit(new, names)
        stepped = copy.deepcopy(model).partial_fit(new, names)
        stopped = kind(**STEPS).fit(training, ["y", "z"], X_val=new, y_val=names)
        yield from (each.coefs_[1] for each in (warm, stepped))
        yield stopped.validation_scores_
        yield [model.score(new, names), model.score(new, new[names])]
        yield model.score(pl.DataFrame(new).lazy(), names)
        if not is_classifier(model):
            yield copy.deepcopy(model).conformalize(new, names).predict_interval(new)

    for usual, turned in zip(results(["y", "z"]), results(["z", "y"]), strict=True):
        assert_array_equal(usual, turned)


@pytest.mark.parametrize("names", [["y", "z"], ["z", "y"]])
def test_inference_is_about_the_named_target(names):
    model = nnstat.MLPRegressor((), alpha=0).fit(X, Y)
    found = nnstat.infer(model, TABLE, names, output="y").average_effects()
    slopes = np.linalg.lstsq(X.with_columns(one=1).to_numpy(), Y["y"])[0][:2]
    assert_allclose(found["estimate"], slopes, atol=1e-6)


@pytest.mark.parametrize(
    "name", ["SVC", "SVR", "LinearSVC", "LinearSVR", "OneClassSVM", "Perceptron", "MLPRegressor"]
)
def test_a_column_of_weights_is_no_input(name, frame):
    model = getattr(nnstat, name)(random_state=0, max_iter=50)
    y = Y["y"] > 0 if is_classifier(model) else Y["y"]
    method = "partial_fit" if name == "MLPRegressor" else "fit"
    given = getattr(copy.copy(model), method)(X, y, sample_weight=BESIDE["w"])
    named = getattr(model, method)(frame(TABLE["a", "w", "b"]), y, sample_weight="w")
    assert_array_equal(named.predict(X), given.predict(X))


def test_a_fitted_model_takes_the_names_that_its_fit_took(frame):
    table = frame(TABLE.drop("z"))
    model = nnstat.MLPRegressor((), alpha=0).fit(table, "y", "w", groups="g")

    def results(y, weights, groups):
        yield model.score(table, y, weights)
        yield explain.importance(model, table, y, sample_weight=weights)["importance"]
        yield explain.effect(model, table, "a", sample_weight=weights)["effect"]
        found = nnstat.infer(model, table, y, sample_weight=weights, groups=groups)
        yield found.average_effects()["std_error"]

    given = results(*(table[name] for name in "ywg"))
    for by_name, by_value in zip(results("Y", "w", "g"), given, strict=True):
        assert_array_equal(by_name, by_value)


def test_score_names_an_unknown_column_and_tells_of_a_shuffled_index():
    model, table = nnstat.SVR().fit(X, Y["y"]), TABLE.to_pandas()
    with pytest.raises(ValueError, match="no column 'yy'"):
        model.score(table, "yy")
    with pytest.warns(nnstat.NnstatWarning, match="different order"):
        model.score(table, table["y"][::-1])


def test_labels_of_a_nullable_dtype_are_scored():
    model = nnstat.MLPClassifier(**STEPS).fit(X, labels := X > 0)
    assert model.score(X, labels.to_pandas().convert_dtypes()) == model.score(X, labels)


def test_a_density_is_not_marked_with_another_targets_values():
    model, ax = nnstat.MLPRegressor(**STEPS).fit(X, Y), Figure().subplots()
    with pytest.raises(ValueError, match="one column for each"):
        plot.density(model, X[:1], Y["z"][:1], output="y", ax=ax)
    assert plot.density(model, X[:1], Y["z"][:1], output="z", ax=ax).lines[1].get_xdata()[0] > 50
