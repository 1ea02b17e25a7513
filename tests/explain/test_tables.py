"""Explanations speak of the user's own columns, for every estimator."""

import datetime as dt
import warnings

import numpy as np
import polars as pl
import pytest
import scipy.sparse
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.base import is_classifier
from sklearn.linear_model import Ridge
from store import specimens

import nnstat
from nnstat import explain
from nnstat._estimators.base import fitted

pytestmark = pytest.mark.filterwarnings("ignore:These are the model's training rows")

rng = np.random.default_rng(0)
DAYS = rng.integers(0, 1500, 240)
TABLE = pl.DataFrame(
    {
        "size": pl.Series(rng.uniform(100, 200, 240)).scatter([3, 7], None),
        "shop": rng.choice(["north", "south", "west"], 240),
        "open": rng.random(240) < 0.4,
        "day": [dt.date(2020, 1, 1) + dt.timedelta(int(days)) for days in DAYS],
        "same": 1.0,
    }
)
del rng
SHOPS = TABLE["shop"].replace_strict({"north": 0.0, "south": 30.0, "west": -10.0}).to_numpy()
SIZES = TABLE["size"].fill_null(strategy="mean").to_numpy()
AMOUNT = 2 * SIZES + SHOPS + 5 * TABLE["open"].to_numpy() + 0.01 * DAYS
KIND = np.array(["low", "mid", "top"])[np.digitize(AMOUNT, [285, 345])]
SMALL = {"hidden_layer_sizes": 3, "alpha": 1.0, "random_state": 0}


@pytest.fixture(scope="module")
def linear():
    return nnstat.MLPRegressor((), alpha=0.0, tol=1e-12).fit(TABLE, AMOUNT)


def test_effects_are_in_the_users_levels_units_and_dates(linear):
    shop, opened, day = (explain.effect(linear, TABLE, name) for name in ("shop", "open", "day"))
    assert shop["value"].to_list() == ["north", "south", "west"]
    assert_allclose(shop["effect"], np.array([0, 30, -10]) - SHOPS.mean(), atol=0.01)
    assert opened["value"].to_list() == [False, True]
    assert opened["effect"].diff()[1] == pytest.approx(5, abs=0.01)
    assert day["value"][0].date() == TABLE["day"].min()
    days = (day["value"] - dt.datetime(2020, 1, 1)).dt.total_days()
    assert_allclose(day["effect"], 0.01 * (days - DAYS.mean()), atol=0.01)


def test_the_band_of_a_line_is_that_of_least_squares(rng):
    x = rng.normal(size=(200, 2))
    y = x @ [1, 2] + rng.normal(size=200)
    found = explain.effect(nnstat.MLPRegressor((), alpha=0.0).fit(x, y), x, "x0")
    low, high = sm.OLS(y, sm.add_constant(x)).fit().conf_int()[1]
    expected = (high - low) * (found["value"] - x[:, 0].mean()).abs()
    assert_allclose(found["upper"] - found["lower"], expected, rtol=0.03)


def score_of(model, rows, output):
    if not is_classifier(model):
        return model.predict(rows)
    position = model.classes_.tolist().index(output)
    if hasattr(model, "predict_proba"):
        return logit(model.predict_proba(rows)[:, position])
    return model.decision_function(rows)[:, position]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        nnstat.TabularRegressor(effort="fast", cv=2, random_state=0),
        nnstat.TabularClassifier(effort="fast", cv=2, random_state=0),
        nnstat.MLPClassifier(**SMALL),
        nnstat.MDNRegressor(n_components=1, **SMALL),
        nnstat.SVR(C=100, standardize=True),
        nnstat.SVC(standardize=True),
        nnstat.LinearSVC(standardize=True, probability=True, random_state=0),
        nnstat.Perceptron(standardize=True, max_iter=20),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_estimator_is_explained_without_a_warning(model):
    y, output = (KIND, "top") if is_classifier(model) else (AMOUNT, None)
    model.fit(TABLE, y)
    with warnings.catch_warnings(action="error"):
        parts = explain.contributions(model, TABLE[:5], output=output)
        ranked = explain.importance(model, TABLE[:100], y[:100], output=output)
        curve = explain.effect(model, TABLE, "size", output=output)
        pairs = explain.interactions(model, TABLE, ["size", "shop"], output=output)
    assert parts.columns == ["baseline", *TABLE.columns] and not parts["same"].to_numpy().any()
    assert_allclose(parts.sum_horizontal(), score_of(model, TABLE[:5], output), rtol=1e-4)
    assert ranked["variable"][0] == "size" and len(ranked) == 5
    assert curve["effect"][-1] > 0 > curve["effect"][0]
    assert 0 <= pairs["strength"].item() < 0.6


