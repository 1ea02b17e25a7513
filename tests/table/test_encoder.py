import datetime as dt
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

from nnstat import MLPClassifier, MLPRegressor, NnstatWarning, TableEncoder
from nnstat._estimators.base import fitted

N = 60
rng = np.random.default_rng(0)
MIXED = pl.DataFrame(
    {
        "size": pl.Series(rng.normal(5, 2, N)).scatter([3, 9], None),
        "colour": pl.Series(rng.choice(["red", "green", "blue"], N)).scatter([4], None),
        "flag": rng.random(N) < 0.5,
        "day": [dt.date(2020, 1, 1) + dt.timedelta(11 * k) for k in range(N)],
        "count": rng.integers(5, size=N),
    }
)
del rng


def described(table, **settings):
    with warnings.catch_warnings(action="ignore"):
        columns = TableEncoder(**settings).fit(table).columns_
    return {row["variable"]: (row["kind"], row["used"]) for row in columns.to_dicts()}


def test_numbers_are_scaled_as_scikit_learn_scales_them(rng):
    X, weights = rng.lognormal(size=(N, 19)), rng.integers(3, size=N)
    X[weights == 0] *= 1.5
    expected = StandardScaler().fit(X, sample_weight=weights).transform(X)
    with warnings.catch_warnings(action="ignore"):
        assert_allclose(
            TableEncoder().fit(X, sample_weight=weights).transform(X), expected, atol=1e-12
        )


@given(
    arrays(float, (12, 2), elements=st.integers(-50, 50).map(float) | st.just(np.nan)),
    st.sampled_from([1e-200, 1e-7, 3.0, 1e12, 1e200]),
    st.integers(-1000, 1000),
)
def test_features_do_not_depend_on_units(X, factor, offset):
    assert_allclose(
        TableEncoder().fit_transform((X + offset) * factor),
        TableEncoder().fit_transform(X),
        atol=1e-9,
    )


@given(
    st.lists(
        st.sampled_from(["a", "B", "b", "é", "None", "007", "7", None]), min_size=2, max_size=9
    )
)
def test_each_level_has_a_feature_of_its_own(values):
    features = TableEncoder().fit_transform(
        pl.DataFrame({"v": pl.Series(["z", *values]), "n": 1.0})
    )[1:, 1:]
    assert_array_equal(features @ features.T, np.equal.outer(np.array(values), np.array(values)))


@given(st.permutations(MIXED.columns), st.permutations(range(N)))
def test_the_order_of_columns_and_rows_does_not_matter(names, rows):
    encoder = TableEncoder().fit(MIXED)
    moved = MIXED[rows].select(names).with_columns(extra=pl.lit("ignored"))
    assert_array_equal(encoder.transform(moved), encoder.transform(MIXED)[rows])


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t.to_pandas(),
        lambda t: t.to_pandas().convert_dtypes(),
        lambda t: t.to_pandas().astype({"colour": "category"}),
        lambda t: t.to_pandas().astype(object),
        lambda t: t.to_pandas(use_pyarrow_extension_array=True),
        pytest.param(
            lambda t: t.to_pandas().assign(
                day=lambda d: d.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
            ),
            marks=pytest.mark.filterwarnings("ignore:Column 'day' is in the time zone"),
        ),
        lambda t: t.cast(
            {"colour": pl.Categorical, "day": pl.Datetime("ns"), "count": pl.Decimal(5, 1)}
        ),
        lambda t: t.lazy(),
        lambda t: pa.table(t),
        lambda t: [list(row) for row in t.rows()],
    ],
)
def test_every_kind_of_table_gives_the_same_features(convert):
    expected = TableEncoder().fit_transform(MIXED)
    assert_allclose(TableEncoder().fit_transform(convert(MIXED)), expected, atol=1e-12)
    assert_allclose(TableEncoder().fit(MIXED).transform(convert(MIXED)), expected, atol=1e-12)


