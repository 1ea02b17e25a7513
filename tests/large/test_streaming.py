import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nnstat
from nnstat._ensemble.race import Race
from nnstat._estimators.base import fitted
from nnstat._streaming.budget import size_in_bytes
from nnstat._streaming.row_cache import RowCache
from nnstat._table.fingerprint import Circumstances

pytestmark = [
    pytest.mark.usefixtures("miniature"),
    pytest.mark.filterwarnings("ignore:A memory limit", "ignore:The fit stopped"),
]

TIGHT = {"memory_limit": "1MB", "random_state": 0}
STEPS = {"solver": "adam", "alpha": 0.01, "learning_rate_init": 0.02, "batch_size": 64}


def network(kind=nnstat.MLPRegressor, **settings):
    return kind((16,), **{**STEPS, "max_iter": 3, **TIGHT, **settings})


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table["amount"].to_numpy()) ** 2))


@pytest.mark.parametrize("order", ["price", "amount"])
def test_a_sorted_table_streams_as_well_as_it_fits_in_memory(sales, order):
    table, new = sales(20_000), sales(4000, seed=1)
    whole = network().fit(table, "amount")
    streamed = network().fit(table.sort(order).lazy(), "amount")
    assert fitted(streamed).circumstances == Circumstances() != fitted(whole).circumstances
    assert rmse(streamed, new) < 1.04 * rmse(whole, new) < 0.38
    assert streamed.t_ == 60_000
    assert fitted(streamed).trained_on(table) and not fitted(streamed).trained_on(table.head(2000))


def test_streamed_steps_reach_the_weighted_ridge_solution(sales):
    table = sales(8000).drop("region")
    weights = np.where(table["price"] > 0, 4.0, 1.0) * (np.arange(8000) % 10 > 0)
    settings = {**STEPS, **TIGHT, "alpha": 9000.0, "max_iter": 12, "standardize": False, "tol": 0}
    model = nnstat.MLPRegressor((), **settings)
    model.fit(table.with_columns(w=weights).lazy(), "amount", sample_weight="w")
    X = np.column_stack([table["price"], table["size"], np.ones(8000)])
    curvature = X.T @ (weights[:, None] * X) + np.diag([9000.0, 9000.0, 0])
    exact = np.linalg.solve(curvature, X.T @ (weights * table["amount"].to_numpy()))
    np.testing.assert_allclose([*model.coefs_[0][:, 0], *model.intercepts_[0]], exact, atol=0.04)


def test_the_encoding_knows_what_occurs_in_one_row_only(sales):
    row = pl.int_range(pl.len())
    table = sales(20_000).with_columns(
        region=pl.when(row == 17_001).then(pl.lit("isles")).otherwise("region"),
        size=pl.when(row != 9001).then("size"),
        kind=pl.when(row == 5).then(pl.lit("rare")).otherwise((pl.col("amount") > 0).cast(str)),
        n=row,
    )
    with pytest.warns(nnstat.NnstatWarning, match="'n' is left out: it only counts the rows"):
        model = network(nnstat.MLPClassifier, max_iter=1).fit(table.drop("amount").lazy(), "kind")
    assert model.classes_.tolist() == ["false", "rare", "true"]
    assert {"region_isles", "size_missing"} <= set(model.encoder_.get_feature_names_out())


def test_balanced_classes_are_balanced_over_the_whole_of_a_sorted_table(sales):
    table = sales(12_000).select("price", rare=pl.int_range(pl.len()) >= 11_400)
    model = network(nnstat.MLPClassifier, class_weight="balanced").fit(table.lazy(), "rare")
    assert model.predict_proba(table)[:, 1].mean() == pytest.approx(0.5, abs=0.06)


def test_a_streamed_ensemble_is_calibrated_and_is_a_model_like_any_other(
    sales, tmp_path, monkeypatch
):
    monkeypatch.setattr("nnstat._streaming.row_cache._BLOCK_BYTES", 2**15)
    sales(6000).sort("amount").write_parquet(tmp_path / "sales.parquet")
    model = nnstat.TabularRegressor(effort="fast", cv=2, **TIGHT)
    model.fit(pl.scan_parquet(tmp_path / "sales.parquet"), "amount")
    new = sales(4000, seed=1)
    lower, upper = map(pl.Series, model.predict_interval(new, 0.9).T)
    assert rmse(model, new) < 0.33
    assert new["amount"].is_between(lower, upper).mean() == pytest.approx(0.9, 0.03)
    assert not hasattr(model, "oof_prediction_")
    assert model.members_.rows() == [("networks", 1.0)]
    np.testing.assert_allclose(model.feature_importances_, np.array([4, 2, 0.5]) / 6.5, atol=0.06)
    nnstat.save(model, tmp_path / "model")
    np.testing.assert_array_equal(nnstat.load(tmp_path / "model").predict(new), model.predict(new))
    np.testing.assert_array_equal(model.predict(new.lazy()), model.predict(new))
    assert model.score(new.lazy(), "amount") == pytest.approx(model.score(new, new["amount"]))


