"""A file as people save it gives the same table as a clean one."""

import polars as pl
import pytest

from nnstat import NnstatWarning, read_table

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "town,rooms,rent\n"
BODY = "Bonn,2,640.5\nJena,3,710.25\nKöln,1,580.0\nBonn,4,1200.75\n"
CLEAN = HEADER + BODY
ROWS = [("Bonn", 2, 640.5), ("Jena", 3, 710.25), ("Köln", 1, 580.0), ("Bonn", 4, 1200.75)]


def numbered(header):
    return header + "".join(f'"{n}",{line}\n' for n, line in enumerate(BODY.splitlines(), 1))


SAME = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no final line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "padded": CLEAN.replace(",", " , "),
    "space before a quote": CLEAN.replace(",3,", ', "3",'),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Rents of 2024\n\n" + CLEAN,
    "title with a comma": "Rents, by town\n" + CLEAN,
    "padded title": "Rents,,\n,,\n" + CLEAN,
    "details": "Exported,2024-05-01\nBy,Ada\n\n" + CLEAN,
    "comments": "# one, two, three\n# four\n" + CLEAN,
    "group names": "Place,Flat,\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "notes": CLEAN + "\nSource: a survey, 2024\nAll in euros\n",
    "padded note": CLEAN + "Source: a survey,,\n",
    "blank rows": "\n" + CLEAN.replace("Jena", ",,\n  \n\nJena") + ",,\n\n",
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after each row": HEADER + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("Köln", "\nThe west\n" + HEADER + "Köln"),
    "row numbers": numbered('"",' + HEADER),
    "row numbers without a name": numbered(HEADER),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_awkward_files_give_the_clean_table(text):
    table = read_table(text.encode())
    assert table.columns == ["town", "rooms", "rent"]
    assert table.rows() == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings_are_recognised(encoding):
    assert read_table(CLEAN.encode(encoding)).rows() == ROWS


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [
        ("cp1252", "£12 in Orléans"),
        ("cp932", "東京の平均気温"),
        ("cp949", "서울특별시 강남구"),
        ("gb18030", "北京市的人口数量"),
    ],
)
def test_a_code_page_is_read_with_a_warning_that_shows_the_text(encoding, cell):
    data = f"place,n\n{cell},1\n{cell},2\n".encode(encoding)
    with pytest.warns(NnstatWarning, match=f"not Unicode.*{cell}.*--encoding {encoding}"):
        assert read_table(data).rows() == [(cell, 1), (cell, 2)]


def test_cyrillic_is_found_where_it_is_the_machines_own(monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "cp1251")
    with pytest.warns(NnstatWarning, match="Москва|город"):
        read_table("город,цена\nМосква,1\nНовосибирск,2\n".encode("cp1251"))


def test_an_uncertain_encoding_is_named_and_can_be_set():
    data = "город,цена\nМосква,1\nНовосибирск,2\nЕкатеринбург,3\n".encode("cp1251")
    with pytest.warns(NnstatWarning, match="--encoding"):
        read_table(data)
    assert read_table(data, encoding="cp1251").row(0) == ("Москва", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Total,10,3131.5\n", "Line 6 .* totals"),
        (HEADER + ",-,EUR\n" + BODY, "Line 2 .* units"),
        (CLEAN.replace("Köln,1,580.0", "Köln,1 580.0"), None),
        (CLEAN.replace("Bonn,4,1200", "Bonn,4 1200"), "Line 5 .* two numbers"),
        (CLEAN.replace("Köln", "The west\nKöln"), "line 4 .* left out"),
    ],
)
def test_rows_that_are_dropped_or_mended_are_named(text, message):
    with pytest.warns(NnstatWarning, match=message or "fields instead of 3"):
        table = read_table(text.encode())
    assert message is None or table.rows() == ROWS