def test_features_are_named_and_missing_values_flagged():
    encoder = TableEncoder().fit(MIXED)
    features = dict(zip(encoder.get_feature_names_out(), encoder.transform(MIXED).T, strict=True))
    assert list(features) == [
        *("size", "flag", "day", "day_sin_year", "day_cos_year", "count", "size_missing"),
        *("colour_blue", "colour_green", "colour_red", "colour_missing"),
    ]
    assert np.flatnonzero(features["size_missing"]).tolist() == [3, 9]
    assert features["size"][3] == 0


def test_a_weekly_pattern_in_dates_is_learned():
    days = pl.date_range(dt.date(2021, 1, 1), dt.date(2021, 6, 1), eager=True).to_frame("day")
    weekend = days["day"].dt.weekday() > 5
    model = MLPClassifier(random_state=0).fit(days[:120], weekend[:120])
    assert model.score(days[120:], weekend[120:]) == 1


def test_text_is_read_as_the_column_was_in_training():
    encoder = TableEncoder(categorical_features=["count"]).fit(MIXED)
    as_text = MIXED.cast(pl.String).with_columns(pl.col("colour").str.to_uppercase() + " ")
    assert_allclose(encoder.transform(as_text.rename({"size": " SIZE"})), encoder.transform(MIXED))
    assert_array_equal(encoder.transform(MIXED.cast({"count": float})), encoder.transform(MIXED))


def test_identifiers_and_free_text_are_left_out_with_a_warning(rng):
    table = MIXED.with_columns(
        customerId=pl.Series(rng.permutation(N) * 7),
        number=pl.int_range(1, N + 1),
        code=pl.Series([f"c{k}" for k in range(N)]),
        note=pl.Series([f"note number {k % 50}" for k in range(N)]),
        year=pl.int_range(1950, 1950 + N),
        paid=pl.Series(rng.permutation(N)),
        same=pl.lit("x"),
        three=3,
        nothing=None,
    )
    kinds = described(table)
    assert {name: kind for name, (kind, used) in kinds.items() if not used} == {
        **dict.fromkeys(["customerId", "number", "code"], "identifier"),
        "note": "text",
        "same": "category",
        "three": "number",
        "nothing": "empty",
    }
    assert described(table, categorical_features=["code"])["code"] == ("category", True)
    with pytest.warns(NnstatWarning, match="is left out") as caught:
        encoder = TableEncoder().fit(table)
    assert len(caught) == 4
    needed = table.select(name for name, (_, used) in kinds.items() if used)
    assert_array_equal(encoder.transform(needed), encoder.transform(table))


def test_numbers_with_a_stray_word_are_pointed_out():
    table = MIXED.with_columns(mass=pl.Series([*map(str, range(N - 1)), "n.d."]))
    with pytest.warns(NnstatWarning, match=r"'mass'.*numbers but for 'n\.d\.'"):
        TableEncoder().fit(table)


def test_unseen_levels_are_counted_and_read_as_the_average_level():
    encoder = TableEncoder().fit(MIXED)
    new = MIXED[:3].with_columns(colour=pl.Series(["mauve", "red", "teal"]))
    with pytest.warns(NnstatWarning, match="'colour' has 2 rows.*'mauve', 'teal'"):
        features = encoder.transform(new)
    assert_allclose(features[0, -4:], encoder.transform(MIXED)[:, -4:].mean(axis=0))


def test_new_missing_and_far_values_are_counted():
    encoder = TableEncoder().fit(MIXED)
    with pytest.warns(NnstatWarning, match=r"missing values.*'count' \(2 rows\)"):
        encoder.transform(MIXED[:2].with_columns(count=None))
    with pytest.warns(NnstatWarning, match=r"far outside.*'size' \(1 row\)"):
        encoder.transform(MIXED[:1].with_columns(size=5000))


@pytest.mark.filterwarnings("ignore:Column .x0. holds 1,000 different numbers")
def test_the_rarest_of_very_many_levels_share_a_feature():
    codes = np.concatenate([np.arange(1000), np.full(50, 999)])[:, None]
    with pytest.warns(NnstatWarning, match="the rarest 745 .* share one feature"):
        encoder = TableEncoder(categorical_features=[0]).fit(codes)
    totals = dict(
        zip(encoder.get_feature_names_out(), encoder.transform(codes).sum(axis=0), strict=True)
    )
    assert (len(totals), totals["x0_999"], totals["x0_other"]) == (256, 51, 745)


