"""`nnstat predict`, `evaluate` and `inspect`."""

import io
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from store.specimens import every_machine

import nnstat

SMALL = {"hidden_layer_sizes": (4,), "max_iter": 60, "solver": "lbfgs", "random_state": 0}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_predictions_are_the_librarys_in_any_format(cli):
    cli("fit flats.csv --target rent --drop dear QUICK")
    expected = nnstat.load("flats.nnstat").predict(pl.read_csv("new.csv"))
    np.testing.assert_allclose(cli("predict flats.nnstat new.csv").table["prediction"], expected)
    for name in ("p.csv", "p.parquet", "p.xlsx", "p.jsonl", "p.jsonl.gz"):
        assert not cli(f"predict flats.nnstat new.csv --keep SIDE --output {name}").out
        written = nnstat.read_table(name)
        assert written.columns == ["side", "prediction"]
        np.testing.assert_allclose(written["prediction"], expected, rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    ['SIDE_ ;Area\n North ;"41,5"\n', "41.5,north\n", '{"side": "north", "area": 41.5, "z": 1}'],
)
def test_one_row_in_another_form_gets_the_same_answer(cli, text, monkeypatch):
    cli("fit flats.csv --target rent --drop dear QUICK")
    Path("one.csv").write_text("area,side\n41.5,north\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert cli("predict flats.nnstat -").out == cli("predict flats.nnstat one.csv").out


def test_kept_columns_are_copied_as_written(cli):
    cli("fit flats.csv --target rent --drop dear QUICK")
    keys = ["1.50", "2", "3", "4", "5", "A6", "NA"]
    Path("t.csv").write_text("key,area,side\n" + "".join(f"{key},50,east\n" for key in keys))
    done = cli("predict flats.nnstat t.csv --keep key")
    assert done.table["key"].to_list() == keys
    assert done.err.count("unseen") == 1


def test_a_skipped_blank_row_is_named_since_it_shifts_the_answers(cli):
    cli("fit flats.csv --target rent --drop dear QUICK")
    Path("t.csv").write_text("area,side\n50,north\n,\nNA,NA\n60,south\n,\n")
    done = cli("predict flats.nnstat t.csv")
    assert done.table.height == 3
    assert "1 blank row among the data, first line 3" in done.err


def test_the_threshold_moves_the_choice_of_the_positive_class(cli):
    cli("fit flats.csv --target dear --drop rent --positive no QUICK")
    result = cli("predict flats.nnstat new.csv --threshold 0.02").table
    assert result.columns == ["prediction", "p_no", "p_yes"]
    assert ((result["prediction"] == "no") == (result["p_no"] >= 0.02)).all()


def test_classes_keep_the_files_spelling(cli, table):
    Path("t.csv").write_text(table.write_csv().replace("yes", "TRUE").replace(",no\n", ",FALSE\n"))
    cli("fit t.csv --target dear QUICK")
    lines = cli("predict t.nnstat new.csv").out.splitlines()
    assert lines[0] == "prediction,p_FALSE,p_TRUE"
    assert lines[1].startswith(("TRUE", "FALSE"))
    assert cli("evaluate t.nnstat new.csv --json").json["metrics"]["accuracy"] > 0.8


def test_metrics_agree_with_scikit_learn(cli, table):
    weighted = table.with_columns(n=pl.int_range(120) % 4)
    weighted.write_csv("t.csv")
    weight = {"sample_weight": weighted["n"]}
    cli("fit t.csv --target dear --drop rent --drop side --weight n --output c QUICK")
    truth, chance = table["dear"] == "yes", nnstat.load("c").predict_proba(table)[:, 1]
    assert cli("evaluate c t.csv --json").json["metrics"] == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, chance > 0.5, **weight),
            "log_loss": metrics.log_loss(truth, chance, **weight),
            "roc_auc": metrics.roc_auc_score(truth, chance, **weight),
            "average_precision": metrics.average_precision_score(truth, chance, **weight),
            "brier": metrics.brier_score_loss(truth, chance, **weight),
        },
        rel=1e-5,
    )
    cli("fit t.csv --target rent --weight n --output r QUICK")
    pair = table["rent"], nnstat.load("r").predict(table)
    found = cli("evaluate r t.csv --json").json["metrics"]
    assert list(found)[3:] == ["nll", "crps", "coverage", "width"]  # checked in test_models
    assert dict(list(found.items())[:3]) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(*pair, **weight),
            "mae": metrics.mean_absolute_error(*pair, **weight),
            "r2": metrics.r2_score(*pair, **weight),
        },
        rel=1e-5,
    )