@pytest.mark.parametrize(
    ("text", "columns", "height"),
    [
        (BODY, ["column_1", "column_2", "column_3"], 4),
        ("1.5,2\n2.5,3\n", ["column_1", "column_2"], 2),
        ("a,x\nb,y\na,y\nb,x\n", ["column_1", "column_2"], 4),
        ("size,colour\nbig,red\nsmall,red\n", ["size", "colour"], 2),
        ("land,2019,2020\nPeru,1.5,2.5\nChad,3.5,4.5\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n0.5,0.25,7.5\n1.5,2.5,3.5\n", ["0", "1", "2"], 2),
        ("rent\n1,5\n2,25\n", ["rent"], 2),
        ("home town\nNew York\nSan Diego\n", ["home town"], 2),
        ("x\n1\n\n3\n\n", ["x"], 3),
        ("#,x\n1,5\n2,6\n", ["#", "x"], 2),
        ("# x,y\n1,5\n2,6\n", ["# x", "y"], 2),
        (",mpg\nFiat,32.4\nVolvo,21.4\n", ["column_1", "mpg"], 2),
        ("a,b,c\nu,,\n", ["a", "b", "c"], 1),
        ("a,b,c\nNA,NA,NA\n1,2,3\n4,5,6\n", ["a", "b", "c"], 3),
        (CLEAN + "Ulm,,\n", ["town", "rooms", "rent"], 5),
    ],
)
def test_names_and_records_are_told_apart(text, columns, height):
    table = read_table(text.encode())
    assert (table.columns, table.height) == (columns, height)


@pytest.mark.parametrize(
    ("middle", "rows"),
    [
        ("", []),
        ("\n", []),
        (",,\n", []),
        (HEADER, []),
        (" Ulm ,NA,nan\n", [("Ulm", None, None)]),
        ("Ulm,2.5,\n", [("Ulm", 2.5, None)]),
    ],
)
def test_the_middle_of_a_long_file_is_read_with_the_same_care(middle, rows):
    table = read_table((HEADER + BODY * 50 + middle + BODY * 50).encode())
    assert table.rows() == ROWS * 50 + rows + ROWS * 50


def test_a_code_or_a_short_row_in_the_middle_of_a_long_file_is_noticed():
    assert read_table((HEADER + BODY * 50 + "Ulm,007,1\n" + BODY * 50).encode())[200, 1] == "007"
    with pytest.warns(NnstatWarning, match="Line 202 has 2 fields"):
        read_table((HEADER + BODY * 50 + "Ulm,7\n" + BODY * 50).encode())


@pytest.mark.parametrize(
    "text",
    ["town,rent\nBonn,1\n\nJena,n.d.\n", ",town,rent\nu,Jena,n.d.\n"],
)
def test_a_record_with_a_stray_word_is_not_taken_for_the_header(text):
    with pytest.warns(NnstatWarning, match="'rent' has text"):
        read_table((text + ("v," * text.startswith(",") + "Ulm,2.5\n") * 8).encode())


def test_names_that_polars_would_take_for_patterns_are_changed():
    assert read_table(b"^a.*$,*,ab\n1,2,3\n").rows() == [(1, 2, 3)]


def test_keywords_override_the_layout():
    table = read_table(b"x;y\n1;2\n3;4\n5;6\n", separator=";", skip_rows=1, header=True)
    assert table.to_dict(as_series=False) == {"1": [3, 5], "2": [4, 6]}
    assert read_table(b"a,b\nc,d\n", header=False).height == 2


def test_duplicate_names_are_numbered():
    with pytest.warns(NnstatWarning, match="x_3"):
        assert read_table(b"x,x,x_2\n1,2,3\n").columns == ["x", "x_3", "x_2"]


def test_quotes_protect_separators_and_line_breaks():
    table = read_table(b'size,n\n"a, ""b""\nc",1\n5" nail,2\n')
    assert table["size"].to_list() == ['a, "b"\nc', '5" nail']


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("Jena", "Jena, east"), "Line 3 has 4 fields"),
        (CLEAN.replace("Jena", '"Jena'), "quote opens in line 3"),
        (HEADER, "no rows"),
        (" \n", "empty"),
        ("<!DOCTYPE html><p>Sign in</p>", "web page"),
    ],
)
def test_broken_files_are_refused_with_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read_table(text.encode())


@pytest.mark.parametrize("foot", ["", "Source: a simulation\n"])
def test_a_wide_file_whose_fractions_lie_in_its_middle(foot):
    rows = [[(7 * row + at) % 11 for at in range(90)] for row in range(200)]
    rows[100][77] = 0.5
    lines = [[f"x{at}" for at in range(90)], *rows]
    table = read_table(("".join(",".join(map(str, line)) + "\n" for line in lines) + foot).encode())
    assert table.rows() == list(map(tuple, rows))
    assert table.select(pl.col(pl.Float64)).columns == ["x77"]
