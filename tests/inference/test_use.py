"""Inference on the tables and models that users bring, and what it refuses."""

import datetime

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_matrix

import nnstat
from nnstat import NnstatWarning

pytestmark = pytest.mark.filterwarnings("error::nnstat.NnstatWarning", "error::RuntimeWarning")


def table(n=200, seed=0):
    random = np.random.default_rng(seed)
    X = pl.DataFrame({"a": random.normal(size=n), "b": random.normal(size=n)})
    X = X.with_columns(kind=random.choice(["x", "y", "z"], n))
    y = 2 * X["a"] + X["b"] ** 2 + 3 * (X["kind"] == "z").cast(float) + random.normal(0, 0.5, n)
    return X, y.alias("y"), random


def small(**settings):
    return nnstat.MLPRegressor((4,), alpha=0.1, random_state=0, **settings)


def inferred(X, y, model=None, **options):
    return nnstat.infer((model or small()).fit(X, y), X, y, **options)


def by(frame, column):
    return dict(frame.select("variable", column).rows())


@pytest.fixture(scope="module")
def ensemble():
    X, y, _ = table()
    return nnstat.TabularRegressor(effort="fast", random_state=0).fit(X, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        small(),
        small(skip=True, activation="relu"),
        small(curvature=0.01),
        small(solver="adam", early_stopping=True, learning_rate_init=0.03),
        nnstat.MLPRegressor((40,), alpha=1e-5, max_iter=300, random_state=0),
        nnstat.TabularRegressor(effort="fast", random_state=0),
    ],
    ids=["plain", "skip", "curvature", "stopped", "overfitted", "ensemble"],
)
def test_every_kind_of_fit_finds_the_true_effects(model):
    X, y, _ = table()
    inference = inferred(X, y, model)
    effects = inference.average_effects()
    truth = np.array([2, 2 * X["b"].mean(), 0, 3])
    assert (abs(effects["estimate"] - truth) < 3 * effects["std_error"]).all()
    assert effects["std_error"].max() < 0.4
    band, predictions = inference.mean_interval(X), model.predict(X)
    assert (band[:, 0] <= predictions + 1e-4).all() and (predictions - 1e-4 <= band[:, 1]).all()
    mean = (2 * X["a"] + X["b"] ** 2 + 3 * (X["kind"] == "z").cast(float)).to_numpy()
    assert np.mean((band[:, 0] < mean) & (mean < band[:, 1])) > 0.85
    assert inference.variable_tests()["p_adjusted"].max() < 1e-3


def test_a_networks_effect_is_its_own_mean_slope_in_the_users_units():
    X, y, _ = table()
    model = small().fit(X, y)
    up, down = (model.predict(X.with_columns(pl.col("a") + step)) for step in (1e-4, -1e-4))
    effects = nnstat.infer(model, X, y).average_effects()
    assert effects["model_estimate"][0] == pytest.approx((up - down).mean() / 2e-4, rel=1e-3)
    rescaled = inferred(X.with_columns(pl.col("a") * 1000 + 1e6), y * 1e-8).average_effects()
    for column in ("estimate", "std_error"):
        assert rescaled[column][0] == pytest.approx(effects[column][0] * 1e-11, rel=0.02)


def test_the_network_carries_the_band_where_pairs_of_columns_cannot():
    random = np.random.default_rng(0)
    X, new = random.uniform(-1, 1, (2, 600, 3))
    mean, truth = (np.sin(2 * rows.sum(axis=1)) for rows in (X, new))
    y = mean + random.normal(0, 0.1, len(X))
    inference = inferred(X, y, nnstat.MLPRegressor((8,), alpha=0.01, random_state=0))
    low, high = inference.mean_interval(new).T
    assert np.mean((low < truth) & (truth < high)) > 0.88 and np.mean(high - low) < 0.2


def test_an_effect_of_three_columns_together_is_found():
    X = np.random.default_rng(0).normal(size=(400, 5))
    y = X[:, :3].prod(axis=1) + X[:, 4]
    p_values = inferred(X[:, :4], y, nnstat.MLPRegressor((), alpha=1.0)).variable_tests()["p_value"]
    assert p_values[:3].max() < 0.05 < p_values[3]


def test_rows_may_come_in_any_order_and_the_model_from_a_file(ensemble, tmp_path):
    X, y, random = table()
    nnstat.save(ensemble, tmp_path / "model")
    model, order = nnstat.load(tmp_path / "model"), random.permutation(len(y))
    straight = nnstat.infer(model, X.with_columns(y), "y").average_effects()
    assert straight.equals(nnstat.infer(ensemble, X, y).average_effects())
    shuffled = nnstat.infer(model, X[order, ::-1], y[order]).average_effects()
    assert (abs(shuffled["estimate"] - straight["estimate"]) < straight["std_error"]).all()