def test_evaluate_recognises_the_training_rows(cli, table):
    cli("fit flats.csv --target rent QUICK")
    assert "training rows" in cli("evaluate flats.nnstat flats.csv").err
    assert not cli("evaluate flats.nnstat new.csv").err
    table.head(1).write_csv("one.csv")
    assert cli("evaluate flats.nnstat one.csv --json").json["metrics"]["r2"] is None


@pytest.mark.parametrize("form", ["named", "nameless target", "arrays"])
def test_models_saved_from_python_work_too(cli, table, form):
    X, y = table.select("area", "rent"), table["dear"]
    data = {
        "named": (X, y),
        "nameless target": (X, y.to_numpy()),
        "arrays": (X.to_numpy(), list(y)),
    }
    nnstat.save(nnstat.MLPClassifier(**SMALL).fit(*data[form]), "m")
    X.write_csv("x.csv")
    X.with_columns(y).write_csv("xy.csv")
    assert cli("predict m x.csv").table.columns == ["prediction", "p_no", "p_yes"]
    assert cli("evaluate m xy.csv --json").json["metrics"]["accuracy"] > 0.9
    assert "MLPClassifier" in cli("inspect m").out


def test_inspect_shows_guesses_doubts_and_models(cli):
    Path("t.csv").write_text("Title\nday;[red]n\x1b\n03/04/2020;1,5\n", encoding="utf-16")
    text = cli("inspect t.csv").out
    for part in ("--encoding", "--separator", "--skip-rows", "decimal comma", "[red]n\\x1b"):
        assert part in text
    assert "--date-format" in cli("inspect t.csv --json").json["doubts"][0]
    assert not cli("inspect t.csv --json --date-format %m/%d/%Y").json["doubts"]
    fitted = cli("fit flats.csv --target rent --json QUICK").json
    assert cli("inspect flats.nnstat --json").json["metrics"] == fitted["metrics"]
    assert "Held-out" in cli("inspect flats.nnstat").out


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [("--effort fast", "--set kernel_machine=False"), ("--model svm --set C=1", "--model mlp")],
)
def test_inspect_says_that_a_file_holds_training_rows_and_how_to_do_without(cli, flags, remedy):
    for given, holds in ((flags, True), (f"{flags.partition('--model')[0]} {remedy}", False)):
        with every_machine():
            cli(f"fit flats.csv --target rent --test new.csv {given}")
        assert cli("inspect flats.nnstat --json").json["holds_training_rows"] is holds
        text = cli("inspect flats.nnstat").out
        assert ("holds training rows" in text) == (remedy in text) == holds
        assert ("Members: networks" in text) == ("--effort" in flags)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict flats.nnstat part.csv", "'side'"),
        ("predict flats.nnstat words.csv", "row 1 ('big')"),
        ("predict new.csv flats.nnstat", "new.csv"),
        ("predict flats.nnstat flats.nnstat", "is a model"),
        ("predict flats.nnstat new.csv --output new.csv", "also an input"),
        ("predict flats.nnstat new.csv --output p.pdf", ".xlsx"),
        ("predict flats.nnstat new.csv --threshold 0.5", "two classes"),
        ("predict flats.nnstat new.csv --keep sid", "Did you mean 'side'"),
        ("evaluate flats.nnstat part.csv", "lacks the target"),
    ],
)
def test_mistakes_are_named(cli, table, line, message):
    model = nnstat.MLPRegressor(**SMALL).fit(table.drop("dear"), "rent")
    nnstat.save(model, "flats.nnstat")
    Path("part.csv").write_text("area,floor\n40,1\n")
    Path("words.csv").write_text("area,side\nbig,north\n")
    assert message in cli(line, status=2).err
