import gzip
import io
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from nnstat._reading.sources.text import _last_boundary

pytestmark = pytest.mark.usefixtures("miniature")

STEPS = (
    "--model mlp --set hidden_layer_sizes=16 --set alpha=0.01 --set max_iter=2 "
    "--set learning_rate_init=0.02 --set batch_size=64"
)
STREAM = f"{STEPS} --memory-limit 1MB"


def both_ways(cli, monkeypatch, line):
    """A command's outcome piece by piece, and with the file read whole."""
    in_pieces = cli(line)
    with monkeypatch.context() as patch:
        patch.setattr("nnstat._workflow.piecewise.SMALL_BYTES", 10**9)
        return in_pieces, cli(line)


def awkward(sales):
    """A spreadsheet's export, with surprises in several of its blocks."""
    table = sales(5000, seed=2).with_columns(note=pl.lit('say "a;b"\nc'), code=pl.int_range(5000))
    table = table.with_columns(pl.col("price", "size", "amount").cast(str).str.replace(r"\.", ","))
    for row in (10, 2500, 4900):
        table[row, "region"], table[row + 1, "size"] = "south", None
        table[row + 2000 * (row < 100), "price"], table[row + 3, "amount"] = "broken", None
    return ("Sales of 2024\n\n" + table.write_csv(separator=";") + "\nSource: the shop\n").encode()


@pytest.mark.parametrize("name", ["odd.csv", "odd.csv.gz"])
def test_predicting_in_pieces_gives_the_same_rows_and_notes(cli, monkeypatch, sales, name):
    sales(300).write_csv("sales.csv")
    cli(f"fit sales.csv --target amount {STEPS}")
    Path(name).write_bytes(gzip.compress(awkward(sales)) if "gz" in name else awkward(sales))
    line = f"predict sales.nnstat {name} --keep code --keep note --interval 0.9"
    in_pieces, whole = both_ways(cli, monkeypatch, line)
    assert in_pieces.out == whole.out and in_pieces.table["code"].to_list() == list(range(5000))
    assert "3 rows with a level unseen" in in_pieces.err
    assert "row 2,011 ('broken') and 2 more rows" in in_pieces.err
    in_pieces, whole = both_ways(cli, monkeypatch, f"evaluate sales.nnstat {name} --json")
    assert in_pieces.json["metrics"] == pytest.approx(whole.json["metrics"])
    assert "Left out 3 rows of 5,000 where the target is missing, first row 14." in in_pieces.err
    assert in_pieces.err.count("\n") == whole.err.count("\n")


def test_every_output_format_is_written_in_pieces_and_whole_or_not_at_all(cli, monkeypatch, sales):
    sales(300).write_csv("sales.csv")
    cli(f"fit sales.csv --target amount {STEPS}")
    table = sales(4000).with_columns(id=pl.int_range(4000))
    table.write_csv("long.csv")
    expected = both_ways(cli, monkeypatch, "predict sales.nnstat long.csv --keep id")[1].table
    for name, read in [("p.parquet", pl.read_parquet), ("p.csv.gz", pl.read_csv)]:
        cli(f"predict sales.nnstat long.csv --keep id --output {name}")
        assert_frame_equal(read(name), expected)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("long.csv").read_bytes())))
    assert_frame_equal(cli("predict sales.nnstat - --keep id").table, expected)

    table[3900, "price"] = np.inf
    table.write_csv("long.csv")
    failure = cli("predict sales.nnstat long.csv", status=2)
    assert "row 3,901" in failure.err and not failure.out
    assert "row 3,901" in cli("predict sales.nnstat long.csv --output new_out.csv", status=2).err
    assert not [name for name in os.listdir() if "new_out" in name]
    Path("long.csv").write_text(sales(4000).write_csv() + "1,2,east,3,4,5\n1,2,east,3\n")
    assert "'long.csv'. Line 4,002 has 6" in cli("predict sales.nnstat long.csv", status=2).err


