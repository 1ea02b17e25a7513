"""Each choice of --model, and the flags about uncertainty."""

import polars as pl
import pytest
from numpy.testing import assert_allclose

import nnstat

FIT = "fit flats.csv --target rent --drop dear"


@pytest.mark.parametrize("model", ["--effort fast", "--model mlp", "--model mdn"])
def test_intervals_quantiles_and_their_scores_are_the_librarys(cli, model):
    cli(f"{FIT} {model}")
    table = cli("predict flats.nnstat new.csv --interval 0.9 --quantiles .05,0.50").table
    assert table.columns == ["prediction", "lower", "upper", "q_.05", "q_0.50"]
    saved, new = nnstat.load("flats.nnstat"), pl.read_csv("new.csv")
    distribution, y = saved.predict_distribution(new), new["rent"].to_numpy()
    assert_allclose(table["lower", "upper"], saved.predict_interval(new, 0.9))
    assert_allclose(table["q_.05"], distribution.ppf(0.05))
    metrics = cli("evaluate flats.nnstat new.csv --json").json["metrics"]
    assert metrics["nll"] == pytest.approx(-distribution.logpdf(y).mean())
    assert metrics["crps"] == pytest.approx(distribution.crps(y).mean())
    assert metrics["width"] == pytest.approx((table["upper"] - table["lower"]).mean())
    assert metrics["coverage"] == pytest.approx(
        new["rent"].is_between(table["lower"], table["upper"]).mean()
    )
    assert metrics["width"] == pytest.approx(2 * 1.645 * 20, rel=0.45)


def test_with_several_targets_each_has_its_own_bounds(cli):
    cli(f"{FIT} --target area QUICK")
    table = cli("predict flats.nnstat new.csv --interval 0.5").table
    assert table.columns == [
        f"{c}_{t}" for t in ("rent", "area") for c in ("prediction", "lower", "upper")
    ]
    by_target = cli("evaluate flats.nnstat new.csv --json").json["metrics_by_target"]
    assert by_target["rent"]["width"] > 5 * by_target["area"]["width"]


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        ("rent", "--interval 90", "between 0 and 1"),
        ("rent", "--quantiles 0.1,half", "levels between 0 and 1"),
        ("rent", "--quantiles 0,1", "levels between 0 and 1"),
        ("dear", "--interval 0.9", "MLPClassifier does not predict"),
    ],
)
def test_flags_that_cannot_be_answered_are_refused(cli, target, flags, message):
    cli(f"fit flats.csv --target {target} QUICK")
    assert message in cli(f"predict flats.nnstat new.csv {flags}", status=2).err


def test_fit_and_inspect_show_what_auto_chose(cli):
    for text in (cli(f"{FIT} --model mlp").out, cli("inspect flats.nnstat").out):
        assert "Chose hidden_layer_sizes=()" in text and "log evidence" in text


def test_the_classical_settings_pass_through_set(cli):
    settings = "hidden_layer_sizes=2 alpha=0.1,1 skip=true curvature=1 n_init=2"
    settings += " masks=[[1,0],[0,1],[0,1]],none"
    cli(f"{FIT} --model mlp " + " ".join(f"--set {pair}" for pair in settings.split()))
    model = nnstat.load("flats.nnstat")
    assert (model.coefs_[0] != 0).tolist() == [[True, False], [False, True], [False, True]]
    assert model.skip_coef_.shape == (3, 1) and model.alpha_.tolist() == [0.1, 1]


@pytest.mark.parametrize("model", ["svm", "svm --set probability=true", "linear-svm", "perceptron"])
def test_margin_classifiers_fit_predict_and_evaluate(cli, model):
    account = cli(f"fit flats.csv --target dear --drop rent --json --model {model}").json
    assert account["metrics"]["accuracy"] > 0.9
    assert ("C" in account.get("chosen", ())) == model.startswith("svm")
    assert len(cli("predict flats.nnstat new.csv").table.columns) == (3 if "prob" in model else 1)
    assert cli("evaluate flats.nnstat new.csv --json").json["metrics"]["accuracy"] > 0.85


def test_svr_fits_a_target_in_large_units(cli):
    assert cli(f"{FIT} --model svm --json").json["metrics"]["r2"] > 0.98
    assert "does not do" in cli(f"{FIT} --model perceptron --task regression", status=2).err
