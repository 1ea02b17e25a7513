"""Constraints hold for any two rows, however the data pull against them."""

import functools

import numpy as np
import onnxruntime
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import spearmanr
from sklearn.base import clone, is_classifier

import nnstat
from nnstat._errors import InputError

pytestmark = pytest.mark.filterwarnings(
    "ignore::nnstat.NnstatWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
SIGNS = {"up": 1, "down": -1}
FAST = {"effort": "fast", "cv": 2}
MODELS = {
    "ensemble": nnstat.TabularRegressor(**FAST),
    "bounded ensemble": nnstat.TabularRegressor(**FAST, target_bounds=(0, None)),
    "ensemble of counts": nnstat.TabularRegressor(**FAST, loss="poisson"),
    "ensemble of classes": nnstat.TabularClassifier(**FAST),
    "chosen network": nnstat.MLPRegressor(),
    "linear": nnstat.MLPRegressor((), alpha=0),
    "adam": nnstat.MLPRegressor(
        (9, 9), solver="adam", skip=True, alpha=0, max_iter=30, learning_rate="cosine"
    ),
    "sgd": nnstat.MLPRegressor(7, solver="sgd", loss="gamma", activation="relu", alpha=0.1),
    "classes": nnstat.MLPClassifier((6, 5), alpha=0.01, max_iter=150),
}


def table(n_rows=400, seed=0):
    """Each constrained column has stretches in which the truth goes the other way."""
    random = np.random.default_rng(seed)
    up, down, free = random.normal(size=(3, n_rows))
    kind = random.choice(list("abcdefghijkl"), n_rows)
    y = up + np.sin(4 * up) - down * (1 + 2 * (kind == "a")) + down * free + free**2
    X = pl.DataFrame({"kind": kind, "up": up, "free": free, "down": down})
    return X, np.exp(0.3 * (y + 0.3 * random.normal(size=n_rows)))


@functools.cache
def fitted_as(name):
    (X, y), model = table(), clone(MODELS[name]).set_params(monotonic_cst=SIGNS, random_state=0)
    X = X.with_columns(X["up"].scatter([5, 9], None))
    return model.fit(X, y > np.median(y) if is_classifier(model) else y)


def answers(model, X):
    return model.predict_proba(X)[:, 1] if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize("name", MODELS)
@given(
    seed=st.integers(0, 2**30),
    spread=st.sampled_from([1, 1, 5, 1e3]),
    step=st.sampled_from([1e-3, 0.1, 1, 1e3]),
    column=st.sampled_from(list(SIGNS)),
)
def test_no_pair_of_rows_breaks_a_constraint(name, seed, spread, step, column):
    model, X = fitted_as(name), table(100, seed)[0].with_columns(pl.col(pl.Float64) * spread)
    moved = X.with_columns(pl.col(column) + SIGNS[column] * step)
    with np.errstate(over="ignore"):
        before, after = answers(model, X), answers(model, moved)
    assert ((after >= before) | np.isclose(after, before, 1e-6, 1e-6)).all()


@pytest.mark.parametrize("name", MODELS)
def test_it_still_learns(name):
    X, y = table(1000, 1)
    least = 0.4 if name == "linear" else 0.6
    assert spearmanr(answers(fitted_as(name), X), y).statistic > least


@pytest.mark.parametrize("name", ["ensemble", "ensemble of classes", "adam"])
def test_files_keep_the_answers_and_hold_no_machine(name, tmp_path):
    model, X = fitted_as(name), table(50, 2)[0]
    nnstat.save(model, tmp_path / "m")
    assert_allclose(answers(nnstat.load(tmp_path / "m"), X), answers(model, X), 0)
    nnstat.to_onnx(model, tmp_path / "m.onnx")
    given = {column: X[column].to_numpy()[:, None] for column in X.columns}
    exported = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, given)[-1]
    assert_allclose(exported.reshape(50, -1)[:, -1], answers(model, X), 1e-4, 1e-5)
    assert name == "adam" or model.members_["kind"].to_list() == ["networks"]


def test_a_linear_model_is_least_squares_with_the_wrong_sign_at_zero(rng):
    X = rng.normal(size=(200, 3))
    y = X @ [1, 2, -1] + rng.normal(size=200)
    model = nnstat.MLPRegressor((), alpha=0, tol=1e-9, monotonic_cst=[1, -1, 0]).fit(X, y)
    design = np.column_stack([np.ones(200), X[:, ::2]])
    assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=1e-6)
    against = nnstat.infer(model, X, y).average_effects().row(1, named=True)
    assert abs(against["model_estimate"]) < 1e-12 and against["lower"] < 2 < against["upper"]


def test_a_constraint_holds_past_an_absurd_value_and_along_a_date(rng):
    days = pl.date_range(pl.date(2020, 1, 1), pl.date(2022, 12, 31), "3d", eager=True)
    size, at = rng.normal(size=len(days)), np.arange(len(days))
    y = size + np.sin(at / 19) - at / 300
    size[3] = 1e12
    X = pl.DataFrame({"day": days, "size": size})
    model = nnstat.TabularRegressor(**FAST, monotonic_cst=[1, 1], random_state=0).fit(X, y)
    later = pl.date_range(pl.date(2019, 1, 1), pl.date(2026, 1, 1), "9d", eager=True)
    along_time = model.predict(pl.DataFrame({"day": later}).with_columns(size=0.0))
    sizes = pl.DataFrame({"size": [-1e13, 0, 2, 1e6, 1e13]}).with_columns(day=days[9])
    assert min(np.diff(along_time).min(), np.diff(model.predict(sizes)).min()) > -1e-6


@pytest.mark.parametrize("kind", [nnstat.TabularRegressor, nnstat.MLPRegressor])
@pytest.mark.parametrize(
    ("constraints", "words"),
    [
        ({"kind": 1}, "'kind' is a category"),
        ({"upp": 1}, "'upp', no column of X.*'up'"),
        ({"up": 2}, "'up' has 2 in monotonic_cst"),
        ([0, 1], "2 values, but X has 4 columns"),
        ("up", "must be a dict"),
    ],
)
def test_a_bad_constraint_is_named(kind, constraints, words):
    with pytest.raises(InputError, match=words):
        kind(monotonic_cst=constraints).fit(*table(60))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (nnstat.TabularClassifier(), "one of two classes"),
        (nnstat.MLPClassifier(), "one of two classes"),
        (nnstat.MLPRegressor(3, activation="silu"), "never falls"),
        (nnstat.MLPRegressor(3, output_bound=5), "output_bound"),
    ],
)
def test_what_cannot_keep_the_promise_is_refused(model, words):
    with pytest.raises(InputError, match=words):
        model.set_params(monotonic_cst=SIGNS).fit(table(60)[0], np.arange(60) % 3)
