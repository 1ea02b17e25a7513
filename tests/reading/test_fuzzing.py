"""Any bytes give a table or our own error, and any table survives being saved."""

import csv
import io
from contextlib import suppress
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnstat import read_table
from nnstat._errors import InputError
from nnstat._reading.formats.standard_csv import standard_grid

pytestmark = pytest.mark.filterwarnings("ignore::nnstat.NnstatWarning")

fuzz = settings(max_examples=120, deadline=None, derandomize=True, database=None)

PIECES = [
    *(",", ",", ";", "\t", " ", "\n", "\n", "\n", "\r", '"', "'", "#", "%", "$", "(", ")", "-"),
    *("a", "b", "é", "0", "1", "007", "2.5", "1,234", "NA", "true", "Total", "3/4/2020", "12:30"),
    *("2020-01-31", "1:2", "{", "}", "^a.*$", "*", "sep=", "\0", "1e999", "Jan"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
keywords = st.fixed_dictionaries(
    {},
    optional={
        "header": st.booleans(),
        "skip_rows": st.integers(0, 2),
        "decimal": st.sampled_from(".,"),
        "missing": st.just(["a", "1"]),
    },
)


def saved(writer):
    buffer = io.BytesIO()
    getattr(pl.DataFrame({"a": [1, 2], "b": ["x", "y"]}), writer)(buffer)
    return buffer.getvalue()


SAMPLES = [
    *map(saved, ("write_parquet", "write_excel", "write_ndjson")),
    b"@relation r\n@attribute a numeric\n@attribute b {x,y}\n@data\n1,x\n{0 2, 1 y}\n",
    b"1 1:0.5 3:2\n-1 2:1\n",
]


@fuzz
@given(st.binary(max_size=60) | texts.map(str.encode), keywords)
def test_any_text_gives_a_table_or_our_error(data, keywords):
    with suppress(InputError):
        assert read_table(data, **keywords).height > 0


@fuzz
@given(st.sampled_from(SAMPLES), st.floats(0, 1), st.binary(max_size=4), st.integers(0, 4))
def test_a_damaged_file_gives_a_table_or_our_error(sample, place, patch, lost):
    at = int(place * len(sample))
    with suppress(InputError):
        assert read_table(sample[:at] + patch + sample[at + lost :]).height > 0


@fuzz
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(10**12), 10**12),
            st.none() | st.floats(allow_nan=False, allow_infinity=False),
            st.text('abé ,;"\n', max_size=6).map(lambda text: f"x{text}z"),
            st.booleans(),
            st.dates(date(1900, 1, 1), date(2200, 1, 1)),
        ),
        min_size=1,
        max_size=8,
    ),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_saved_table_comes_back(rows, separator, line_end, encoding, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([("count", "size", "label", "flag", "day"), *rows])
    stated = encoding if encoding == "cp1252" else None  # Random letters are in no language.
    assert read_table(text.getvalue().encode(encoding), encoding=stated).rows() == rows


@fuzz
@given(st.lists(st.sampled_from([",", ",", "\n", "\r\n", '"', '""', '"a,\nb"', "x", "é"])))
def test_uneven_lines_are_split_as_the_csv_module_splits_them(pieces):
    text = "".join(pieces)
    grid = standard_grid(text.encode(), ",", 0)
    assert grid or not text or '"' in text, "Only quotes may make it decline."
    if grid:
        reader, wanted, line = csv.reader(io.StringIO(text, newline=""), strict=True), [], 1
        for fields in reader:
            wanted.append((line, [field or None for field in fields]))
            line = reader.line_num + 1
        rows = zip(grid.lines, grid.cells.rows(), grid.fields, strict=True)
        assert [(line, list(cells[:count])) for line, cells, count in rows] == wanted


@fuzz
@given(
    odd=st.sampled_from([" a", "a ", "a\t", '" a"', '""', '"a\n"', "é", "NA", "nan", "?", "b b"]),
    column=st.integers(0, 2),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_one_odd_cell_in_a_long_file_is_read_as_in_a_short_one(odd, column, line_end):
    row, usual = ["red"] * 3, [f"red{k},green{k},blue" for k in range(300)]
    row[column] = odd
    short, long = (
        read_table(line_end.join(["u,v,w", *usual[:n], ",".join(row), *usual[-n:]]).encode())
        for n in (3, 300)
    )
    assert long.row(300) == short.row(3)
