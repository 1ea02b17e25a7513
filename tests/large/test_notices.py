"""Warnings and errors carry their facts, and pieces of a table give those of the whole."""

import pickle
import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning

from nnstat import MLPRegressor, NnstatWarning, TableEncoder, TabularRegressor, read_table
from nnstat._errors import InputError, Notice, warn
from nnstat._reading import read
from nnstat._reading.options import Options
from nnstat._reading.sources.files import whole_folder
from nnstat._reading.sources.notes import Notes
from nnstat._reading.sources.pieces import after, placing
from nnstat._scoring.targets import Target

AWKWARD = ["size", "row 3", 'it\'s "2 rows", line 4', "{row} {0} %s", "'a' (2 rows)"]


def facts(notice):
    return notice.kind, notice.column, notice.row, notice.count


def heard(do, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        do(*arguments)
    return [each.message for each in caught]


def told(notices):
    return sorted((str(notice), *facts(notice)) for notice in notices)


def in_pieces(do, table, step):
    """Each piece's notes travel pickled, as they do from a Dask worker."""
    notes = Notes()
    for start in range(0, table.height, step):
        own = Notes()
        with own.hearing(after(start)):
            do(table.slice(start, step))
        notes.add(pickle.loads(pickle.dumps(own)).doubts())
    notes.voice(table.height)


def test_a_readers_warning_has_its_facts_and_keeps_them_when_pickled():
    cells = [f"{n}.5,a" if n not in (6, 20) else "n.d.,a" for n in range(30)]
    (warning,) = heard(read_table, "\n".join(["mass,site", *cells]).encode())
    copy = pickle.loads(pickle.dumps(warning))
    assert facts(warning) == facts(copy) == ("stray_text", "mass", 7, 2)
    assert type(copy) is NnstatWarning
    assert "row 7 ('n.d.') and 1 more row," in str(copy)


def test_an_error_has_its_line_and_file(tmp_path):
    (path := tmp_path / "long.csv").write_text("a,b\n" + "1,2\n" * 5 + "1,2,3\n1,2\n")
    with pytest.raises(ValueError, match="Line 7 has 3 fields") as caught:
        read_table(path)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert facts(error) == ("long_row", None, None, None)
        assert (error.line, error.file) == (7, f"'{path}'")


def test_plain_text_makes_a_notice_without_facts():
    (given,) = heard(warnings.warn, "row 3", NnstatWarning)
    for notice in (given, NnstatWarning("row 3"), *heard(warn, "row 3")):
        assert (notice.args, facts(notice)) == (("row 3",), (None,) * 4)
        assert Notice.of(notice).placed(after(10)).message == "row 3"
    error = InputError("row 3")
    assert (error.args, facts(error)) == (("row 3",), ("bad_argument", None, None, None))
    (foreign,) = heard(warn, "Slow.", ConvergenceWarning)
    assert (type(foreign), foreign.args) == (ConvergenceWarning, ("Slow.",))


@pytest.mark.parametrize("name", AWKWARD)
def test_an_error_about_a_piece_names_the_tables_row_and_leaves_the_users_text(name):
    encoder = TableEncoder().fit(pl.DataFrame({name: [1.0, 2.0, 4.0]}))
    with pytest.raises(InputError) as caught:
        encoder.transform(pl.DataFrame({name: ["1", name]}))
    with (
        pytest.raises(InputError) as placed,
        placing(after(7)),  # An outer placing leaves alone what an inner one has settled.
        placing(after(1000, "'row 5.csv'")),
    ):
        raise pickle.loads(pickle.dumps(caught.value))
    assert facts(placed.value) == ("wrong_type", name, 1002, 1)
    assert placed.value.file == "'row 5.csv'"
    assert str(placed.value).startswith(
        f"Column {name!r} has {name!r} in row 1,002 of 'row 5.csv', but"
    )


@pytest.mark.parametrize("name", AWKWARD)
def test_the_warnings_of_pieces_add_up_to_those_of_the_table(name):
    numbers = [f"x{j}" for j in range(7)]
    train = pl.DataFrame({name: ["a", "b"] * 5} | dict.fromkeys(numbers, np.arange(10.0)))
    later = {n: np.where(np.arange(10) % 7 == 6 - j, 1e6, 1.0) for j, n in enumerate(numbers)}
    later["x3"][[0, 9]] = np.nan
    table = pl.DataFrame({name: [name, "a"] * 5} | later)
    transform = TableEncoder().fit(train).transform
    whole = heard(transform, table)
    assert {facts(warning) for warning in whole} == {
        ("unseen_level", name, None, 5),
        ("unseen_missing", "x3", None, 2),
        ("extrapolation", None, None, 10),
    }
    for step in (1, 3, 7):
        assert told(heard(in_pieces, transform, table, step)) == told(whole)


def test_the_doubts_of_a_files_blocks_are_those_of_the_file(tmp_path, miniature):
    lines = [f"{n}.25,{n % 7},{n % 3}.5" for n in range(12_000)]
    for at in (5000, 5001, 11_000):
        lines[at], lines[at + 10] = "row 3,1,0.5", "1.25,4"
    (path := tmp_path / "part.csv").write_text("\n".join(["2 rows,b,c", *lines, ""]))
    whole = {doubt.kind: doubt for doubt in read(path, Options()).doubts}
    merged = {doubt.kind: doubt for doubt in whole_folder(str(tmp_path), Options(), None).doubts}
    assert facts(whole["stray_text"]) == ("stray_text", "2 rows", 5001, 3)
    assert (whole["short_rows"].line, whole["short_rows"].count) == (5012, 3)
    assert merged.keys() == whole.keys()
    for kind, doubt in merged.items():
        assert (facts(doubt), doubt.line) == (facts(whole[kind]), whole[kind].line)
        assert doubt.message.replace(f" of '{path}'", "") == whole[kind].message


@pytest.mark.parametrize("settings", [{"loss": "poisson"}, {"target_bounds": (0, None)}])
def test_an_error_about_a_streams_sample_names_the_files_row(tmp_path, miniature, settings):
    table = pl.DataFrame({"x": np.arange(9000) / 7, "y": np.where(np.arange(9000) == 8000, -1, 2)})
    table.write_parquet(tmp_path / "part.parquet")
    with pytest.raises(InputError, match="row 8,001 of ") as caught:
        MLPRegressor(**settings).fit(tmp_path, "y")
    assert caught.value.row == 8001


def test_pieces_with_different_unseen_classes_each_tell_of_theirs():
    notes, target = Notes(), Target("kind", ("a", "b"), ("a", "b"))
    for labels in (["a", "x"], ["y", "b"], ["x"]):
        with notes.hearing(after(0)):
            target.numbers(pl.Series(labels))
    assert [doubt.labels for doubt in notes.doubts()] == [("x",), ("y",)]


@pytest.mark.parametrize("model", [TabularRegressor(effort="fast"), MLPRegressor()])
def test_a_warning_points_at_the_line_that_called_fit(model):
    table = np.tile(np.random.default_rng(0).normal(size=(100, 4)), (2, 1))
    with pytest.warns(NnstatWarning, match="repeat an earlier row") as caught:
        model.set_params(random_state=0).fit(table[:, 1:], table[:, 0])
    assert {each.filename for each in caught} == {__file__}
