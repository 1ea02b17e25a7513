"""Real studies' designs: fixed effects, surveys, several classes, subgroups and exposures."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, softmax
from store.specimen_table import AMOUNT, TABLE
from store.specimens import SAVED

import nnstat
from benchmarks.inference_designs import draw
from nnstat import NnstatWarning

pytestmark = pytest.mark.filterwarnings("error::nnstat.NnstatWarning", "error::RuntimeWarning")
LINEAR = {"hidden_layer_sizes": (), "alpha": 0.0, "random_state": 0}


def fast(**settings):
    return nnstat.TabularRegressor(effort="fast", random_state=0, **settings)


def rows_of(effects, variable):
    return effects.filter(variable=variable).to_dicts()


def panel(n_units, periods, seed=0):
    """A unit's own effect goes against x, so that pooling the units reverses the slope of 1."""
    random, units = np.random.default_rng(seed), np.arange(n_units).repeat(periods)
    own = random.normal(size=n_units)[units]
    X = pl.DataFrame({"x": own + random.normal(size=len(own)), "unit": np.char.mod("u%d", units)})
    return X, X["x"].to_numpy() - 3 * own + random.normal(size=len(own)), units


def within(X, y, units):
    """The slope and its standard error, by least squares on the differences from units' means."""
    x, y = (
        each - pd.Series(each).groupby(units).transform("mean") for each in (X["x"].to_numpy(), y)
    )
    slope = x @ y / (x @ x)
    return slope, (((y - slope * x) ** 2).sum() / (len(y) - units.max() - 2) / (x @ x)) ** 0.5


@pytest.mark.parametrize("n_units", [150, 2500])
def test_a_linear_model_keeps_every_level_and_is_the_within_estimator(n_units):
    X, y, units = panel(n_units, 4)
    model = nnstat.MLPRegressor(**LINEAR).fit(X, y)
    assert model.coefs_[0].shape == (1 + n_units, 1)
    effects = nnstat.infer(model, X, y, cov_type="model").average_effects()
    slope = effects.row(0, named=True)
    assert (slope["estimate"], slope["std_error"]) == pytest.approx(within(X, y, units), rel=1e-5)
    assert len(effects) == n_units
    own = model.predict(X.with_columns(pl.col("x") + 1)) - model.predict(X)
    np.testing.assert_allclose(own, slope["estimate"], 1e-3)


def test_thousands_of_levels_go_with_an_exposure(rng):
    X, _, units = panel(2100, 8)
    X = X.with_columns(years=rng.uniform(0.5, 2, len(X)))
    y = rng.poisson(X["years"].to_numpy() * np.exp(2 + 0.3 * X["x"].to_numpy() + np.sin(units)))
    model = nnstat.MLPRegressor((), alpha=1e-3, loss="poisson", exposure="years").fit(X, y)
    rows = X[:5].with_columns(unit=pl.Series(["u0", "u1", "u2", "u3", "u4"]))
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-3)
    for change, ratio in (({"years": 2 * rows["years"]}, 2), ({"x": rows["x"] + 1}, np.exp(0.3))):
        np.testing.assert_allclose(
            model.predict(rows.with_columns(**change)), ratio * model.predict(rows), 0.01
        )


def test_an_ensembles_slope_is_corrected_for_the_fixed_effects_that_it_shrinks():
    X, y, units = panel(200, 5)
    (slope,) = rows_of(nnstat.infer(fast().fit(X, y), X, y).average_effects(), "x")
    expected, error = within(X, y, units)
    assert abs(slope["estimate"] - expected) < error and slope["std_error"] < 1.5 * error
    assert abs(slope["model_estimate"] - expected) > abs(slope["estimate"] - expected)


def test_the_column_that_names_the_groups_has_no_test_and_no_interval():
    X, y, _ = panel(40, 10)
    inference = nnstat.infer(fast().fit(X, y, groups=X["unit"]), X, y, groups=X["unit"])
    (test,) = rows_of(inference.variable_tests(), "unit")
    assert test["p_value"] is None and "names the groups" in test["note"]
    effects = inference.average_effects()
    assert effects["lower"].null_count() == 39 and effects["lower"][0] < 1 < effects["upper"][0]
    with pytest.warns(NnstatWarning, match="bands leave that noise out"):
        inference.mean_interval(X[:3])


