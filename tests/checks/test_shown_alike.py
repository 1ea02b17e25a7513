"""The command line and the report show what a fit finds."""

import html
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import nnstat


@pytest.fixture
def table(rng):
    """Noise, each row three times, with a code in rows 11, 91 and 171."""
    values = rng.normal(size=(80, 5))
    values[10, 0] = -999
    return pl.DataFrame(np.tile(values, (3, 1)), list("abcdy"), orient="row")


def test_the_report_has_the_words_of_the_fit(table, tmp_path):
    with pytest.warns(nnstat.NnstatWarning) as caught:
        model = nnstat.SVR(standardize=True).fit(table, "y")
    assert [w.message.kind for w in caught] == ["missing_code", "copied_rows"]
    nnstat.report(model, table, "y", tmp_path / "r.html")
    page = html.unescape((tmp_path / "r.html").read_text("utf-8"))
    assert all(str(w.message) in page for w in caught)


def test_the_command_counts_the_files_rows_and_keeps_copies_together(table, tmp_path):
    table.with_columns(table["y"].scatter([0, 1], None)).write_csv(tmp_path / "t.csv")
    flags = "fit t.csv --target y --model svm --set C=100 --set gamma=5 --json --report r.html"
    command = [sys.executable, "-m", "nnstat", *flags.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    result, page = json.loads(done.stdout), html.unescape((tmp_path / "r.html").read_text("utf-8"))
    told = [(each["kind"], each["row"]) for each in result["findings"]]
    assert told == [("missing_code", 11), ("copied_rows", 83)]
    for each in result["findings"]:
        assert done.stderr.count(each["message"]) == 1 and each["message"] in page
    assert result["metrics"]["r2"] < 0.1
