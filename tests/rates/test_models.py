"""Every family with an exposure, in one network and in the ensemble."""

import functools
import pickle

import numpy as np
import onnxruntime
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from rates.policies import LOSSES, policies
from scipy.sparse import csr_matrix

import nnstat
from nnstat._errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Intervals and p-values were not validated")
KINDS = {
    "network": functools.partial(nnstat.MLPRegressor, 4, random_state=0),
    "ensemble": functools.partial(nnstat.TabularRegressor, effort="fast", random_state=0),
}
BOTH = pytest.mark.parametrize("kind", KINDS)
EVERY = pytest.mark.parametrize("loss", LOSSES)


@functools.cache
def fitted_on(kind, loss):
    X, y, _ = policies(loss, 1500, bend=0.5, level=2)
    return KINDS[kind](loss=loss, exposure="years").fit(X, y), X, y


@BOTH
@EVERY
def test_it_finds_the_rate_and_its_intervals_cover(kind, loss):
    (model, X, y), (new, truth, means) = fitted_on(kind, loss), policies(loss, 3000, 1, 0.5, 2)
    assert np.median(np.abs(np.log(model.predict(new) / means))) < 0.13
    assert model.predict(X).sum() == pytest.approx(
        y.sum(), rel=1e-5 if kind == "ensemble" else 0.03
    )
    lower, upper = bounds = model.predict_interval(new, 0.9).T
    is_count = loss in ("poisson", "negative_binomial")
    assert 0.87 < truth.is_between(pl.Series(lower), pl.Series(upper)).mean() < 0.98
    assert (bounds % 1).any() != is_count
    distribution = model.predict_distribution(new)
    assert_allclose(distribution.mean(), model.predict(new))
    assert distribution.cdf(0).mean() == pytest.approx((truth == 0).mean(), abs=0.03)


@BOTH
@pytest.mark.filterwarnings("error")
def test_the_mean_is_in_proportion_to_the_exposure(kind):
    model, X, _ = fitted_on(kind, "poisson")
    for factor in (0, 2, 1e6):
        scaled = X.with_columns(pl.col("years") * factor)
        assert_allclose(model.predict(scaled), factor * model.predict(X), 1e-12)
    assert not model.predict_interval(X.with_columns(years=0)).any()
    assert model.columns_["kind"].to_list() == ["number", "exposure", "category", "number"]


@BOTH
@EVERY
def test_it_is_saved_and_exported(kind, loss, tmp_path):
    model, X, _ = fitted_on(kind, loss)
    nnstat.save(model, tmp_path / "m")
    assert_array_equal(
        nnstat.load(tmp_path / "m").predict_interval(X[:50]), model.predict_interval(X[:50])
    )
    assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_interval(X), model.predict_interval(X)
    )
    nnstat.to_onnx(model, tmp_path / "m.onnx")
    given = {name: X[name].to_numpy()[:, None] for name in X.columns}
    (exported,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, given)
    assert_allclose(exported, model.predict(X), 1e-4)


@BOTH
@pytest.mark.parametrize("loss", ["negative_binomial", "tweedie"])
def test_effects_are_logs_of_rate_ratios(kind, loss):
    model, X, y = fitted_on(kind, loss)
    inference = nnstat.infer(model, X, y)
    effects = inference.average_effects(scale="link")[1:]
    assert (abs(effects["estimate"] - pl.Series([0.4, 0, -0.3])) < 3 * effects["std_error"]).all()
    assert effects["std_error"].max() < 0.15
    assert inference.variable_tests()["variable"].to_list() == ["age", "area", "power"]


@BOTH
def test_contributions_add_up_with_the_exposure(kind):
    model, X, _ = fitted_on(kind, "poisson")
    parts = nnstat.explain.contributions(model, X[:5])
    assert_allclose(parts.sum_horizontal(), model.predict(X[:5]), 1e-6)


