"""Delimited text gives one table, whichever of the reader's five routes splits it."""

import csv
import io
import warnings
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnstat import read_table
from nnstat._errors import InputError
from nnstat._reading.formats import delimited
from nnstat._reading.options import WHITESPACE

ROUTES = ("clean_content", "standard_grid", "_grid_of_words", "_gathered")
"""In the order in which the reader tries them."""

CELLS = {
    "count": ["0", "7", "-12", "9007199254740993"],
    "size": ["2.5", "-0.125", "1e-3", "3", "0.1"],
    "code": ["007", "12", "030"],
    "label": ["red", "green", "é"],
    "flag": ["true", "false"],
    "day": ["2020-01-31", "1999-12-01"],
}
ODD_WORDS = ["NA", "nan", "?", "inf", "007", "+5", "1.5", "n.d.", "1" * 20, "Total"]
ODD_CELLS = [*ODD_WORDS, "", " 4", "a ", "1,234", "a;b", 'say "so"', "two\nlines"]


class Outcome(NamedTuple):
    schema: list
    rows: list
    messages: list[str]


def outcome(data, **keywords):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            table = read_table(data, **keywords)
        except InputError as error:
            return Outcome([], [], [str(error)])
    return Outcome(list(table.schema.items()), table.rows(), [str(w.message) for w in caught])


def gathered_words(data, skipped):
    return delimited._gathered(data, WHITESPACE, skipped, [])


def by_route(data, **keywords):
    """The outcome of each route that takes the bytes. One that has answered declines next time."""
    outcomes, tried = {}, []

    def watched(name, route):
        def call(*arguments):
            if name in outcomes:
                return gathered_words(*arguments) if name == "_grid_of_words" else None
            tried.append(name)
            return route(*arguments)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ROUTES:
            patch.setattr(delimited, name, watched(name, getattr(delimited, name)))
        while ROUTES[-1] not in outcomes:
            tried.clear()
            found = outcome(data, **keywords)
            outcomes[tried[-1]] = found
    return outcomes


def lines_of(names, n_rows):
    rows = ([CELLS[name][k % len(CELLS[name])] for name in names] for k in range(n_rows))
    return [list(names), *rows]


def written(lines, separator, line_end="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(lines)
    return text.getvalue().encode()


@pytest.mark.parametrize(
    ("separator", "routes"),
    [(",", [*ROUTES[:2], "_gathered"]), (" ", ["_grid_of_words", "_gathered"])],
)
def test_a_plain_table_can_take_every_route(separator, routes):
    outcomes = by_route(written(lines_of(CELLS, 100), separator))
    assert list(outcomes) == routes
    for found in outcomes.values():
        assert found == outcomes["_gathered"]
        assert len(found.rows) == 100 and found.rows[1][:5] == (7, -0.125, "12", "green", False)


@settings(max_examples=100)
@given(
    data=st.data(),
    names=st.lists(st.sampled_from(list(CELLS)), min_size=2, max_size=4, unique=True),
    n_rows=st.sampled_from([100, 100, 6]),
    separator=st.sampled_from(",;\t| "),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_every_route_gives_the_same_table_and_messages(data, names, n_rows, separator, line_end):
    """The quickest route judges a long file by its ends, so odd cells lie in the middle too."""
    lines, is_words = lines_of(names, n_rows), separator == " "
    row = st.sampled_from([n_rows // 2, n_rows // 2 + 1, 2, n_rows])
    odd = st.sampled_from(ODD_WORDS if is_words else ODD_CELLS)
    edits = st.lists(st.tuples(row, st.integers(0, len(names) - 1), odd), max_size=3)
    for at, column, cell in data.draw(edits):
        lines[at][column] = cell
    whole = lines[at := data.draw(row)]
    shapes = [[whole], [whole], [whole[:-1]], [[*whole, "more"]], [whole, []], [whole, names]]
    lines[at : at + 1] = data.draw(st.sampled_from(shapes))
    quoting = csv.QUOTE_ALL if not is_words and data.draw(st.booleans()) else csv.QUOTE_MINIMAL
    text = written(lines, separator, line_end, quoting)
    outcomes = by_route(text, separator="whitespace" if is_words else separator)
    assert len(outcomes) > 1
    assert outcomes == dict.fromkeys(outcomes, outcomes["_gathered"])


def test_a_cell_of_two_lines_does_not_cost_the_last_row():
    outcomes = by_route(b'name,n\na,1\nb,2\nc,3\n"two\nlines",4\ne,\n')
    assert {found.rows[-1] for found in outcomes.values()} == {("e", None)}


def test_a_repeated_header_does_not_cost_the_last_row():
    outcomes = by_route(b"name,n\na,1\nb,2\nname,n\nc,3\nd,4\ne,\n")
    assert {found.rows[-1] for found in outcomes.values()} == {("e", None)}


def test_a_blank_line_still_sets_a_note_apart_below_a_cell_of_two_lines():
    outcomes = by_route(b'name,n\na,1\nb,2\nc,3\n"two\nlines",4\n\ne,\n')
    assert {found.rows[-1] for found in outcomes.values()} == {("two\nlines", 4)}


def test_a_name_of_two_lines_does_not_cost_the_header():
    outcomes = by_route(b'"first\nname",mass\n(text),(kg)\na,1\nb,2\nc,3\nd,4\n')
    for found in outcomes.values():
        assert [name for name, _ in found.schema] == ["first name", "mass"]


def test_messages_count_each_line_of_a_cell():
    outcomes = by_route(b'name,n\na,1\n"two\nlines",2\nc,3\nd,4\nTotal,10\n')
    assert len(outcomes) == 2
    for found in outcomes.values():
        assert found.messages[0].startswith("Line 7 ('Total')")
