"""Cells get the values that their writers meant, and doubt is never silent."""

from datetime import date, datetime, time, timedelta

import polars as pl
import pytest

from nnstat import NnstatWarning, read_table
from nnstat._reading import read
from nnstat._reading.options import Options
from nnstat._reading.styles import Precedent

pytestmark = pytest.mark.filterwarnings("error")


def file_of(cells, separator="\t"):
    lines = [f'{row}{separator}"{cell}"' for row, cell in enumerate(cells)]
    return "\n".join([f"row{separator}v", *lines]).encode()


def column(cells, **keywords):
    return read_table(file_of(cells), **keywords)["v"].to_list()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", "+3"], [1, -2, 3]),
        (["-.5", "1e3", "2.", "inf"], [-0.5, 1000, 2, float("inf")]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$1,200.50", "($3.00)", "$(4.00)", "-$5", " $-  "], [1200.5, -3, -4, -5, 0]),
        (["1,5 €", "−2,5 €", "3,5-"], [1.5, -2.5, -3.5]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["3 kg", "4.5kg"], [3, 4.5]),
        (["１．５", "2"], [1.5, 2]),
        (["1", "NA", "?", "#DIV/0!", "***", "-", "NaN", ""], [1, *[None] * 7]),
        (["01234", "98101"], ["01234", "98101"]),
        (["98101"] * 500 + ["01234"], ["98101"] * 500 + ["01234"]),
        (["1"] * 500 + ["2.5"], [1] * 500 + [2.5]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["1st", "2nd", "3rd"], ["1st", "2nd", "3rd"]),
        (["1-5", "6-10"], ["1-5", "6-10"]),
        (["1.2.3", "1.2.10"], ["1.2.3", "1.2.10"]),
        (["None", " low ", "NA", "Na", "-"], ["None", "low", None, "Na", "-"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["WAHR", "FALSCH"], [True, False]),
        (["yes", "Y", "no"], [True, True, False]),
        (["Yes", "No"], ["Yes", "No"]),
        (["F", "M", "T"], ["F", "M", "T"]),
        (["March", "May"], ["March", "May"]),
        (["1.5", ":", "---", ": c", "#SPILL!"], [1.5, *[None] * 4]),
        (["x", "#SPILL!", "#CALC!"], ["x", None, None]),
        (["2:00:35", "26:00:00"], [timedelta(seconds=7235), timedelta(hours=26)]),
        (["1:02.5", "-0:30.25"], [timedelta(seconds=62.5), timedelta(seconds=-30.25)]),
        (["08:30", "1:05 PM", "12:10 am"], [time(8, 30), time(13, 5), time(0, 10)]),
        (["3:1", "2:0"], ["3:1", "2:0"]),
        (["3 s", "4.5 s"], [3, 4.5]),
    ],
)
def test_cells_are_read_as_meant(cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24"),
        *("31 January 2024", "Jan 31st, 2024", "Wed, 31 Jan 2024", "31JAN2024", "2024年1月31日"),
    ],
)
def test_spellings_of_a_date(cell):
    assert column([cell, "NA"]) == [date(2024, 1, 31), None]


@pytest.mark.parametrize(
    "cell",
    ["2024-01-31T13:05:00", "1/31/2024 1:05 PM", "2024-01-31 15:05:00.0+02:00", "31.1.2024 13:05"],
)
def test_spellings_of_a_time(cell):
    assert column([cell]) == [datetime(2024, 1, 31, 13, 5)]


@pytest.mark.parametrize(
    ("cells", "message", "keywords", "values"),
    [
        (["7", "1,234"], "row 2 .*--thousands", {"thousands": ","}, [7, 1234]),
        (["7", "1,234"], "--decimal", {"decimal": ","}, [7, 1.234]),
        (["03/04/2020"], "row 1 .*--date-format", {"date_format": "%d/%m/%Y"}, [date(2020, 4, 3)]),
        (["1.5", "n.d.", "2"], "row 2 .*--missing", {"missing": ["n.d."]}, [1.5, None, 2]),
        (["1.5", "n.d.", "2"], "--dtypes", {"dtypes": {"V": str}}, ["1.5", "n.d.", "2"]),
        (["DE", "NA", "FR"], "row 2 .*--missing", {"missing": "NA"}, ["DE", None, "FR"]),
        (["$1", "$2", "€3"], "row 3", {"dtypes": {"v": pl.String}}, ["$1", "$2", "€3"]),
    ],
)
def test_a_doubt_names_column_row_and_the_keyword_that_settles_it(cells, message, keywords, values):
    with pytest.warns(NnstatWarning, match=f"Column 'v' .*{message}"):
        column(cells)
    assert column(cells, **keywords) == values