def test_other_rows_targets_weights_and_groups_are_refused(ensemble):
    X, y, random = table()
    weights, groups = random.integers(1, 3, len(y)), np.arange(len(y)) // 5
    weighted = small().fit(X, y, weights)
    grouped = nnstat.TabularRegressor(effort="fast").fit(X, y, groups=groups)
    in_batches = small(solver="adam").partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    given = nnstat.MLPRegressor.from_weights([[[1], [2]]], [[0]], activation="tanh")
    for model, arguments, options, message in [
        (ensemble, (X[:-1], y[:-1]), {}, "not the table that the model was trained on"),
        (ensemble, (X, y.reverse()), {}, "y is not the target"),
        (ensemble, (X, y), {"sample_weight": weights}, "trained without weights"),
        (ensemble, (X, y), {"cov_type": "HC3"}, "cov_type must be"),
        (ensemble, (X, y), {"groups": groups, "cov_type": "model"}, "With groups"),
        (weighted, (X, y), {}, "same weights"),
        (weighted, (X, y), {"sample_weight": weights[::-1]}, "same weights"),
        (grouped, (X, y), {}, "same groups"),
        (grouped, (X, y), {"groups": groups % 20}, "same groups"),
        (in_batches, (X[:100], y[:100]), {}, "several batches"),
        (nnstat.SVR().fit(X, y), (X, y), {}, "no valid standard errors for a SVR"),
        (small(), (X, y), {}, "not fitted"),
        (given, (X[:, :2].to_numpy(), y), {}, "not the table"),
    ]:
        with pytest.raises(ValueError, match=message):
            nnstat.infer(model, *arguments, **options)
    renamed = [f"site {-group}" for group in groups]
    assert "robust, 40 groups" in nnstat.infer(grouped, X, y, groups=renamed).summary()


def test_few_rows_get_a_warning_and_fewer_than_variables_a_refusal():
    X, y, random = table(30)
    with pytest.warns(NnstatWarning, match=r"30 rows \(validated: 100 to 100,000\)"):
        assert "not validated for 30 rows" in inferred(X, y).summary()
    with pytest.raises(ValueError, match="more rows than variables"):
        inferred(random.normal(size=(30, 40)), y)