def test_classes_with_few_rows_for_each_level_get_a_warning():
    X, y, _ = panel(60, 5)
    model = nnstat.MLPClassifier((), alpha=1.0).fit(X, y > 0)
    with pytest.warns(NnstatWarning, match="300 rows for 61 features"):
        nnstat.infer(model, X, y > 0)


def test_survey_weights_give_the_designs_errors_whatever_their_unit():
    table = draw("survey", 400, 0)
    X, y, weights = table.X.drop("factor"), table.y, table.weights
    expected = sm.WLS(y, sm.add_constant(X.to_numpy()), weights).fit(cov_type="HC2")
    model = nnstat.MLPRegressor(**LINEAR).fit(X, y, weights / weights.mean())
    for each in (weights, weights / weights.sum()):
        inference = nnstat.infer(model, X, y, sample_weight=each, weight_type="sampling")
        effects = inference.average_effects()
        np.testing.assert_allclose(effects["estimate"], expected.params[1:], 1e-5)
        np.testing.assert_allclose(effects["std_error"], expected.bse[1:], 0.05)
        assert inference.variable_tests("noise")["p_value"][0] > 0.05 and inference.aic is None


def test_weights_that_look_like_a_surveys_get_a_note_that_points_to_the_setting():
    X, y, weights = (table := draw("survey", 200, 0)).X, table.y, table.weights
    with pytest.warns(NnstatWarning, match="divide them by their mean"):
        model = nnstat.MLPRegressor(**LINEAR).fit(X, y, weights)
    with pytest.warns(NnstatWarning, match="weight_type='sampling'"):
        assert (
            "weight_type='sampling'" in nnstat.infer(model, X, y, sample_weight=weights).summary()
        )
    with pytest.raises(ValueError, match="must be 'frequency' or 'sampling'"):
        nnstat.infer(model, X, y, sample_weight=weights, weight_type="survey")


def three_classes(random):
    X = pd.DataFrame({"age": random.normal(50, 15, 500), "income": random.normal(size=500)})
    chances = softmax(np.c_[0 * X.age, (X.age - 50) / 20, X.income - (X.age - 50) / 30], axis=1)
    return X, (random.random((500, 1)) > chances.cumsum(axis=1)).sum(axis=1)


def test_several_classes_give_the_multinomial_logits_marginal_effects(rng):
    X, y = three_classes(rng)
    expected = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0).get_margeff()
    model = nnstat.MLPClassifier(**LINEAR).fit(X, y)
    for k in range(3):
        effects = nnstat.infer(model, X, y, output=k, cov_type="model").average_effects()
        np.testing.assert_allclose(effects.estimate, expected.margeff[:, k], 1e-4)
        np.testing.assert_allclose(effects.std_error, expected.margeff_se[:, k], 1e-4)


@pytest.mark.parametrize(
    "model", [nnstat.MLPClassifier(**LINEAR), nnstat.TabularClassifier(effort="fast")]
)
def test_the_classes_effects_sum_to_zero(model, rng):
    X, y = three_classes(rng)
    model.set_params(random_state=0).fit(X, y)
    each = [nnstat.infer(model, X, y, output=k).average_effects() for k in range(3)]
    for column in ("estimate", "model_estimate"):
        assert (abs(sum(effects[column] for effects in each)) < 1e-3 * each[0].std_error).all()


def test_link_effects_on_exposures_are_the_logs_of_rate_ratios():
    X, y = (table := draw("poisson", 600, 0)).X.to_pandas(), table.y
    formula = "y ~ x1 + x2 + noise + twin + square + factor"
    expected = smf.poisson(formula, X.assign(y=y), exposure=X.exposure).fit(disp=0)
    model = fast(loss="poisson", exposure="exposure").fit(X, y)
    inference = nnstat.infer(model, X, y)
    effects = inference.average_effects(scale="link").set_index("variable")
    assert "exposure" not in effects.index
    for name in ("x1", "x2"):
        assert abs(effects.estimate[name] - expected.params[name]) < expected.bse[name]
    assert "the log of the mean of" in inference.summary(scale="link")