@BOTH
def test_the_exposure_is_no_input(kind):
    model, (X, y, _) = fitted_on(kind, "poisson")[0], policies("poisson", 500, 1, 0.5, 2)
    found = dict(nnstat.explain.importance(model, X, y)["variable", "importance"].rows())
    assert found.pop("years") == 0 and min(found.values()) > 0
    assert kind == "network" or (model.feature_importances_ > 0).tolist() == [1, 0, 1, 1]
    with pytest.raises(InputError, match=r"No column of X can be used.*the exposure"):
        KINDS[kind](loss="poisson", exposure="years").fit(X[["years"]], y)


@BOTH
def test_rows_without_exposure_carry_no_information(kind):
    X, y, _ = policies(n_rows=300)
    idle = X[:40].with_columns(pl.col("age") + 50, years=0.0)
    model = KINDS[kind](loss="poisson", exposure="years")
    more = model.fit(pl.concat([X, idle]), y.clone().extend_constant(0, 40)).predict(X)
    assert_allclose(more, model.fit(X, y).predict(X), 1e-6)


@BOTH
@pytest.mark.parametrize(
    ("loss", "column", "value", "words"),
    [
        ("poisson", "claims", -1, "'claims' is negative in row 8"),
        ("negative_binomial", "claims", -1, "'claims' is negative in row 8"),
        ("gamma", "claims", 0, "'claims' is zero in row 8.*tweedie"),
        ("poisson", "years", None, "'years' is the exposure, and is missing in row 8"),
        ("poisson", "years", -0.5, "'years' is the exposure, and is negative in row 8"),
        ("tweedie", "years", 0, "'years' is the exposure, and is zero in row 8"),
    ],
)
def test_an_impossible_value_is_named(kind, loss, column, value, words):
    X, y, _ = policies("gamma", 60)
    table = X.with_columns(y)
    table = table.with_columns(table[column].scatter(7, value))
    with pytest.raises(InputError, match=words) as caught:
        KINDS[kind](loss=loss, exposure="years").fit(table, "claims")
    assert (caught.value.column, caught.value.row) == (column, 8)


@BOTH
@pytest.mark.parametrize("value", [None, -1])
def test_a_bad_exposure_is_refused_at_prediction(kind, value):
    model, X, _ = fitted_on(kind, "poisson")
    with pytest.raises(InputError, match=r"'years' is the exposure.* row 3"):
        model.predict(X.with_columns(X["years"].clone().scatter(2, value)))


@BOTH
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"exposure": "years"}, "Choose a loss"),
        ({"exposure": "year", "loss": "poisson"}, "no column of X.*years"),
        ({"exposure": "area", "loss": "poisson"}, "'area'"),
        ({"exposure": np.ones(60), "loss": "poisson"}, "a column's name or position"),
        ({"tweedie_power": 2, "loss": "tweedie"}, "between 1 and 2"),
        ({"target_bounds": (0, 99), "loss": "gamma"}, "bounded by 0"),
    ],
)
def test_settings_that_make_no_sense_are_refused(kind, settings, words):
    with pytest.raises(InputError, match=words):
        KINDS[kind](**settings).fit(*policies("gamma", 60)[:2])


@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
def test_an_exposure_may_be_a_position_and_may_be_constant(form):
    X, y, _ = policies(n_rows=200)
    X = X.drop("area").with_columns(years=2.0).to_numpy()
    model = nnstat.MLPRegressor((), alpha=0, loss="poisson", exposure=-2).fit(form(X), y)
    plain = nnstat.MLPRegressor((), alpha=0, loss="poisson").fit(X[:, ::2], y)
    assert_allclose(model.predict(form(X * [1, 3, 1])), 3 * plain.predict(X[:, ::2]), 1e-5)