def test_a_classifier_streams_from_sorted_text_and_is_scored_in_pieces(cli, monkeypatch, sales):
    monkeypatch.setattr("nnstat._workflow.training.ONE_SPLIT_ROWS", 1000)
    table = sales(7000).with_columns(w=pl.int_range(7000) % 3 + 1)
    good = pl.when(pl.col("amount") > 0).then(pl.lit("yes")).otherwise(pl.lit("no"))
    table = table.with_columns(good=good).sort("good").drop("amount")
    table[6990, "good"], table[6991, "good"] = "Yes", None
    table.write_csv("sorted.csv")
    fit = cli(f"fit sorted.csv --target good --weight w --json {STREAM}")
    assert fit.json["rows"] == 6999 and "first row 6,992" in fit.err
    assert fit.json["targets"][0]["classes"] == ["no", "yes"]
    in_pieces, whole = both_ways(cli, monkeypatch, "evaluate sorted.nnstat sorted.csv --json")
    assert in_pieces.json["metrics"] == pytest.approx(whole.json["metrics"])
    assert in_pieces.json["training_rows"] and whole.json["metrics"]["accuracy"] > 0.93
    assert fit.json["metrics"]["accuracy"] == pytest.approx(whole.json["metrics"]["accuracy"], 0.03)
    tested = cli(f"fit sorted.csv --target good --weight w --json --test sorted.csv {STREAM}").json
    assert tested["metrics"] == pytest.approx(whole.json["metrics"])


def test_streamed_scores_heed_groups_and_time(cli, monkeypatch):
    monkeypatch.setattr("nnstat._workflow.training.ONE_SPLIT_ROWS", 1000)
    random = np.random.default_rng(0)
    unit = np.arange(6000) // 100
    y = random.normal(size=60)[unit] + random.normal(0, 0.1, 6000)
    pl.DataFrame({"unit": unit, "name": [f"u{u}" for u in unit], "y": y}).write_parquet("t.parquet")
    line = f"fit t.parquet --target y --drop unit --json {STREAM}"
    assert cli(line).json["metrics"]["r2"] > 0.9
    for flag in ("--group", "--time"):
        assert cli(f"{line} {flag} unit").json["metrics"]["r2"] < 0.1


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_partitioned_folder_is_one_table_with_its_keys(cli, sales, kind):
    table = sales(4500).sort("region")
    for (region,), part in table.group_by("region"):
        Path(f"parts/region={region}").mkdir(parents=True)
        getattr(part.drop("region"), f"write_{kind}")(f"parts/region={region}/0.{kind}")
    Path("parts/_SUCCESS").touch()
    fit = cli(f"fit parts/ --target amount --json {STEPS}").json
    assert fit["rows"] == 4500 and fit["metrics"]["r2"] > 0.9
    table.write_parquet("whole.parquet")
    by_parts = cli("predict parts.nnstat parts --keep region")
    assert by_parts.out == cli("predict parts.nnstat whole.parquet --keep region").out
    assert cli("inspect parts --json").json["rows"] == 4500

    bad = Path(f"parts/region=north/1.{kind}")
    getattr(table.head(9).drop("region").rename({"size": "area"}), f"write_{kind}")(bad)
    error = cli(f"fit parts --target amount {STEPS}", status=2).err
    assert str(bad) in error and "lacks 'size' and has 'area'" in error
    bad.write_bytes(Path("whole.parquet").read_bytes()[:-100])
    assert str(bad) in cli("evaluate parts.nnstat parts", status=2).err


def test_limits_that_cannot_be_honoured_are_refused(cli):
    error = cli("fit flats.csv --target rent --model svm --memory-limit 1GB", status=2).err
    assert "kernel SVM" in error and "--model auto" in error
    assert "800MB" in cli("fit flats.csv --target rent --memory-limit lots", status=2).err
    assert "too small" in cli("fit flats.csv --target rent --memory-limit 4", status=2).err


@given(
    st.lists(st.lists(st.text('a,"\n ', max_size=4), min_size=2, max_size=2), max_size=5), st.data()
)
def test_text_is_cut_only_between_records(rows, data):
    records = [pl.DataFrame([row], orient="row").write_csv(include_header=False) for row in rows]
    ends = np.cumsum([0, *map(len, records)])
    length = data.draw(st.integers(0, int(ends[-1])))
    assert _last_boundary("".join(records).encode()[:length]) == ends[ends <= length].max()
