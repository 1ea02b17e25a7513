import numpy as np
import polars as pl
import pytest
from text.conftest import adverts

import nnstat

FIT = "fit adverts.csv --target rent --effort fast --jobs 1 --set cv=2"


@pytest.fixture(autouse=True)
def files(cli):
    adverts(200).write_csv("adverts.csv")
    adverts(30, seed=1).write_csv("new.csv")


def test_every_command_takes_text_as_one_column(cli, page_at, tmp_path):
    fit = cli(f"{FIT} --text NOTE --json --report page.html").json
    assert fit["metrics"]["r2"] > 0.8 < fit["baselines"]["linear"]["r2"]
    assert cli("inspect adverts.nnstat --json").json["columns"][1]["kind"] == "text"
    assert cli("evaluate adverts.nnstat adverts.csv --json").json["training_rows"]
    reasons = cli("predict adverts.nnstat new.csv --reasons 1").table
    assert set(reasons["reason_1"]) == {"area", "note"}
    explained = cli("explain adverts.nnstat new.csv --json").json
    assert list(explained["effects"]) == ["area"] and len(explained["importance"]) == 2
    page = page_at(tmp_path / "page.html")
    assert "Free text (note) has no order" in page.section("effects")
    assert "note_1" not in page and "leaves out" not in page


def test_text_alone_is_enough(cli):
    cli(f"{FIT} --text note --drop area --report page.html")
    assert "Effects on" not in cli("explain adverts.nnstat adverts.csv").out


def test_digits_stay_text_in_training_and_in_later_files(cli):
    table = adverts(60).with_columns(note=pl.format("{}.50", pl.int_range(60) % 7))
    table.write_csv("adverts.csv")
    cli(f"{FIT} --text note")
    model = nnstat.TabularRegressor(**nnstat.load("adverts.nnstat").get_params())
    nnstat.save(model.fit("adverts.csv", "rent"), "python.nnstat")
    for name in ("adverts.nnstat", "python.nnstat"):
        expected = nnstat.load(name).predict(table)
        np.testing.assert_allclose(cli(f"predict {name} adverts.csv").table["prediction"], expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--text notes", "--text: the table has no column 'notes'"),
        ("--text rent", "both --target and --text"),
        ("--text note --categorical note", "'note' is in both"),
        ("--text note --model mlp", "--text needs the ensemble"),
    ],
)
def test_a_mistake_is_refused(cli, flags, message):
    assert message in cli(f"fit adverts.csv --target rent {flags}", status=2).err