def test_a_large_sparse_matrix_is_scaled_and_stays_sparse():
    X = scipy.sparse.random(
        20_000, 2000, 0.001, format="csr", random_state=np.random.default_rng(0)
    )
    difference = TableEncoder().fit_transform(X) - StandardScaler(with_mean=False).fit_transform(X)
    assert abs(difference).max() < 1e-9


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (MIXED.drop("count"), "missing 'count'"),
        (
            MIXED.with_columns(size=pl.Series([1, np.inf] * 30, strict=False, dtype=pl.Float64)),
            "'size' has an infinite value in row 2",
        ),
        (MIXED.with_columns(size=pl.lit("big")), "'size' has 'big' in row 1"),
        (MIXED.with_columns(day=pl.lit("03/04/2020")), "'day' has '03/04/2020' in row 1"),
        (MIXED.with_columns(day=18000), "'day' has '18000'"),
        (MIXED.with_columns(size=pl.col("day")), "'size' holds dates"),
        (MIXED.to_pandas().set_axis(["size"] * 5, axis=1), "duplicate column names: 'size'"),
        (np.ones((2, 3)), "X has 3 features.*expecting 5"),
        (MIXED[:0], "0 rows"),
    ],
)
def test_a_table_that_does_not_suit_is_refused_with_the_cause(table, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit(MIXED).transform(table)


@pytest.mark.parametrize(
    ("kind", "X", "y", "weights", "message"),
    [
        (MLPRegressor, MIXED, "sise", None, "no column 'sise'. Did you mean 'size'"),
        (MLPRegressor, MIXED, "size", None, "'size' is missing .* in 2 rows, first in row 4"),
        (MLPClassifier, MIXED, "colour", None, "'colour' is missing"),
        (MLPClassifier, [[1], [2], [3]], ["a", np.nan, "b"], None, "missing"),
        (MLPRegressor, MIXED.drop_nulls(), "colour", None, "not a number"),
        (MLPRegressor, [[1], [2]], [1, np.inf], None, "infinite value or NaN in row 2"),
        (MLPRegressor, [[1], [-np.inf]], [1, 2], None, "'x0' has an infinite value in row 2"),
        (MLPRegressor, [[1], [2]], [1, 2, 3], None, "2 rows and y has 3"),
        (MLPClassifier, [[1], [2]], ["a", "a"], None, r"one class only \('a'\)"),
        (
            MLPClassifier,
            [[1], [2]],
            ["a", "b"],
            [1, 0],
            "one class only among the rows of positive",
        ),
        (MLPRegressor, [[1], [2]], [1, 2], [1, -1], "weight in row 2 is -1"),
        (MLPRegressor, [[1], [2]], [1, 2], [0, 0], "All weights are zero"),
        (MLPRegressor, [["a"], ["a"]], [1, 2], None, "No column of X can be used"),
    ],
)
def test_bad_training_data_is_refused_with_the_cause(kind, X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(X, y, weights)


def test_pandas_gets_pandas_back_unchanged_and_a_shuffled_index_a_warning(rng):
    frame, y = MIXED.to_pandas(), pd.Series(rng.normal(size=N))
    before = frame.copy()
    with pytest.warns(NnstatWarning, match="different order"):
        model = MLPRegressor((), alpha=1.0).fit(frame, y[::-1])
    pd.testing.assert_frame_equal(frame, before)
    assert isinstance(model.columns_, pd.DataFrame)
    assert list(model.columns_) == ["variable", "kind", "used", "reason"]


def test_a_model_knows_its_training_rows_in_any_order():
    table = MIXED.with_columns(three=3.0)
    model = MLPRegressor((), alpha=1.0).fit(table, "count")
    assert fitted(model).trained_on(table.reverse().drop("three").to_pandas())
    assert not fitted(model).trained_on(table[1:])
    assert not fitted(model).trained_on(table.with_columns(pl.col("colour").reverse()))