def test_flags_after_numbers_are_left_out_with_a_warning():
    with pytest.warns(NnstatWarning, match=r"flags .* row 1 \('78115 b'\)"):
        assert column(["78115 b", "2.5p", "3*", "4 (a)", "5 ep", "6"]) == [78115, 2.5, 3, 4, 5, 6]


def test_a_level_among_small_counts_is_not_lost():
    cells = ["0", "1", "2", "0", "1", "0", "3+"] * 5
    with pytest.warns(NnstatWarning, match="read as text"):
        assert column(cells) == cells


def test_other_columns_settle_a_doubt():
    assert read_table(b"a;b\n1,234;2,5\n").row(0) == (1.234, 2.5)
    assert read_table(b"a;b\n1,234;2.5\n").row(0) == (1234, 2.5)
    assert read_table(b"a;b\n1.234;2.000,5\n").row(0) == (1234, 2000.5)
    assert read_table(b"a,b\n03/04/2020,25/04/2020\n")["a"][0] == date(2020, 4, 3)


def test_overrides():
    assert column(["-999.0", "2.5"], missing=[-999]) == [None, 2.5]
    assert column(["NA", "x"], missing=[]) == ["NA", "x"]
    assert column(["1.234"], thousands=".") == [1234]
    assert column(["007"], dtypes={"v": "number"}) == [7]
    assert column(["45322"], dtypes={"v": pl.Date}) == [date(2024, 1, 31)]
    assert column(["20240131"], date_format="%Y%m%d") == [date(2024, 1, 31)]


@pytest.mark.parametrize(
    "keywords",
    [
        *({"decimal": ";"}, {"separator": "ab"}, {"encoding": "hex"}, {"header": 0}),
        *({"skip_rows": -1}, {"format": "doc"}, {"date_format": "dmy"}, {"dtypes": {"w": str}}),
        *({"dtypes": {"v": "blob"}}, {"decimal": ",", "thousands": ","}),
    ],
)
def test_bad_keywords_are_named(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        column(["1"], **keywords)


@pytest.mark.parametrize(
    ("training", "later", "value"),
    [
        (["1,234.5"], "1,234", 1234),
        (["1,5"], "1,234", 1.234),
        (["1.234,5"], "1.234", 1234),
        (["1.5"], "2,25", 2.25),
        (["25/04/2020"], "03/04/2020", date(2020, 4, 3)),
        (["2020-04-25"], "43924", date(2020, 4, 3)),
        (["A1", "B2", "12"], "12", "12"),
        (["01234", "98101"], "1234", "01234"),
        (["1", "2"], "007", 7),
        (["yes", "no"], "TRUE", "yes"),
        (["true", "false"], "0", False),
        (["0", "1"], "TRUE", 1),
        (["1.5"], "NA", None),
        (["2:00:35"], "08:30", 30_600),
    ],
)
def test_one_row_is_read_as_in_training(training, later, value):
    first = read(file_of(training), Options())
    precedent = Precedent(first.styles, (("row", "v"),), first.separator)
    second = read(file_of([later]).replace(b"v", b" V "), Options(), precedent)
    assert (second.table["V"].to_list(), second.doubts) == ([value], [])


def test_day_counts_are_questioned_under_any_name_and_later_dates_are_read_alike():
    counts = "".join(f"{43466 + 9 * k},{43466 + 9 * k}\n" for k in range(12))
    trained = read(f"built,zip\n{counts}".encode(), Options())
    assert [doubt.column for doubt in trained.doubts] == ["built"]
    precedent = Precedent(trained.styles, (("built", "zip"),), ",")
    later = read(b"built,zip\n2019-01-01,43000\n", Options(), precedent)
    assert later.table.row(0) == (43466, 43000)


def test_a_stray_decimal_mark_is_read_with_a_warning():
    with pytest.warns(NnstatWarning, match="both decimal marks") as caught:
        assert column([*(f"{n},5" for n in range(30)), "3.25"])[-2:] == [29.5, 3.25]
    assert (caught[0].message.kind, caught[0].message.row) == ("mixed_decimal_marks", 31)
