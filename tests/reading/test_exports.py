"""Tables among the preambles, headers and notes of offices and instruments."""

import csv
import io
import warnings
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnstat import NnstatWarning, read_table
from nnstat._reading import read
from nnstat._reading.options import Options
from nnstat._reading.sources import text as text_source
from nnstat._reading.styles import Precedent

pytestmark = pytest.mark.filterwarnings("error")

VALUES = {
    "count": lambda k: 7 * k % 23,
    "size": lambda k: None if k % 7 == 5 else k % 11 + 0.25,
    "day": lambda k: date(2020, 1 + k % 12, 13 + k % 15),
    "town": lambda k: ["Bonn", "San Diego", "Köln, east"][k % 3],
    "name": lambda k: f"plot {chr(97 + k % 26)}{k}",
}
LINES = {
    "title": lambda k, width: ["Monthly figures of the whole region"],
    "prose": lambda k, width: [f"These are provisional figures of round {k}", " and may change."],
    "quoted": lambda k, width: [f'They said "wait, please" in note {k}\nand went on for two lines'],
    "setting": lambda k, width: [f"Setting {k}", ["on", k, "2024-05-01", "m/s"][k % 4]],
    "keyed": lambda k, width: [f"Key {k}:", k],
    "comment": lambda k, width: [f"# line {k}"],
    "wide": lambda k, width: [
        f"part {k} of a very wide line",
        *(f"w{j}" for j in range(2 * width + 9)),
    ],
    "rule": lambda k, width: ["__________"],
}
blocks = st.lists(
    st.tuples(st.sampled_from(list(LINES)), st.sampled_from([1, 1, 3, 8, 400])), max_size=3
)


def surrounding(chosen, width, first=0):
    return [LINES[kind](first + k, width) for kind, count in chosen for k in range(count)]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    names=st.lists(st.sampled_from(list(VALUES)), min_size=3, max_size=5, unique=True),
    n_rows=st.sampled_from([4, 30, 700]),
    above=blocks,
    below=blocks,
    gaps=st.tuples(st.integers(0, 2), st.integers(0, 2)),
    has_units=st.booleans(),
    is_padded=st.booleans(),
    separator=st.sampled_from(",;\t"),
)
def test_a_table_comes_back_from_any_wrapping(
    names, n_rows, above, below, gaps, has_units, is_padded, separator
):
    rows, width = [tuple(VALUES[name](k) for name in names) for k in range(n_rows)], len(names)
    units = [["" if name in ("town", "name") else "[cm]" for name in names]] * has_units
    lines = [*surrounding(above, width), *[[]] * gaps[0], names, *units, *rows, *[[]] * gaps[1]]
    # A padded key and value right under the table would be a row with missing values.
    lines += [[]] * is_padded + surrounding(below, width, 1000)
    widest, text = max(map(len, lines)) * is_padded, io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*r, *[""] * (widest - len(r))] for r in lines)
    with warnings.catch_warnings(action="ignore"):
        table = read_table(text.getvalue().encode())
    assert (table.columns, table.rows()) == (names, rows)


def test_the_reading_says_which_lines_were_what():
    reading = read(
        b"Rents\nof 2024\n\ntown,rent\nBonn,1.5\nUlm,2.5\n\nSource: a survey\n", Options()
    )
    assert [guess.text for guess in reading.guesses][2:] == [
        "names in line 4",
        "skipped 2 lines above the table, from line 1 ('Rents')",
        "skipped 1 line below the table, from line 8 ('Source: a survey')",
        "data in lines 5 to 6",
    ]


def test_keys_and_values_as_wide_as_a_table_whose_first_column_changes_its_spelling():
    keys = "Title,An index\nUnit,per cent\nRelease date,15-02-2023\nNotes,\n"
    years = "".join(f"{1990 + k},{k}.5\n" for k in range(14))
    months = "".join(f"{1990 + k // 2} {['JAN', 'JUL'][k % 2]},{k}.5\n" for k in range(60))
    table = read_table((keys + years + months).encode())
    assert (table.height, table.row(0), table.row(-1)) == (74, ("1990", 0.5), ("2019 JUL", 59.5))


