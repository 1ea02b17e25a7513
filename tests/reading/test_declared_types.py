"""What a format stores as a number, a date, a duration or a level is believed."""

import io
import json
import sys
import uuid
from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from polars.testing import assert_frame_equal
from pyarrow import parquet

import nnstat
from nnstat import NnstatWarning, read_table
from nnstat._reading.options import Options
from nnstat._reading.sources.files import whole_folder

pytestmark = pytest.mark.filterwarnings("error::nnstat.NnstatWarning")
ARFF = "@relation r\n@attribute a numeric\n@attribute b {}\n@data\n"


def sheet(rows, merged=(), corner=(1, 1)):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for i, row in enumerate(rows, corner[0]):
        for j, value in enumerate(row, corner[1]):
            cell = book.active.cell(i, j, value)
            cell.data_type = "e" if str(value).startswith("#") else cell.data_type
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        b'{"a":1.234,"b":"1.234,5"}\n{"a":2.345,"b":"2.345,5"}',
        b'{"a":1.234,"b":"2,5"}\n{"a":2.345,"b":"3,5"}\n{"a":"NA","b":"1.000,5"}',
        (ARFF.format("string") + "1.234,'1.234,5'\n2.345,'2.345,5'").encode(),
        sheet([["a", "b"], [1.234, "x"], [2.345, "y"]]),
    ],
    ids=["json", "mixed json", "arff", "sheet"],
)
@pytest.mark.parametrize("keywords", [{}, {"decimal": ","}])
def test_a_stored_number_is_never_regrouped(data, keywords):
    assert read_table(data, **keywords)["a"].to_list()[:2] == [1.234, 2.345]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table", "lists"])
def test_json_as_pandas_writes_it(orient):
    frame = pd.DataFrame({"a": [1, 2, 3], "b": ["x", "y", "z"]})
    text = json.dumps(frame.to_dict("list")) if orient == "lists" else frame.to_json(orient=orient)
    assert read_table(text.encode())["a", "b"].rows() == [(1, "x"), (2, "y"), (3, "z")]


def test_arff_weights_tabs_and_date_patterns():
    head = ARFF.format("{x,y}")
    with pytest.warns(NnstatWarning, match="column 'weight'"):
        table = read_table((head + "1,x,{0.5}\n2,y\n3,x {2}\n{0 4, 1 y}, {0.5}").encode())
    assert table.rows() == [(1, "x", 0.5), (2, "y", 1), (3, "x", 2), (4, "y", 0.5)]
    assert read_table((head + "1\tx\n2\ty").encode()).rows() == [(1, "x"), (2, "y")]
    dated = ARFF.format('date "yy/MM/dd"') + "1,03/04/05\n2,?"
    assert read_table(dated.encode())["b"].to_list() == [date(2003, 4, 5), None]


def test_libsvm_keeps_several_labels_and_queries():
    table = read_table(b"1,3 1:0.5\n2 1:0.2\n1,2 1:0.7")
    assert table.columns == ["label_1", "label_2", "label_3", "x1"]
    assert table.row(0) == (True, False, True, 0.5)
    assert read_table(b"1 qid:1 1:0.5\n0 qid:2 1:0.2")["qid"].to_list() == [1, 2]


def test_a_sheets_times_durations_and_newer_errors():
    rows = [["at", "took", "n"], [time(8, 30), timedelta(hours=2, seconds=35), "#SPILL!"]]
    rows += [[time(14), timedelta(hours=26), 1.5], [time(9, 15, 5), timedelta(days=100), "#CALC!"]]
    assert read_table(sheet(rows)).rows() == [
        (a, b, n if n == 1.5 else None) for a, b, n in rows[1:]
    ]


def test_merged_cells_label_each_row_and_scattered_notes_are_skipped():
    rows = [["region", "town", "n"], ["West", "Bonn", 1], [None, "Köln", 2], ["East", "Jena", 3]]
    notes = [[], [None, "checked by Ada"], [None, None, 17], ["see over"]]
    table = read_table(sheet(rows + notes, ["B4:B5"], corner=(3, 2)))
    assert table.rows() == [("West", "Bonn", 1), ("West", "Köln", 2), ("East", "Jena", 3)]