@pytest.mark.parametrize(
    ("extra", "silenced", "untested"),
    [
        (pl.col("a") * 2.54 + 1, {"a", "extra"}, {"a", "extra"}),
        (pl.col("a") - pl.col("b"), {"a", "b", "extra"}, {"a", "b", "extra"}),
        (pl.col("a").exp(), {"a", "extra"}, {"a", "extra"}),
        (pl.col("a") ** 2, {"a", "extra"}, {"extra"}),
        (pl.col("a") * pl.col("b"), {"a", "b", "extra"}, {"extra"}),
        (pl.col("a") > 0.3, {"extra"}, {"extra"}),
        (pl.col("kind").str.to_uppercase() + "!", {"kind", "extra"}, {"kind", "extra"}),
        (pl.col("a") + pl.int_range(200).sin() / 100, set(), set()),
    ],
    ids=["units", "sum", "monotone", "square", "product", "step", "renamed", "near copy"],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_column_that_others_determine_gets_a_note_and_no_figure(extra, silenced, untested):
    X, y, _ = table()
    inference = inferred(X.with_columns(extra=extra), y)
    for frame, column, expected in (
        (inference.average_effects(), "estimate", silenced),
        (inference.variable_tests(), "p_value", untested),
    ):
        lacking = frame.filter(pl.col(column).is_null())
        assert set(lacking["variable"]) == expected
        assert all("determined" in note for note in lacking["note"])


def test_levels_nested_in_another_column_keep_the_contrasts_that_can_be_told_apart():
    X, y, _ = table()
    X = X.with_columns(
        region=pl.when(pl.col("kind") == "z").then(pl.lit("N")).otherwise(pl.lit("S"))
    )
    effects = dict(inferred(X, y).average_effects().select("contrast", "estimate").rows())
    assert abs(effects["y vs x"]) < 0.3 and effects["z vs x"] is effects["S vs N"] is None


def test_dates_gaps_booleans_and_references_are_in_the_users_terms():
    X, y, random = table()
    days, flag = random.integers(0, 1000, len(y)), random.random(len(y)) < 0.5
    X = X.with_columns(
        pl.when(pl.int_range(200) % 10 > 0).then("b"),
        when=pl.Series([datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in days]),
        flag=flag,
        same=1,
    )
    inference = inferred(X.to_pandas(), (y + days / 100 - flag).to_pandas())
    effects = inference.average_effects(reference={"kind": "z", "flag": True}).set_index("contrast")
    truth = {"x vs z": -3, "y vs z": -3, "slope per day": 0.01, "False vs True": 1}
    for contrast, effect in truth.items():
        assert (
            abs(effects.estimate[contrast] - effect) < 3 * effects.std_error[contrast] < abs(effect)
        )
    tests = inference.variable_tests(["same", "A"])
    assert tests.variable.tolist() == ["same", "a"] and tests.note[0] == "not used: constant"
    with pytest.raises(ValueError, match="'kind' has no level 'w'; its levels are 'x', 'y', 'z'"):
        inference.average_effects(reference={"kind": "w"})
    with pytest.raises(ValueError, match="no column 'kin'"):
        inference.variable_tests("kin")


@pytest.mark.parametrize(
    "model", [nnstat.MLPClassifier((3,), alpha=0.3), nnstat.TabularClassifier(effort="fast")]
)
def test_one_of_many_classes_is_set_against_the_rest(model):
    X, y, _ = table()
    labels = np.array(["low", "middle", "high"])[np.digitize(y, [1, 3])]
    model.set_params(random_state=0, class_weight="balanced").fit(X, labels)
    with pytest.raises(ValueError, match="pass output="):
        nnstat.infer(model, X, labels)
    inference = nnstat.infer(model, X, labels, output="low")
    assert by(inference.average_effects(), "upper")["a"] < 0
    band = inference.mean_interval(X)
    assert band.min() >= 0 and band.max() <= 1
    assert "= low" in (summary := inference.summary()) and "class_weight shifts" in summary


def test_one_of_several_targets_is_chosen_by_name():
    X, y, _ = table()
    targets = pl.DataFrame({"up": y, "down": -10 * y})
    effects = inferred(X, targets, output="down").average_effects()
    assert by(effects, "estimate")["a"] == pytest.approx(-20, rel=0.1)


def test_the_summary_names_its_method_and_keeps_names_as_text():
    X, y, _ = table()
    summary = inferred(X.rename({"a": "<script>"}), y).summary()
    for part in ("associations", "sandwich", "Effective parameters", "Log evidence", "BIC", "Holm"):
        assert part in summary and part in summary._repr_html_()
    assert "<script>" in repr(summary) and "<script>" not in summary._repr_html_()


def test_a_level_without_events_is_no_discovery():
    random, rejections = np.random.default_rng(0), 0
    for _ in range(8):
        X = pl.DataFrame({"site": random.choice(list("abcdefghijkl"), 600)})
        y = random.permutation(np.arange(600) < 24)
        with pytest.warns(NnstatWarning, match="24 rows in a class"):
            tests = inferred(X, y, nnstat.MLPClassifier((), alpha=1.0)).variable_tests()
        rejections += tests["p_value"][0] < 0.05
    assert rejections <= 1


def test_columns_that_describe_a_group_are_not_taken_for_functions_of_each_other():
    X, y, random = table()
    groups = np.arange(len(y)) // 5
    size, budget = random.normal(size=(2, 40))[:, groups]
    inference = inferred(X.with_columns(size=size, budget=budget), y, groups=groups)
    assert inference.average_effects()["estimate"].null_count() == 0


def test_long_work_shows_its_progress_and_short_work_is_silent(monkeypatch, capsys):
    X, y, _ = table()
    inference = inferred(X, y)
    capsys.readouterr()
    monkeypatch.setattr("nnstat._progress._INTERVAL", np.inf)
    inference.summary()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("nnstat._progress._INTERVAL", 0.0)
    inference.summary()
    assert "Testing variables, 33%" in capsys.readouterr().err


@pytest.mark.parametrize("standardize", [True, False])
def test_a_sparse_table_gives_the_effects_of_its_dense_form(standardize):
    X, y, _ = table()
    X, model = (
        X[:, :2].to_numpy().clip(0),
        nnstat.MLPRegressor((), alpha=0, standardize=standardize),
    )
    dense, sparse = (inferred(rows, y, model).average_effects() for rows in (X, csr_matrix(X)))
    np.testing.assert_allclose(sparse["lower"], dense["lower"], 1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_refits_that_memorise_copied_noise_show_no_skill_on_held_out_rows(rng):
    X, y = (rng.normal(size=shape).repeat(4, axis=0) for shape in ((40, 4), 40))
    model = nnstat.MLPRegressor(20, solver="lbfgs", alpha=1e-3, max_iter=200, random_state=0)
    with pytest.warns(NnstatWarning, match="repeat an earlier row"):
        model.fit(X, y)
    held_out = nnstat.infer(model, X, y)._analysis._members.held_out[:, 0]
    assert model.score(X, y) > 0.99 and np.mean((y - held_out) ** 2) > y.var()
