"""Time zones and empty columns, on the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nnstat

HOURS = pd.date_range("2024-03-20", periods=300, freq="h", tz="Asia/Tokyo")
CYCLE = np.sin(2 * np.pi * HOURS.hour.to_numpy() / 24)
LINEAR = "--model mlp --set hidden_layer_sizes=() --set alpha=0"


@pytest.mark.parametrize(
    ("trained", "new", "is_right", "is_told"),
    [
        ("zoned.parquet", "zoned.parquet", True, False),
        ("zoned.parquet", "offsets.csv", True, False),
        ("zoned.parquet", "naive.csv", True, True),
        ("offsets.csv", "offsets.csv", True, False),
        ("offsets.csv", "naive.csv", False, True),
        ("naive.csv", "naive.csv", True, False),
        ("naive.csv", "offsets.csv", False, True),
        ("naive.csv", "zoned.parquet", False, True),
    ],
)
def test_a_change_of_zone_is_told_once(cli, trained, new, is_right, is_told):
    table = pd.DataFrame({"t": HOURS, "y": CYCLE})
    table.to_parquet("zoned.parquet")
    table.to_csv("offsets.csv", index=False)
    table.assign(t=HOURS.tz_localize(None)).to_csv("naive.csv", index=False)
    cli(f"fit {trained} --target y {LINEAR} --output m.nnstat")
    outcome = cli(f"predict m.nnstat {new}")
    assert outcome.err.count("Column 't'") == is_told
    if is_right:
        np.testing.assert_allclose(outcome.table["prediction"], CYCLE, atol=0.01)


def test_a_file_whose_only_column_is_empty_is_refused(cli):
    Path("em.csv").write_text("x,y\n" + "".join(f",{row}.5\n" for row in range(20)))
    assert "No column" in cli("fit em.csv --target y --effort fast", status=2).err
    assert not Path("em.nnstat").exists()


def test_dates_that_are_declared_as_text_stay_levels(cli):
    months = [f"2024-0{1 + k % 6}-01" for k in range(300)]
    pd.DataFrame({"day": months, "y": CYCLE}).to_csv("months.csv", index=False)
    cli(f"fit months.csv --target y {LINEAR} --dtypes day=text")
    assert nnstat.load("months.nnstat").columns_["kind"].to_list() == ["category"]


def test_inspect_says_in_words_that_times_had_offsets(cli):
    pd.DataFrame({"t": HOURS, "y": CYCLE}).to_csv("offsets.csv", index=False)
    shown = cli("inspect offsets.csv").out
    assert "converted to UTC" in shown and "%z" not in shown


@pytest.mark.parametrize("name", ["given.csv", "given.jsonl", "given.parquet", "parts"])
@pytest.mark.parametrize("in_pieces", [False, True])
def test_kept_inputs_are_written_as_the_model_read_them(cli, monkeypatch, name, in_pieces):
    if in_pieces:
        monkeypatch.setattr("nnstat._workflow.piecewise.SMALL_BYTES", 0)
        monkeypatch.setattr("nnstat._reading.sources.text.BLOCK_BYTES", 2**12)
    typed = pd.DataFrame({"t": HOURS, "day": HOURS.date, "on": CYCLE > 0, "y": CYCLE})
    typed.to_parquet("typed.parquet")
    cli(f"fit typed.parquet --target y {LINEAR}")
    flags = np.where(CYCLE > 0, "TRUE", "FALSE")
    given = pd.DataFrame({"t": HOURS.astype(str), "day": HOURS.strftime("%d.%m.%Y"), "on": flags})
    Path("parts").mkdir()
    for file, rows in {"given": given, "parts/0": given[:99], "parts/1": given[99:]}.items():
        rows.to_csv(f"{file}.csv", index=False)
    given.to_json("given.jsonl", orient="records", lines=True)
    given.to_parquet("given.parquet")

    line = f"predict typed.nnstat {name} --keep T --keep day --keep on"
    times, *others = zip(
        *(row.split(",")[:3] for row in cli(line).out.splitlines()[1:]), strict=True
    )
    assert (pd.to_datetime(list(times)) == HOURS).all()
    assert others == [tuple(HOURS.strftime("%Y-%m-%d")), tuple(np.char.lower(flags))]
    cli(f"{line} --output p.parquet")
    written = pd.read_parquet("p.parquet")
    assert (written["t"] == typed["t"]).all() and written["on"].equals(typed["on"])
    np.testing.assert_allclose(written["prediction"], CYCLE, atol=0.01)


def test_kept_times_with_a_zone_are_written_by_their_own_clock(cli):
    pd.DataFrame({"t": HOURS, "y": CYCLE}).to_parquet("zoned.parquet")
    cli(f"fit zoned.parquet --target y {LINEAR}")
    kept = cli("predict zoned.nnstat zoned.parquet --keep t").table["t"]
    assert kept.to_list() == [moment.isoformat() for moment in HOURS]


@pytest.mark.parametrize("label", ["NA", "?"])
@pytest.mark.parametrize("in_python", [False, True])
def test_a_label_that_looks_missing_stays_one_in_later_text(cli, table, label, in_python):
    table = table.with_columns(table[k].replace(["north", "no"], label) for k in ("side", "dear"))
    table.write_parquet("t.parquet"), table.write_csv("t.csv")
    if in_python:
        nnstat.save(nnstat.MLPClassifier((), alpha=1).fit(table, "dear"), "t.nnstat")
    else:
        done = cli("fit t.parquet --target dear --test t.csv --json QUICK")
        assert done.json["held_out"]["rows"] == 120
    typed, text = (cli(f"evaluate t.nnstat t.{kind} --json") for kind in ("parquet", "csv"))
    assert typed == text and text.json["rows"] == 120


@pytest.mark.parametrize(
    "cells",
    [
        pd.Categorical([0.5, 1.0, 2.25] * 8),
        pd.Categorical(pd.to_datetime(["2020-01-01", "2020-01-04"] * 12)),
        pd.period_range("2020-01", periods=24, freq="M"),
        pd.period_range("2020Q1", periods=24, freq="Q"),
        [f"{year}-{month:02}" for year in (2020, 2021) for month in range(1, 13)],
        [f"{day:02}/03/2020" for day in range(1, 25)],
    ],
    ids=["fractions", "days as levels", "months", "quarters", "months as text", "day first"],
)
def test_a_frames_own_csv_is_predicted_as_the_frame_is(cli, cells):
    frame = pd.DataFrame({"v": cells, "a": np.arange(24.0) % 5})
    model = nnstat.MLPRegressor((), alpha=0.01).fit(frame, np.cos(np.arange(24)))
    nnstat.save(model, "m.nnstat")
    frame[:5].to_csv("t.csv", index=False)
    done = cli("predict m.nnstat t.csv")
    np.testing.assert_allclose(done.table["prediction"], model.predict(frame[:5]), atol=1e-6)
    assert "unseen" not in done.err
