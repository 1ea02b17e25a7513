"""The table that the saved models were fitted to.

scripts/compare_commits.py runs this file beside older commits, so it imports nothing of nnstat.
"""

import datetime as dt

import numpy as np
import polars as pl

ROW = np.arange(80)
TABLE = pl.DataFrame(
    {
        "size": pl.Series(ROW * 37 % 83 / 8).scatter([3], None),
        "shop": [f"s{k % 11}" for k in ROW],
        "side": ["left", "right", None, "left"] * 20,
        "flag": ROW % 3 == 0,
        "day": [dt.date(2020, 1, 1) + dt.timedelta(int(9 * k)) for k in ROW],
        "same": 1.0,
    }
)
AMOUNT = (ROW * 37 % 83 / 8 + ROW % 11 + ROW * 7 % 5).astype(float)
KIND = np.array(["a", "b", "c"])[np.digitize(AMOUNT, [9, 14])]
