"""A categorical column means in a streamed table what it means in memory."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nnstat
from nnstat._estimators.base import fitted

pytestmark = [
    pytest.mark.usefixtures("miniature"),
    pytest.mark.filterwarnings("ignore:A memory limit", "ignore:The fit stopped"),
]

ORDER = ("low", "medium", "high")
LINEAR = "--model mlp --set hidden_layer_sizes=() --set alpha=0 --set max_iter=1"


def grades(rows):
    codes = np.arange(rows) * 3 // rows
    return pl.DataFrame(
        {
            "grade": pl.Series(ORDER, dtype=pl.Enum(ORDER)).gather(codes),
            "day": pl.Series([f"2024-0{1 + row % 6}-01" for row in range(rows)]),
            "y": codes + np.random.default_rng(0).normal(0, 0.1, rows).round(2),
        }
    ).cast({"day": pl.Categorical})


def columns_of(model):
    return [(column.kind, column.order) for column in fitted(model).encoding.columns]


def write_parts(table, first, second):
    """The first part has the low and some medium grades, and the second the rest."""
    Path("parts").mkdir()
    halves = table.cast({"grade": pl.String}).iter_slices(table.height // 2)
    for number, (half, levels) in enumerate(zip(halves, (first, second), strict=True)):
        half.cast({"grade": pl.Enum(levels)}).write_parquet(f"parts/{number}.parquet")


@pytest.mark.parametrize("rows", [300, 6000])
@pytest.mark.parametrize("source", ["lazy", "dask", "dask with unknown levels"])
def test_a_frame_keeps_its_categories_and_their_order(source, rows):
    frame = grades(rows).lazy()
    if source != "lazy":
        dask = pytest.importorskip("dask.dataframe")
        whole = grades(rows).to_pandas().astype({"grade": pd.CategoricalDtype(ORDER, True)})
        frame = dask.from_pandas(whole, npartitions=2)
    if source == "dask with unknown levels":
        own = frame["grade"].map_partitions(lambda cells: cells.cat.remove_unused_categories())
        frame = frame.assign(grade=own.cat.as_unknown())
    model = nnstat.MLPRegressor((), alpha=0, max_iter=1, memory_limit="1MB").fit(frame, "y")
    assert columns_of(model) == [("category", ORDER), ("category", ())]


@pytest.mark.parametrize("flags", ["", "--dtypes grade=text", "--model svm --set C=1"])
@pytest.mark.parametrize(
    ("first", "second", "order"),
    [(ORDER, ORDER, ORDER), (ORDER[:2], ORDER[1:], ORDER), (ORDER, ORDER[::-1], ())],
)
def test_a_folder_keeps_the_order_on_which_its_parts_agree(cli, first, second, order, flags):
    is_svm = "svm" in flags
    write_parts(grades(120 if is_svm else 6000), first, second)
    cli(f"fit parts --target y {'--set gamma=1' if is_svm else LINEAR} {flags}")
    assert columns_of(nnstat.load("parts.nnstat")) == [("category", order), ("category", ())]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_dates_that_are_declared_as_text_stay_levels_in_a_stream(cli, name):
    table = grades(6000).drop("grade").with_columns(pl.col("day").cast(str).str.to_date())
    table.write_csv("t.csv")
    table.write_parquet("t.parquet")
    done = cli(f"fit {name} --target y {LINEAR} --dtypes day=text --memory-limit 1MB")
    assert "Streaming" in done.out
    assert columns_of(nnstat.load("t.nnstat")) == [("category", ())]


def test_a_given_marker_is_missing_in_a_categorical_column(tmp_path):
    grades(6).write_parquet(path := tmp_path / "t.parquet")
    table = nnstat.read_table(path, missing=["medium", "2024-01-01"])
    assert table.null_count().row(0) == (2, 1, 0) and table.schema == grades(6).schema
