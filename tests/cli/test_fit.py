"""`nnstat fit`: what it saves, what it prints and what it refuses."""

import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nnstat
from nnstat._cli.settings import parse_settings
from nnstat._scoring.folds import forward_folds


def test_fit_saves_beside_the_user_and_says_what_it_did(cli, table):
    rent = table["rent"].scatter([4, 9], None)
    table.with_columns(rent, **{"[bold]id": pl.format("k{}", pl.int_range(120))}).write_csv("t.csv")
    done = cli("fit t.csv --target RENT --drop dear --effort fast")
    assert "Left out 2 rows of 120" in done.err
    assert done.err.count("[bold]id") == 1
    for part in ("120 rows", "fitted to 118 rows", "[bold]id", "linear", "constant", "'t.nnstat'"):
        assert part in done.out
    assert isinstance(nnstat.load("t.nnstat"), nnstat.TabularRegressor)


@pytest.mark.parametrize("model", ["--effort fast", "QUICK"])
def test_scores_are_near_the_noise_and_beside_baselines(cli, model):
    result = cli(f"fit flats.csv --target rent --drop dear --json {model}").json
    assert (result["task"], result["rows"]) == ("regression", 120)
    assert 15 < result["metrics"]["rmse"] < 36
    assert 15 < result["baselines"]["linear"]["rmse"] < 25
    assert result["baselines"]["constant"]["r2"] <= 0


@pytest.mark.parametrize("model", ["--effort fast", "QUICK"])
def test_pure_noise_shows_no_skill(cli, model):
    pl.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).write_csv("noise.csv")
    assert cli(f"fit noise.csv --target column_0 --json {model}").json["metrics"]["r2"] < 0.05


@pytest.mark.parametrize("model", ["--effort fast", "QUICK"])
def test_with_groups_copies_of_a_row_give_no_optimistic_score(cli, model):
    people = pl.DataFrame(np.random.default_rng(0).normal(size=(40, 6))).with_row_index("who")
    pl.concat([people] * 6).write_csv("t.csv")
    result = cli(f"fit t.csv --target column_0 --group who --json {model}").json
    assert result["metrics"]["r2"] < 0.3
    assert "who" not in nnstat.load("t.nnstat").feature_names_in_


