"""How the columns of a frame or an array are taken."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nnstat
from nnstat import MLPRegressor, TableEncoder
from nnstat._table.encoding import for_indicators, learn_encoding
from nnstat._table.frames import as_table

X = np.random.default_rng(0).normal(size=(120, 3))
y = X @ [1, -2, 0.5]
ORDER = ["low", "medium", "high"]


def swapped(array):
    return array.astype(array.dtype.newbyteorder())


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i4"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, np.ma.array])
@pytest.mark.parametrize("model", [MLPRegressor((), random_state=0), nnstat.SVC()], ids=repr)
def test_byte_order_changes_nothing(model, wrap, dtype):
    given = (3 * X).astype(dtype), (y > 0).astype("i4"), 1 + X[:, 0] ** 2
    expected = model.fit(wrap(given[0]), *given[1:]).predict(wrap(given[0]))
    table, *rest = map(swapped, given)
    np.testing.assert_array_equal(model.fit(wrap(table), *rest).predict(wrap(table)), expected)


def test_a_frame_of_the_other_byte_order_can_name_its_target():
    table = pd.DataFrame(swapped(np.column_stack([y, X])), columns=list("yabc"))
    assert MLPRegressor((), alpha=0).fit(table, "y").score(table, swapped(y)) > 0.999


@pytest.mark.parametrize("labels", [[2021, 2022, 2023], [0, 1, 2], ["2021", "2022", "2023"]])
def test_numbers_as_names_are_matched_by_name(labels, tmp_path):
    table = pd.DataFrame(X, columns=labels)
    nnstat.save(MLPRegressor(()).fit(table, y), tmp_path / "m.nnstat")
    model, moved = nnstat.load(tmp_path / "m.nnstat"), table.iloc[:, [2, 0, 1]]
    for new in (moved.rename(columns=int), moved.rename(columns=str), moved.assign(more=1.0)):
        np.testing.assert_allclose(model.predict(new), model.predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", [[2022, 2023, 2024], [2024, 2022, 2023], [2031, 2032, 2033]])
def test_other_numbers_go_by_position_and_are_told(labels):
    model = MLPRegressor(()).fit(pd.DataFrame(X, columns=[2021, 2022, 2023]), y)
    np.testing.assert_allclose(model.predict(pd.DataFrame(X)), model.predict(X))
    with pytest.warns(nnstat.NnstatWarning, match="matched by position"):
        later = model.predict(pd.DataFrame(X, columns=labels))
    np.testing.assert_allclose(later, model.predict(X))


@pytest.mark.parametrize(
    "empty", [pl.DataFrame({"x": [None] * 120}), pd.DataFrame({"x": y * np.nan}), X * np.nan]
)
def test_a_table_without_values_is_refused(empty):
    with pytest.raises(ValueError, match=r"No column of X can be used .*no values"):
        MLPRegressor(()).fit(empty, y)


def test_a_model_that_uses_no_column_has_no_graph(tmp_path):
    pytest.importorskip("onnx")
    model = MLPRegressor(()).fit(np.ones((120, 1)), y)
    with pytest.raises(ValueError, match="No column of X can be used"):
        nnstat.to_onnx(model, tmp_path / "m.onnx")


@pytest.mark.filterwarnings("ignore:Column '(name|id)' is left out")
@pytest.mark.parametrize(
    "others", [{"z": 1.5}, {"z": None}, {"name": [f"n{i}" for i in range(50)]}, {"id": range(50)}]
)
def test_a_count_of_the_rows_is_kept_if_nothing_else_can_be_used(others):
    table = pd.DataFrame({"dose": range(1, 51), **others})
    assert TableEncoder().fit(table).columns_["used"].tolist() == [True, False]


@pytest.mark.parametrize("dtype", [int, object])
def test_a_count_of_the_rows_is_kept_in_an_array(dtype):
    table = np.column_stack([np.arange(1, 121), np.arange(120) % 7]).astype(dtype)
    assert TableEncoder().fit(table).columns_["used"].all()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_streamed_count_that_is_kept_keeps_its_values():
    table = pl.DataFrame({"dose": range(150_000)}).with_columns(z=1.0, y=2.0 * pl.col("dose"))
    model = MLPRegressor((), max_iter=1, memory_limit="1MB").fit(table.lazy(), "y")
    assert abs(model.encoder_.transform(table)[:, 0].mean()) < 0.05


@pytest.mark.filterwarnings("ignore::nnstat.NnstatWarning")
@pytest.mark.parametrize("kind", ["pandas", "polars", "streamed"])
def test_ordered_levels_are_shown_in_their_order(kind, tmp_path):
    codes = np.arange(120) % 3
    table = pl.DataFrame({"g": pl.Series(ORDER * 40, dtype=pl.Enum([*ORDER, "none"]))})
    table = table.with_columns(y=codes + 0.01 * X[:, 0])
    if kind == "pandas":
        table = table.to_pandas().astype({"g": pd.CategoricalDtype(ORDER, ordered=True)})
    model = MLPRegressor((), alpha=0, memory_limit="1MB")
    rows = pl.concat([table] * 800).lazy() if kind == "streamed" else table
    nnstat.save(model.fit(rows, "y"), tmp_path / "m")
    model = nnstat.load(tmp_path / "m")
    assert model.encoder_.get_feature_names_out().tolist() == ["g_high", "g_low", "g_medium"]
    effect = nnstat.explain.effect(model, table, "g")
    assert list(effect["value"]) == ORDER
    np.testing.assert_allclose(effect["effect"], [-1, 0, 1], atol=0.01)
    ticks = nnstat.plot.effect(model, table, "g").get_yticklabels()
    assert [tick.get_text() for tick in ticks] == ORDER


def test_contrasts_follow_the_declared_order_from_the_first_sorted_level():
    levels = ["poor", "fair", "good", "best"]
    table = pl.DataFrame({"g": pl.Series(levels * 30, dtype=pl.Enum(levels))})
    target = np.arange(120) % 4 + 0.01 * X[:, 0]
    model = MLPRegressor((), alpha=0).fit(table, target)
    effects = nnstat.infer(model, table, target).average_effects()
    assert effects["contrast"].to_list() == ["poor vs best", "fair vs best", "good vs best"]
    np.testing.assert_allclose(effects["estimate"], [-3, -2, -1], atol=0.02)


def test_a_streamed_linear_model_has_a_feature_for_each_level_as_far_as_there_is_room():
    table = as_table(np.arange(6000)[:, None] % [3000, 300])
    encoding, _ = learn_encoding(table, np.ones(6000), [0, 1], True)
    with pytest.warns(nnstat.NnstatWarning, match="'x0' has 3,000 levels") as caught:
        assert for_indicators(encoding, True, streamed_rows=6000).n_features == 256 + 300
    assert [each.message.kind for each in caught] == ["pooled_levels"]