def test_a_parquet_zone_that_is_no_whole_hour_is_read_in_utc(tmp_path):
    path, times = tmp_path / "t.parquet", pd.date_range("2024-01-01", periods=2, tz="+05:30")
    pd.DataFrame({"t": times}).to_parquet(path)
    for table in (read_table(path), whole_folder(str(tmp_path), Options(), None).table):
        assert table["t"].dt.replace_time_zone(None)[0] == datetime(2023, 12, 31, 18, 30)


@pytest.mark.skipif(pl.__version__.startswith("1."), reason="polars 1 loads no extension types")
def test_parquet_from_pandas_and_arrow(tmp_path):
    path, times = tmp_path / "t.parquet", pd.date_range("2024-01-01", periods=2, tz="+05:30")
    pd.DataFrame({"p": pd.period_range("2024-01", periods=2, freq="M"), "t": times}).to_parquet(
        path
    )
    for table in (read_table(path), whole_folder(str(tmp_path), Options(), None).table):
        assert table["p"].to_list() == [date(2024, 1, 1), date(2024, 2, 1)]
        assert table["t"].dt.replace_time_zone(None)[0] == datetime(2023, 12, 31, 18, 30)
    pd.DataFrame({"week": pd.period_range("2024-01", periods=30, freq="W")}).to_parquet(path)
    with pytest.raises(ValueError, match="'week' holds"):
        nnstat.TableEncoder().fit(read_table(path))
    keys = pa.array([uuid.UUID(int=k).bytes for k in range(30)], pa.uuid())
    parquet.write_table(pa.table({"u": keys, "x": [0.5, 1.5] * 15}), path)
    with pytest.warns(NnstatWarning, match="identifier"):
        nnstat.TableEncoder().fit(read_table(path))


def test_a_delta_table_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(ValueError, match=r"deleted rows.*read_delta"):
        whole_folder(str(tmp_path), Options(), None)


@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream"])
def test_arrow_keeps_its_types(writer):
    table = pl.DataFrame({"zip": ["01", None], "took": [timedelta(1), None], "x": [1.234, 2.0]})
    assert_frame_equal(read_table(getattr(table, writer)(None).getvalue()), table)


@pytest.mark.parametrize("writer", ["write_dta", "write_sav"])
def test_value_labels_become_levels(writer, tmp_path):
    frame = pd.DataFrame(
        {"mood": [2, 1, 3, 2], "age": [31.0, 99, 45, 50], "note": ["a", "", "b", "c"]}
    )
    labels = {"mood": {1: "low", 2: "fair", 3: "high"}, "age": {99: "refused"}}
    missing = {"missing_ranges": {"age": [99]}} if writer == "write_sav" else {}
    getattr(pyreadstat, writer)(frame, tmp_path / "t", variable_value_labels=labels, **missing)
    if missing:
        table = read_table(tmp_path / "t")
    else:
        with pytest.warns(NnstatWarning, match="99 = refused"):
            read_table(tmp_path / "t")
        with pytest.warns(NnstatWarning):
            table = read_table(tmp_path / "t", missing=[99])
    assert table.rows()[:2] == [("fair", 31, "a"), ("low", None, None)]
    assert table["mood"].dtype == pl.Enum(["low", "fair", "high"])


def test_sas_and_the_error_without_its_library(tmp_path, monkeypatch):
    pyreadstat.write_xport(pd.DataFrame({"x": [1.5, None]}), path := tmp_path / "t")
    assert read_table(path)["x"].to_list() == [1.5, None]
    with pytest.raises(ValueError, match="damaged"):
        read_table(path.read_bytes()[:200])
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ValueError, match=r"pip install 'nnstat\[stats\]'"):
        read_table(path)


def test_a_very_wide_table_in_json():
    assert read_table(json.dumps({f"c{at}": "x" for at in range(1001)}).encode()).shape == (1, 1001)


def test_the_memory_that_arff_needs_goes_by_its_rows_and_not_its_header(monkeypatch):
    monkeypatch.setattr("nnstat._reading.limits.check_memory", (needs := []).append)
    head = "".join(f"@attribute a{k} numeric\n" for k in range(300))
    assert read_table(f"@relation r\n{head}@data\n{{7 2}}\n".encode())["a7"].to_list() == [2]
    assert max(needs) < 100_000
