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
