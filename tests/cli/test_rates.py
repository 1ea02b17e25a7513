"""Counts, exposures, constraints and thresholds on the command line."""

import html
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rates.policies import policies
from sklearn import metrics

import nnstat

FIT = "fit p.csv --target claims --loss poisson --exposure years"


@pytest.fixture
def claims(cli):
    for name, seed in (("p.csv", 0), ("q.csv", 1)):
        X, y, _ = policies(n_rows=800, seed=seed, level=0.3, bend=0.5)
        (table := X.with_columns(y.cast(int))).write_csv(name)
    return table


def gini_by_pairs(actual, rates, exposures):
    ahead = np.sign(rates[:, None] - rates)
    return actual @ ahead @ exposures / actual.sum() / exposures.sum()


@pytest.mark.parametrize("model", ["--effort fast", "QUICK"])
def test_a_policy_file_gets_its_scores_and_its_report(cli, claims, model):
    fit = cli(f"{FIT} {model} --increasing age --json --report r.html").json
    linear, constant = fit["baselines"]["linear"], fit["baselines"]["constant"]
    assert fit["task"] == "regression" and abs(constant["gini"]) < 0.15
    assert max(fit["metrics"]["deviance"], linear["deviance"]) < 0.92 * constant["deviance"]
    page = html.unescape(Path("r.html").read_text("utf-8"))
    for words in ("Lift chart", "Actual against expected by area", "Poisson regression", "Gini"):
        assert words in page
    means, found = (
        nnstat.load("p.nnstat").predict(claims),
        cli("evaluate p.nnstat q.csv --json").json,
    )
    actual, years = claims["claims"].to_numpy(), claims["years"].to_numpy()
    expected = {
        "deviance": metrics.mean_poisson_deviance(actual, means),
        "actual_over_expected": actual.sum() / means.sum(),
        "gini": gini_by_pairs(actual, means / years, years),
    }
    assert {name: found["metrics"][name] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert "exposure" in cli("inspect p.nnstat").out
    assert cli("predict p.nnstat q.csv --interval 0.9").table.height == 800
    assert "age" in cli("explain p.nnstat p.csv").out


@pytest.mark.parametrize("loss", ["negative_binomial", "gamma", "tweedie"])
def test_the_linear_baseline_is_of_the_same_family(cli, loss):
    for name, seed in (("p.csv", 0), ("q.csv", 1)):
        X, y, _ = policies(loss, 2000, seed, level=50)
        X.with_columns(y).write_csv(name)
    linear = "--model mlp --set hidden_layer_sizes=() --set alpha=0"
    fit = cli(f"{FIT.replace('poisson', loss)} {linear} --test q.csv --json").json
    assert fit["baselines"]["linear"] == pytest.approx(fit["metrics"], rel=0.01)
    if power := {"gamma": 2, "tweedie": 1.5}.get(loss):
        expected = metrics.mean_tweedie_deviance(y, nnstat.load("p.nnstat").predict(X), power=power)
        assert fit["metrics"]["deviance"] == pytest.approx(expected)


def test_scores_of_pieces_are_those_of_the_whole(cli, claims):
    cli(f"{FIT} QUICK")
    Path("parts").mkdir()
    for at, part in enumerate(claims.iter_slices(170)):
        part.write_parquet(f"parts/{at}.parquet")
    whole, joined = (cli(f"evaluate p.nnstat {data} --json").json for data in ("q.csv", "parts"))
    assert joined["metrics"] == pytest.approx(whole["metrics"])


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [("claims", -1, "'claims' is negative in row 8"), ("years", None, "is missing in row 8")],
)
def test_a_bad_value_is_named_by_its_row_of_the_file(cli, claims, column, value, words):
    cli(f"{FIT} QUICK")
    claims = claims.with_columns(claims["claims"].scatter([0, 1], None))
    claims.with_columns(claims[column].scatter(7, value)).write_csv("p.csv")
    assert words in cli(f"{FIT} QUICK", status=2).err
    assert words in cli(f"{FIT.replace('p.csv', 'q.csv')} QUICK --test p.csv", status=2).err
    assert words in cli("evaluate p.nnstat p.csv", status=2).err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--exposure years", "Choose a loss (--loss)"),
        ("--loss poison", "'poisson'"),
        ("--loss gamma --model svm", "cannot heed --loss"),
        ("--loss poisson --task classification", "--task regression"),
        ("--increasing age --model svm --task regression", "cannot heed --increasing"),
        ("--increasing age --decreasing age", "both --increasing and --decreasing"),
        ("--loss poisson --exposure years --weight years", "both --weight and --exposure"),
        ("--increasing area --task regression", "'area' is a category"),
        ("--decreasing agee", "no column 'agee'"),
    ],
)
def test_flags_that_make_no_sense_are_refused(cli, claims, flags, words):
    assert words in cli(f"fit p.csv --target claims {flags}", status=2).err


@pytest.mark.parametrize(("positive", "flag"), [("yes", "increasing"), ("no", "decreasing")])
def test_a_direction_is_that_of_the_positive_class(cli, positive, flag):
    line = (
        f"fit flats.csv --target dear --drop rent QUICK --positive {positive} --{flag} area --json"
    )
    assert cli(line).json["metrics"]["accuracy"] > 0.9


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_threshold_gives_precision_recall_and_the_four_counts(cli, positive):
    cli(f"fit flats.csv --target dear --drop rent --drop side QUICK --positive {positive}")
    found, table = (
        cli("evaluate flats.nnstat new.csv --threshold 0.2 --json").json,
        pl.read_csv("new.csv"),
    )
    truth = table["dear"] == positive
    called = nnstat.load("flats.nnstat").predict_proba(table)[:, int(positive == "yes")] >= 0.2
    names = "true_negatives", "false_positives", "false_negatives", "true_positives"
    assert [found["metrics"][n] for n in names] == metrics.confusion_matrix(
        truth, called
    ).ravel().tolist()
    assert found["metrics"]["precision"] == pytest.approx(metrics.precision_score(truth, called))
    assert found["metrics"]["recall"] == pytest.approx(metrics.recall_score(truth, called))
    assert "called positive" in cli("evaluate flats.nnstat new.csv --threshold 0.2").out
    assert "from 0 to 1" in cli("evaluate flats.nnstat new.csv --threshold 20", status=2).err


def test_a_threshold_needs_two_classes(cli):
    cli("fit flats.csv --target rent QUICK")
    assert "two classes" in cli("evaluate flats.nnstat new.csv --threshold 0.5", status=2).err


def test_evaluate_accepts_the_rows_without_weight_that_fit_does(cli, claims):
    row = claims["claims"].arg_max()
    weights = pl.Series("w", np.ones(800)).scatter(row, 0)
    claims.with_columns(weights, claims["years"].scatter(row, 0)).write_csv("p.csv")
    fit = cli(f"{FIT} QUICK --weight w --test p.csv --json").json
    found = cli("evaluate p.nnstat p.csv --json").json["metrics"]
    assert found["deviance"] == pytest.approx(fit["metrics"]["deviance"])
    assert np.isfinite(list(found.values())).all()