@pytest.mark.parametrize("model", ["--effort fast", "QUICK"])
def test_time_scores_only_the_later_half(cli, table, model):
    table.with_columns(week=pl.int_range(120).reverse() // 4).write_csv("t.csv")
    result = cli(f"fit t.csv --target dear --time week --json {model}").json
    assert (result["rows"], result["held_out"]["rows"]) == (120, 60)


def test_forward_folds_never_look_ahead_or_share_a_group():
    random = np.random.default_rng(0)
    moments, groups = random.integers(0, 30, 400), random.integers(0, 9, 400)
    folds = forward_folds(moments, groups, 5)
    assert len(folds) == 5
    for train, test in folds:
        assert moments[train].max() < moments[test].min()
        assert not set(groups[train]) & set(groups[test])


def test_rows_of_weight_zero_count_for_nothing(cli, table):
    wrong = table.head(30).with_columns(rent=pl.col("rent") + 5000, n=0)
    pl.concat([table.with_columns(n=2), wrong]).write_csv("t.csv")
    result = cli("fit t.csv --target rent --weight n --json QUICK").json
    assert max(result["metrics"]["rmse"], result["baselines"]["linear"]["rmse"]) < 36


def test_a_surveys_weights_are_scaled_for_the_fit_and_remembered_for_inference(cli, table, rng):
    table.with_columns(
        w=rng.uniform(500, 1100, len(table)), noise=rng.normal(size=len(table))
    ).write_csv("t.csv")
    fitted = cli("fit t.csv --target rent --drop dear --weight w --weight-type sampling QUICK")
    assert "are frequencies" not in fitted.err
    effects = cli("explain t.nnstat t.csv --json").json["inference"]["average_effects"]
    assert [each["p_value"] > 0.01 for each in effects if each["variable"] == "noise"] == [True]
    assert (
        "'frequency' or 'sampling'" in cli("explain t.nnstat t.csv --weight-type x", status=2).err
    )


def test_a_test_table_gives_the_scores_of_evaluate(cli):
    fitted = cli("fit flats.csv --target dear --test new.csv --positive NO --json QUICK").json
    assert fitted["metrics"] == cli("evaluate flats.nnstat new.csv --json").json["metrics"]
    assert fitted["targets"][0]["positive"] == "no"


@pytest.mark.parametrize(
    ("targets", "columns"),
    [
        ("rent area", "prediction_rent prediction_area"),
        (
            "dear side",
            "prediction_dear p_no_dear p_yes_dear prediction_side p_north_side p_south_side",
        ),
    ],
)
def test_several_targets(cli, targets, columns):
    flags = " ".join(f"--target {name}" for name in targets.split())
    result = cli(f"fit flats.csv {flags} --json QUICK").json
    assert list(result["metrics_by_target"]) == targets.split()
    assert cli("predict flats.nnstat new.csv").table.columns == columns.split()


def test_settings_are_python_literals_without_the_quotes():
    pairs = ["a=16,8", "b=(16,)", "c=true", "d=inf", "e=relu", "f=-1e-3", "g={yes:3}", "h=a-b"]
    values = [(16, 8), (16,), True, float("inf"), "relu", -0.001, {"yes": 3}, "a-b"]
    assert list(parse_settings(pairs).values()) == values


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("flat.csv --target rent", "Did you mean 'flats.csv'"),
        ("flats.csv --target rnt", "Did you mean 'rent'"),
        ("flats.csv --target rent --drop area,side", "Repeat --drop"),
        ("flats.csv --target rent --weight rent", "both --target and --weight"),
        ("flats.csv --target rent --weight side", "--weight needs numbers"),
        ("flats.csv --target rent --time side", "--time needs dates or numbers"),
        ("flats.csv --target rent --model mpl", "Did you mean 'mlp'"),
        ("flats.csv --target rent --model mlp --set alpah=1", "Did you mean 'alpha'"),
        ("flats.csv --target rent --set alpha=1", "--model mlp"),
        ("flats.csv --target rent --set alpha", "NAME=VALUE"),
        ("flats.csv --target rent --effort most", "'balanced'"),
        ("flats.csv --target rent --output flats.csv", "also an input"),
        ("flats.csv --target rent --output no/where", "no folder"),
        ("flats.csv --target rent --target dear", "one by one"),
        ("flats.csv --target rent --test odd.csv", "lacks the target"),
        ("flats.csv --target dear --positive maybe", "not a class"),
        ("flats.csv --target dear --task regression", "has text"),
        ("odd.csv --target same --drop far", "one class only"),
        ("odd.csv --target stars --drop far", "--task regression or --task classification"),
        ("odd.csv --target size", "'far' has an infinite value in row 3"),
        ("odd.csv --target mass", "row 2 ('n.d.')"),
        ("flats.csv", "--target"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(cli, line, message):
    rows = [
        f"a,{n % 5},{n}.5,{'inf' if n == 2 else n},{'n.d.' if n == 1 else n}" for n in range(30)
    ]
    Path("odd.csv").write_text("\n".join(["same,stars,size,far,mass", *rows]))
    done = cli(f"fit {line}", status=2)
    assert message in done.err
    assert sorted(os.listdir()) == ["flats.csv", "new.csv", "odd.csv"]


def test_the_demo_learns_and_leaves_only_its_report(cli):
    scores = next(line for line in cli("demo").out.splitlines() if "this model" in line)
    assert float(scores.split()[-1]) >= 0.84
    assert sorted(os.listdir()) == ["flats.csv", "new.csv", "penguins.html"]


@pytest.mark.parametrize("repeated", [0, 20, 120])
def test_a_test_table_that_repeats_training_rows_is_pointed_out(cli, table, repeated):
    new = pl.read_csv("new.csv").head(30 * (repeated < 120))
    pl.concat([new, table.head(repeated)]).write_csv("t.csv")
    done = cli("fit flats.csv --target rent --test t.csv --json QUICK")
    assert done.json["held_out"]["rows"] == len(new) + repeated
    assert (f"repeats {repeated} training rows" in done.err) == ("repeats" in done.err)
    assert ("optimistic" in done.err) == (repeated > 0)


def test_rows_that_repeat_by_chance_are_not_called_training_rows(cli):
    answers = pl.DataFrame(np.random.default_rng(0).integers(3, size=(400, 4)))
    answers[:300].write_csv("a.csv"), answers[300:].write_csv("b.csv")
    done = cli("fit a.csv --target column_0 --task classification --test b.csv QUICK")
    assert "optimistic" not in done.err


def test_rare_spellings_of_a_class_join_it(cli, table):
    table.with_columns(table["dear"].scatter([0, 1], ["Yes", "no."])).write_csv("t.csv")
    done = cli("fit t.csv --target dear --drop rent --json QUICK")
    assert done.json["targets"][0]["classes"] == ["no", "yes"] and "spellings" in done.err


@pytest.mark.parametrize(
    ("given", "flag"),
    [
        ("--jobs 1 --set n_jobs=2", "--jobs"),
        ("--categorical side --set categorical_features=[dear]", "--categorical"),
        ("--categorical side --set categorical_features=[side]", None),
        ("--set n_jobs=2", None),
    ],
)
def test_a_setting_that_overrides_a_flag_says_so(cli, given, flag):
    told = cli(f"fit flats.csv --target rent QUICK {given}").err
    assert f"takes the place of {flag}" in told if flag else "takes the place" not in told