@pytest.mark.parametrize(
    "top",
    [",2019,,2020,\ntown,men,women,men,women", "town,2019,2019,2020,2020\n,men,women,men,women"],
)
def test_header_rows_join_into_names_where_none_is_enough(top):
    table = read_table(f"Residents\n\n{top}\nBonn,1.5,2,3,4\nUlm,5.5,6,7,8\n".encode())
    assert table.columns == ["town", "2019 men", "2019 women", "2020 men", "2020 women"]


def test_a_surveys_questions_and_codes_are_left_out():
    text = "id,age,score\nWho are you?,How old are you?,How did you like it?\n"
    text += (
        '"{""ImportId"":""a""}","{""ImportId"":""b""}","{""ImportId"":""c""}"\nR_1,31,4\nR_2,45,5\n'
    )
    with pytest.warns(NnstatWarning, match="units or labels"):
        table = read_table(text.encode())
    assert table.to_dict(as_series=False) == {
        "id": ["R_1", "R_2"],
        "age": [31, 45],
        "score": [4, 5],
    }


def test_a_second_table_is_named_with_the_way_to_it():
    data = b"a,b,c\n1,2,3\n4,5,6\n7,8,9\n\nx,y,z\n1.5,2,3\n2.5,3,4\n"
    with pytest.warns(NnstatWarning, match="Line 6 .* another table.*--skip-rows 5"):
        assert read_table(data).height == 3
    assert read_table(data, skip_rows=5).columns == ["x", "y", "z"]
    assert read_table(data, skip_rows=0).height == 3


def test_aligned_cells_may_hold_spaces_or_nothing():
    lines = [
        "rank team         rain",
        "   1 Ohio St       2.5",
        "   2 Oregon",
        "  10 New Mexico   12.0",
    ]
    table = read_table("\n".join(["Final standings", "", *lines, ""]).encode())
    assert table.rows() == [(1, "Ohio St", 2.5), (2, "Oregon", None), (10, "New Mexico", 12.0)]


def test_marks_and_remarks_after_readings_are_left_out_with_a_warning():
    text = "A station\n year  rain   sun\n 1948  85.0   ---\n 1949  26.0* 40.1\n"
    text += " 1950  14.0  29.4#  Provisional\n"
    with pytest.warns(NnstatWarning) as seen:
        table = read_table(text.encode())
    assert table.rows() == [(1948, 85.0, None), (1949, 26.0, 40.1), (1950, 14.0, 29.4)]
    assert {each.message.kind for each in seen} == {"remarks", "flagged_numbers"}


def test_zeros_pad_readings_where_decimals_have_them_too():
    data = b";Logger\n;Plot\tCO2\tTemp\tFlow\tzip\n"
    data += b"40\t00414\t043.4\t+00.10\t01234\n41\t00415\t043.5\t-00.20\t01235\n"
    assert read_table(data).row(0) == (40, 414, 43.4, 0.1, "01234")


def test_lines_without_columns_are_called_so():
    text = "".join(
        f"{'A long name':30}{k:3}   x\n{'B' * k:12}  7  8 {' 9' * k}\n" for k in range(1, 9)
    )
    with pytest.warns(NnstatWarning, match="No columns were found"):
        assert read_table(text.encode()).width == 1


def test_a_quote_left_open_above_the_table_does_no_harm():
    assert read_table(b'"Rents of 2024\ntown,rent\nBonn,1.5\n"Ulm",2.5\n').rows()[1] == ("Ulm", 2.5)


@pytest.mark.parametrize("cell", ["1", "word", "2020-01-31"])
@pytest.mark.parametrize("separator", [",", " "])
def test_a_file_may_have_over_a_thousand_columns(cell, separator):
    lines = [[f"c{at}" for at in range(1001)], [cell] * 1001, [cell] * 1001]
    assert read_table("\n".join(map(separator.join, lines)).encode()).shape == (2, 1001)


def test_a_streamed_file_may_have_a_preamble_longer_than_its_first_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(text_source, "BLOCK_BYTES", 2**19)
    table = pl.DataFrame({"x": range(40_000), "y": 2.25, "z": -1.5})
    settings = "".join(f"setting {k}: value {k}\n" for k in range(12_000))
    (path := tmp_path / "log.csv").write_text(f"{settings}\n{table.write_csv()}")
    pieces = list(text_source.TextFile(str(path), "log", Options(), Precedent()).pieces(3))
    assert len(pieces) > 1
    assert pl.concat(piece.table for piece in pieces).equals(table)
