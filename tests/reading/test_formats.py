"""Every format and every kind of source, and the limits on them."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
from datetime import date

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from nnstat import NnstatWarning, read_table
from nnstat._errors import InputError
from nnstat._reading import limits, read
from nnstat._reading.options import Options
from nnstat._reading.styles import Precedent, Style

pytestmark = pytest.mark.filterwarnings("error")

TABLE = pl.DataFrame(
    {
        "zip": ["01234", "98101", None],
        "n": [1, None, 3],
        "x": [1.25e-12, 1234567.891, -2.5],
        "ok": [True, False, True],
        "day": [date(2024, 1, 2), None, date(1999, 12, 31)],
    }
)
CSV = TABLE.write_csv().encode()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return buffer.getvalue()


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", data)
    return buffer.getvalue()


@pytest.mark.parametrize("writer", ["csv", "parquet", "ndjson", "json", "excel"])
def test_formats_are_recognised_by_content(writer, tmp_path):
    path = tmp_path / "table [1].dat"
    with path.open("wb") as stream:
        getattr(TABLE, f"write_{writer}")(stream)
    assert_frame_equal(read_table(path), TABLE, check_exact=True)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_compressed_files_are_unpacked_within_the_limit(pack, monkeypatch):
    assert_frame_equal(read_table(pack(CSV)), TABLE)
    with pytest.raises(ValueError, match="damaged or cut short"):
        read_table(pack(CSV)[:-12])
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 50)
    with pytest.raises(ValueError, match="unpacks to more than"):
        read_table(pack(CSV))


def test_streams_and_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV)))
    for source in ("-", io.BytesIO(CSV), io.StringIO(CSV.decode())):
        assert_frame_equal(read_table(source), TABLE)


def test_a_missing_file_gets_a_suggestion(tmp_path):
    (tmp_path / "sales.csv").write_bytes(CSV)
    with pytest.raises(ValueError, match=r"no such file. Did you mean 'sales.csv'"):
        read_table(tmp_path / "sale.csv")


def test_the_sheet_with_the_table_is_found():
    rows = [["Report"], [], [None, "a", "b"], [None, 1.234, "2,5"], [None, 5.678, "1.000,5"]]
    data = workbook(notes=[["Read me"]], data=rows, empty=[])
    assert read_table(data).rows() == [(1.234, 2.5), (5.678, 1000.5)]
    assert read_table(data, sheet=2, skip_rows=2).columns == ["a", "b"]
    with pytest.raises(ValueError, match="Did you mean 'data'"):
        read_table(data, sheet="date")


def test_several_tables_in_a_workbook_are_a_doubt():
    data = workbook(test=[["a", "b"], [1, 2]], train=[["a", "b"], [3, 4], [5, 6]])
    with pytest.warns(NnstatWarning, match="--sheet train"):
        assert read_table(data).height == 2
    assert read_table(data, sheet="Test").rows() == [(1, 2)]


def test_json_records_may_be_nested_and_uneven():
    table = read_table(b'{"a": 1, "b": {"c": "x"}}\n\n{"d": true, "a": null}\n')
    assert table.to_dict(as_series=False) == {"a": [1, None], "b.c": ["x", None], "d": [None, True]}
    with pytest.raises(ValueError, match="Line 2 is not valid JSON"):
        read_table(b'{"a": 1}\n{"a": }\n')


def test_arff_keeps_its_declared_types():
    data = rb"""% a comment
        @RELATION flats
        @attribute 'floor area' REAL
        @attribute grade {1, 2, 'it\'s, odd'}
        @data
        41.5, 2 % a remark
        ?,'it\'s, odd'
        {0 7}
        {1 'it\'s, odd'}
    """
    table = read_table(data)
    assert table.columns == ["floor area", "grade"]
    assert table.rows() == [(41.5, "2"), (None, "it's, odd"), (7, "1"), (0, "it's, odd")]


def test_libsvm_agrees_with_scikit_learn():
    from sklearn.datasets import load_svmlight_file

    data = b"+1 1:0.5 4:-2e3 # first\n-1\n-1 qid:3 2:7\n"
    features, labels = load_svmlight_file(io.BytesIO(data))
    table = read_table(data)
    assert table.columns == ["label", "qid", "x1", "x2", "x3", "x4"]
    assert table["label"].to_list() == labels.tolist()
    assert (table.drop("label", "qid").to_numpy() == features.toarray()).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a rather long name of a column," * limits.MAX_COLUMNS + b"x\n", "limit is 50,000"),
        (b"1 999999999:1\n", "limit is 50,000"),
        (b"a,b\n1," + b"x" * (limits.MAX_CELL_BYTES + 1), "cell is longer"),
        (b"a,b\n" + b"1,y\n" * 200 + b"1," + b"x" * (limits.MAX_CELL_BYTES + 1), "cell is longer"),
        (bytes(range(256)) * 9, "not text"),
    ],
    ids=["columns", "features", "early cell", "late cell", "binary"],
)
def test_limits_are_stated(data, message):
    with pytest.raises(ValueError, match=message):
        read_table(data)


def misplaced_member():
    """An archive whose directory puts its one file before the start."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", CSV)
    return buffer.getvalue()[:-5] + b"\xff" + buffer.getvalue()[-4:]


@pytest.mark.parametrize(
    ("source", "keywords"),
    [
        (io.TextIOWrapper(io.BytesIO(b"a,b\n\xe9,1\n"), encoding="utf-8"), {}),
        ("a\0b.csv", {}),
        (misplaced_member(), {}),
        (CSV, {"missing": "\udca7"}),
        (CSV, {"date_format": "%d\udca7"}),
        (CSV, {"date_format": "%Q"}),
        (CSV, {"date_format": "%d/%Q"}),
    ],
    ids=["stream", "path", "zip", "marker", "undecoded pattern", "unknown code", "among others"],
)
def test_a_faulty_source_or_keyword_is_the_users_mistake(source, keywords):
    with pytest.raises(InputError):
        read_table(source, **keywords)


def test_a_bug_is_not_taken_for_a_damaged_workbook(monkeypatch):
    monkeypatch.setattr("nnstat._reading.formats.workbook._cells", lambda *_: {}["bug"])
    with pytest.raises(KeyError):
        read_table(workbook(data=[["a", "b"], [1, 2]]))


@pytest.mark.parametrize("index", ["__index_level_0__", "__null_dask_index__"])
def test_row_numbers_in_parquet_are_skipped_unless_a_model_needs_them(index, tmp_path):
    pl.DataFrame({"x": [0.5, 1.5], index: [7, 3]}).write_parquet(path := tmp_path / "t.parquet")
    assert read_table(path).columns == ["x"]
    assert read(path, Options(), Precedent({index: Style("number")})).table.columns == ["x", index]