def test_a_small_level_with_no_counts_is_no_clear_effect(rng):
    X = pl.DataFrame({"x": rng.normal(size=600), "region": ["c"] * 2 + ["a", "b"] * 299})
    y = rng.poisson(np.exp(0.3 * X["x"].to_numpy())) * (X["region"] != "c").to_numpy()
    inference = nnstat.infer(fast(loss="poisson").fit(X, y), X, y)
    usual, rare = rows_of(inference.average_effects(), "region")
    assert not usual["note"] and "few events" in rare["note"] and rare["p_value"] is None
    assert inference.variable_tests("region")["p_value"][0] > 0.05


@pytest.fixture(scope="module")
def treated():
    table = draw("treatment", 1500, 0)
    return table, nnstat.infer(fast().fit(table.X, table.y), table.X, table.y)


def test_a_treatments_own_column_gives_the_effects_on_the_treated_and_the_untreated(treated):
    table, inference = treated
    found = rows_of(inference.average_effects(by="treated"), "treated")
    assert [row["by"] for row in found] == ["0", "1"]
    for row in found:
        truth = table.effect("treated", "1 vs 0", row["by"])
        assert abs(row["estimate"] - truth) < 2.5 * row["std_error"] < 0.25
    share = table.X["treated"].mean()
    (overall,) = rows_of(inference.average_effects(), "treated")
    mixed = (1 - share) * found[0]["model_estimate"] + share * found[1]["model_estimate"]
    assert overall["model_estimate"] == pytest.approx(mixed)


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("x1", "at most 20 values"),
        ("sex", "no column 'sex'"),
        (["treated", "factor"], "one column"),
    ],
)
def test_subgroups_need_one_column_of_few_values(treated, by, message):
    with pytest.raises(ValueError, match=message):
        treated[1].average_effects(by=by)


def test_a_treatment_that_some_rows_never_get_has_a_note_except_on_the_treated(rng):
    X = pl.DataFrame({"age": rng.uniform(20, 70, 800), "income": rng.normal(size=800)})
    X = X.with_columns(
        treated=(X["age"].to_numpy() < 45) & (rng.random(800) < expit(X["income"].to_numpy() / 2))
    )
    y = X["age"] / 20 + X["treated"] + rng.normal(size=800)
    inference = nnstat.infer(fast().fit(X, y), X, y)
    assert "comparable rows are lacking" in inference.average_effects()["note"][-1]
    untreated, on_treated = inference.average_effects(by="treated")["note"][-2:]
    assert "comparable rows are lacking" in untreated and not on_treated


def test_effects_tests_and_curves_tell_one_story():
    penguins = nnstat.datasets.load_penguins().drop_nulls("body_mass_g")
    model = fast().fit(penguins, "body_mass_g")
    inference = nnstat.infer(model, penguins, "body_mass_g")
    effects, tests = inference.average_effects(), inference.variable_tests()
    clear = effects.filter(pl.col("p_value") < 0.001)["variable"].implode()
    assert (tests.filter(pl.col("variable").is_in(clear))["p_value"] < 0.05).all()
    assert effects["std_error"].max() < 300  # The species tell the islands apart, and their pairs.
    curve = dict(nnstat.explain.effect(model, penguins, "species").select("value", "effect").rows())
    for row in rows_of(effects, "species"):
        level, reference = row["contrast"].split(" vs ")
        assert row["model_estimate"] == pytest.approx(curve[level] - curve[reference], rel=1e-3)
        assert f"{row['model_estimate']:#.4g}".rstrip(".") in inference.summary()


def test_all_rows_are_used(rng):
    X = rng.normal(size=(40_000, 2))
    y = X[:, 0] + rng.normal(size=len(X))
    slope = nnstat.infer(fast().fit(X, y), X, y).average_effects().row(0, named=True)
    assert slope["std_error"] == pytest.approx(len(X) ** -0.5, rel=0.1)
    assert abs(slope["estimate"] - np.polyfit(X[:, 0], y, 1)[0]) < slope["std_error"] / 2


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["MLPRegressor", "TabularRegressor"])
def test_a_model_from_an_older_file_has_effects_and_tests(name, version):
    model = nnstat.load(SAVED / f"{name}.v{version}.nnstat")
    rows = slice(50 if name == "MLPRegressor" else None)
    with pytest.warns(NnstatWarning, match="not validated for .0 rows"):
        inference = nnstat.infer(model, TABLE[rows], AMOUNT[rows])
    (slope,) = rows_of(inference.average_effects(), "size")
    assert slope["lower"] > 0 and slope["model_estimate"] > 0
    assert inference.variable_tests("size")["p_value"][0] < 0.05