def test_a_streamed_mixture_does_not_depend_on_the_threads_or_the_limit(sales):
    settings = {"n_components": 2, "n_init": 2, "early_stopping": True, "max_iter": 2}
    one, two = (
        network(nnstat.MDNRegressor, **settings, **own).fit(sales(6000).lazy(), "amount")
        for own in ({"n_jobs": 1}, {"n_jobs": 2, "memory_limit": "2MB"})
    )
    np.testing.assert_array_equal(one.predict(sales(50)), two.predict(sales(50)))


def test_streaming_starts_by_itself_only_when_memory_is_short(sales, monkeypatch):
    table, model = sales(4000), network(memory_limit=None, max_iter=1)
    in_memory = model.fit(table, "amount").predict(table)
    np.testing.assert_array_equal(model.fit(table.lazy(), "amount").predict(table), in_memory)
    monkeypatch.setattr("nnstat._streaming.budget.available_bytes", lambda: 10**5)
    assert fitted(model.fit(table.lazy(), "amount")).circumstances == Circumstances()
    with pytest.raises(ValueError, match=r"SVR needs all.*TabularRegressor"):
        nnstat.SVR().fit(table.lazy(), "amount")


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("price", np.inf, "'price' has an infinite value in row 7,778"),
        ("amount", None, "missing in 1 of 9,000 rows, first in row 7,778"),
        ("w", -1.0, "weight in row 7,778 is -"),
    ],
)
def test_a_faulty_row_is_named_by_its_place_in_the_table(sales, column, value, message):
    table = sales(9000).with_columns(w=1.0)
    table[7777, column] = value
    with pytest.raises(ValueError, match=message):
        network().fit(table.lazy(), "amount", sample_weight="w")


def test_what_cannot_be_streamed_is_refused(sales):
    table = sales(3000)
    with pytest.raises(ValueError, match="must name a column"):
        network().fit(table.drop("amount").lazy(), table["amount"])
    with pytest.raises(ValueError, match="lbfgs' needs the whole table"):
        network(solver="lbfgs").fit(table.lazy(), "amount")
    with pytest.raises(ValueError, match="Pass cv as a count"):
        nnstat.TabularRegressor(cv=[([0], [1])], **TIGHT).fit(table.lazy(), "amount")
    with pytest.raises(ValueError, match="4 bytes, which is too small"):
        network(memory_limit=4).fit(table.lazy(), "amount")
    with pytest.warns(nnstat.NnstatWarning, match="too small to be kept"):
        network(max_iter=1).fit(table.lazy(), "amount")


@given(st.integers(1, 10**4), st.integers(0, 3), st.booleans(), st.sampled_from(["", " "]))
def test_sizes_are_decimal_or_binary(count, power, binary, space):
    unit = "KMGT"[power] + ("iB" if binary else "B")
    assert size_in_bytes(f"{count}{space}{unit}") == count * (1024 if binary else 1000) ** (
        power + 1
    )
    assert size_in_bytes(f"{count} rows") is None


def test_reading_a_streamed_table_is_not_charged_to_the_time_limit(sales, monkeypatch):
    now, write = [0.0], RowCache._write
    monkeypatch.setattr(RowCache, "_write", lambda *given: (write(*given), now.append(500.0)))
    monkeypatch.setattr("time.monotonic", lambda: now[-1])
    monkeypatch.setattr(Race, "run", lambda race, folds: pytest.fail(f"until {race.deadline:.0f}"))
    with pytest.raises(pytest.fail.Exception, match="until 597"):
        nnstat.TabularRegressor(time_limit=100, **TIGHT).fit(sales(3000).lazy(), "amount")


def test_an_unknown_categorical_column_is_refused_before_the_table_is_surveyed(monkeypatch):
    monkeypatch.delattr("nnstat._streaming.stream.survey")
    frame = pl.LazyFrame({"site": [1, 2] * 50, "y": range(100)})
    with pytest.raises(ValueError, match="Did you mean 'site'"):
        nnstat.MLPRegressor(categorical_features=["sit"], **TIGHT).fit(frame, "y")


def test_a_damaged_part_of_a_lazy_frame_is_named(tmp_path):
    pl.DataFrame({"x": range(50), "y": range(50)}).write_parquet(tmp_path / "0.parquet")
    (tmp_path / "1.parquet").write_bytes(b"PAR1 cut short")
    with pytest.raises(ValueError, match=r"1\.parquet"):
        nnstat.MLPRegressor().fit(pl.scan_parquet(tmp_path), "y")
