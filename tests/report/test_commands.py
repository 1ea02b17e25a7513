"""explain, fit --report and predict --reasons."""

import os

import numpy as np
import polars as pl
import pytest
from cli.conftest import cli, flats  # noqa: F401
from numpy.testing import assert_allclose

import nnstat
from nnstat._cli.commands import demo

# ruff: noqa: F811
LINE = "--model mlp --set hidden_layer_sizes=() --set alpha=0.001"


def test_the_fits_report_has_its_scores_its_reading_and_its_command(cli, page_at, tmp_path):
    table = flats().with_columns(street=pl.int_range(120) // 4)
    table.write_csv("streets.csv", separator=";", decimal_comma=True)
    svm = "--model svm --set C=500 --set gamma=0.1"
    line = f"fit streets.csv --target rent --drop dear --group street {svm} --report r.html"
    fitted, page = cli(f"{line} --json").json, page_at(tmp_path / "r.html")
    assert page.scores()[0] == pytest.approx(fitted["metrics"]["rmse"], rel=1e-3)
    assert "by group" in page.section("verdict") and line in page.section("reproduce")
    assert "decimal comma" in page.section("data") and "by --drop" in page.section("data")
    cli("explain streets.nnstat streets.csv --report again.html")
    assert "by group" in page_at(tmp_path / "again.html").section("verdict")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent/r.html", "no folder"),
        ("flats.csv", "also an input"),
        ("flats.nnstat", "both the report and the model"),
        ("-", "needs a file name"),
    ],
)
def test_a_bad_destination_is_refused_before_training(cli, monkeypatch, path, message):
    monkeypatch.setattr(nnstat.TabularRegressor, "fit", lambda *_, **__: pytest.fail("It trained."))
    assert message in cli(f"fit flats.csv --target rent --report {path}", status=2).err
    assert sorted(os.listdir()) == ["flats.csv", "new.csv"]


def test_explain_gives_inference_on_the_training_rows_with_their_weights(cli, page_at, tmp_path):
    flats().with_columns(n=pl.int_range(120) % 3 + 1).write_csv("counted.csv")
    cli(f"fit counted.csv --target rent --drop dear --weight n {LINE} --output m")
    done = cli("explain m counted.csv --json")
    assert "training rows" in done.err and done.json["training_rows"]
    assert [row["variable"] for row in done.json["importance"]] == ["area", "side"]
    north, south = done.json["effects"]["side"]
    assert north["value"] == "north" and abs(north["effect"] - south["effect"] - 200) < 15
    assert done.json["inference"]["average_effects"][0]["estimate"] == pytest.approx(10, abs=0.2)
    assert "Does each variable matter" in cli("explain m counted.csv").out

    other = cli("explain m new.csv --json --report new.html")
    assert other.json["inference"] is None and "lacks 'n'" in other.err
    rmse = cli("evaluate m new.csv --json").json["metrics"]["rmse"]
    assert page_at(tmp_path / "new.html").scores()[0] == pytest.approx(rmse, rel=1e-3)


def test_explain_names_the_class_as_the_file_does(cli):
    cli(f"fit flats.csv --target dear --drop rent --positive no {LINE} --output m")
    against = cli("explain m new.csv --json").json
    towards = cli("explain m new.csv --json --class yes").json
    assert against["explained"] == "probability of dear = no"
    assert against["effects"]["area"][-1]["effect"] < 0 < towards["effects"]["area"][-1]["effect"]
    assert "no class" in cli("explain m new.csv --class maybe", status=2).err
    flats().drop("dear").write_csv("bare.csv")
    assert "lacks the target" in cli("explain m bare.csv", status=2).err


def test_reasons_are_the_largest_contributions(cli):
    cli(f"fit flats.csv --target rent --drop dear {LINE} --output m")
    done = cli("predict m new.csv --reasons 3")
    parts = nnstat.explain.contributions(nnstat.load("m"), flats(30, seed=1))
    first = np.where(parts["area"].abs() > parts["side"].abs(), "area", "side")
    assert done.table["reason_1"].to_list() == first.tolist() and "2 columns" in done.err
    total = done.table["contribution_1"] + done.table["contribution_2"] + parts["baseline"]
    assert_allclose(total, done.table["prediction"])
    assert "count of columns" in cli("predict m new.csv --reasons 0", status=2).err


def test_reasons_for_many_classes_are_those_of_the_predicted_one(cli):
    table = flats().select("area", band=(pl.col("area") + 20) // 50)
    nnstat.save(nnstat.MLPClassifier((), alpha=0.1).fit(table, "band"), "m")
    found = cli("predict m new.csv --reasons 1").table
    assert found["prediction"].n_unique() == 3 and (found["contribution_1"] > 0).all()


def test_the_demo_replaces_no_file_that_is_not_its_own(cli, tmp_path):
    (tmp_path / "penguins.html").write_text("<code>nnstat fit penguins.csv</code>")
    with pytest.raises(ValueError, match="already there"):
        demo._check_report()