@BOTH
def test_overdispersed_counts_get_a_warning_or_calibrated_bounds(kind):
    (X, y, _), (new, truth, _) = (policies("negative_binomial", 1500, s, level=30) for s in (0, 1))
    model = KINDS[kind](loss="poisson", exposure="years").fit(X[:1000], y[:1000])
    with pytest.warns(nnstat.NnstatWarning, match="vary more than Poisson"):
        model.predict_distribution(new)
    model = model if kind == "ensemble" else model.conformalize(X[1000:], y[1000:])
    bounds = model.predict_interval(new).T
    assert 0.87 < truth.is_between(*map(pl.Series, bounds)).mean() < 0.95 and not (bounds % 1).any()


def test_rates_that_are_not_whole_are_still_covered():
    X, y, _ = policies("gamma", 1500, level=0.2)
    model = KINDS["network"](loss="poisson").fit(X[:500], y[:500])
    bounds = model.conformalize(X[500:1000], y[500:1000]).predict_interval(X[1000:]).T
    assert 0.86 < y[1000:].is_between(*map(pl.Series, bounds)).mean() < 0.94


@BOTH
def test_each_of_several_targets_has_its_own_dispersion(kind):
    X, wide, _ = policies("negative_binomial", 1000, level=10)
    y = np.column_stack([wide, policies("poisson", 1000, level=10)[1]])
    found = (
        KINDS[kind](loss="negative_binomial", exposure="years").fit(X, y).predict_distribution(X)
    )
    excess = ((found.var() - found.mean()) / found.mean() ** 2)[0]
    assert excess == pytest.approx([1 / 1.5, 0], abs=0.1)


@EVERY
def test_training_goes_on_with_the_same_family_and_exposure(loss):
    X, y, means = policies(loss, 500, level=2)
    model = KINDS["network"](loss=loss, exposure="years", learning_rate_init=0.02)
    for _ in range(12):
        model.partial_fit(X, y)
    model.set_params(warm_start=True, max_iter=20, tol=1).fit(
        X[::-1].select(X.columns[::-1]), y[::-1]
    )
    assert np.corrcoef(model.predict(X), means)[0, 1] > 0.9
    with pytest.raises(InputError, match="not as it was in the first fit"):
        model.set_params(exposure=None).partial_fit(X, y)


@BOTH
@pytest.mark.parametrize("loss", LOSSES)
def test_a_streamed_fit_heeds_the_exposure_and_is_calibrated(kind, loss, tmp_path, monkeypatch):
    monkeypatch.setattr("nnstat._fitting.intake.fits", lambda *_: False)
    X, y, means = policies(loss, 30_000)
    X.with_columns(y).write_parquet(tmp_path / "t.parquet")
    model = KINDS[kind](loss=loss, exposure="years")
    model.fit(pl.scan_parquet(tmp_path / "t.parquet"), "claims")
    assert np.median(np.abs(np.log(model.predict(X) / means))) < 0.06
    X, y, _ = policies(loss, 3000, seed=1)
    lower, upper = model.predict_interval(X, 0.9).T
    assert 0.88 < np.mean((lower <= y.to_numpy()) & (y.to_numpy() <= upper)) < 0.985


@BOTH
def test_a_checkpoint_is_not_taken_for_that_of_another_power_or_direction(kind, tmp_path):
    (X, y, _), shared = policies("tweedie", 80), {"loss": "tweedie", "exposure": "years"}
    for power, sign in ((1.5, 1), (1.5, -1), (1.2, -1), (1.2, -1)):
        model = KINDS[kind](**shared, tweedie_power=power, monotonic_cst={"age": sign})
        expected = model.fit(X, y).predict(X)
        assert_array_equal(model.set_params(checkpoint=tmp_path).fit(X, y).predict(X), expected)


def test_the_plot_of_counts_shows_their_probabilities():
    model, X, _ = fitted_on("network", "negative_binomial")
    counts, heights = (
        nnstat.plot.density(model, X[:1], ax=Figure().add_subplot()).lines[0].get_data()
    )
    assert_allclose(heights, model.predict_distribution(X[:1]).pdf(counts), 1e-6)