def test_pandas_comes_back_with_its_index(linear):
    frame = TABLE.to_pandas().set_axis(range(900, 660, -1)).assign(y=AMOUNT).iloc[:, ::-1]
    parts = explain.contributions(linear, frame[:4])
    assert parts.index.tolist() == [900, 899, 898, 897]
    assert_allclose(parts, explain.contributions(linear, TABLE[:4]))
    assert explain.importance(linear, frame, "y").iloc[0, 0] == "size"
    assert explain.effect(linear, frame[:50], "shop")["lower"].isna().all()
    assert explain.interactions(linear, frame).columns.tolist() == ["first", "second", "strength"]


def test_importance_says_when_it_is_given_the_training_rows(linear):
    with pytest.warns(nnstat.NnstatWarning, match="training rows"):
        explain.importance(linear, TABLE.reverse(), AMOUNT[::-1])


def test_a_column_called_baseline_is_not_lost():
    table = pl.DataFrame({"baseline": SIZES, "baseline_": SHOPS})
    model = nnstat.MLPRegressor((), alpha=0.0).fit(table, SIZES)
    with pytest.warns(nnstat.NnstatWarning, match="'baseline__'"):
        parts = explain.contributions(model, table[:3])
    assert_allclose(parts["baseline"], SIZES.mean(), atol=0.01)
    assert_allclose(parts["baseline__"], SIZES[:3] - SIZES.mean(), atol=0.01)


def test_one_of_several_targets_or_labels_is_explained():
    targets = pl.DataFrame({"up": SIZES, "down": -SHOPS})
    model = nnstat.MLPRegressor((), alpha=0.0).fit(TABLE, targets)
    for y in (targets, targets[:, ::-1], targets["down"]):
        assert explain.importance(model, TABLE, y, output="down")["variable"][0] == "shop"
    labels = targets.select(pl.all() > pl.all().mean())
    model = nnstat.MLPClassifier(**SMALL).fit(TABLE, labels)
    assert explain.importance(model, TABLE, labels, output="down")["variable"][0] == "shop"
    parts = explain.contributions(model, TABLE[:3], output="up")
    assert_allclose(parts.sum_horizontal(), logit(model.predict_proba(TABLE[:3])[:, 0]), atol=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
def test_sparse_rows_are_explained_as_dense_ones_are(standardize):
    rows = scipy.sparse.random(80, 12, 0.3, "csr", random_state=0)
    y = rows[:, 0].toarray().ravel() > 0
    model = nnstat.LinearSVC(C=10, standardize=standardize).fit(rows, y)
    assert fitted(model).trained_on(rows)
    for call in (
        lambda X: explain.importance(model, X, y)[:, 1:],
        lambda X: explain.effect(model, X, 0)[:, :2],
        lambda X: explain.contributions(model, X[:3]),
    ):
        assert_allclose(call(rows), call(rows.toarray()), atol=1e-9)


def test_a_released_file_is_explained_from_its_means_and_shares():
    model = nnstat.load(specimens.SAVED / "MLPRegressor.v1.nnstat")
    parts = explain.contributions(model, specimens.TABLE[:4])
    assert_allclose(parts.sum_horizontal(), model.predict(specimens.TABLE[:4]), rtol=1e-6)
    assert parts["baseline"][0] == pytest.approx(specimens.AMOUNT[:50].mean(), rel=0.15)


def test_a_saved_model_keeps_its_background(linear, tmp_path):
    nnstat.save(linear, tmp_path / "m")
    loaded = nnstat.load(tmp_path / "m")
    assert explain.contributions(loaded, TABLE[:3]).equals(explain.contributions(linear, TABLE[:3]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: explain.effect(m, TABLE, "sise"), "Did you mean 'size'"),
        (lambda m: explain.effect(m, TABLE, "same"), "does not use 'same'"),
        (lambda m: explain.effect(m, TABLE, ["size", "shop"]), "one variable"),
        (lambda m: explain.effect(m, TABLE[3], "size"), "no value of 'size'"),
        (lambda m: explain.interactions(m, TABLE, "size"), "two variables"),
        (lambda m: explain.importance(m, TABLE[0], AMOUNT[:1]), "two or more"),
        (lambda m: explain.contributions(m, TABLE.drop("shop")), "missing 'shop'"),
        (lambda m: explain.contributions(m, TABLE.with_columns(size=np.inf)), "infinite"),
        (lambda _: explain.contributions(Ridge(), TABLE), "Ridge"),
        (lambda _: explain.effect(nnstat.SVC().fit(SIZES[:, None], KIND), [[1]], 0), "output="),
        (
            lambda _: explain.contributions(
                nnstat.SVC(kernel="precomputed").fit(np.eye(4), [0, 1, 0, 1]), np.eye(4)
            ),
            "precomputed",
        ),
    ],
)
def test_what_cannot_be_explained_is_refused_with_the_reason(linear, call, message):
    with pytest.raises(ValueError, match=message):
        call(linear)
