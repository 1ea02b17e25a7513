"""The model files of earlier releases, on the tables that they were fitted to."""

import datetime as dt

import numpy as np
import polars as pl

import nnstat
from comparison.questions import describe, examine
from comparison.record import Record


def store(record: Record) -> None:
    k = np.arange(80)
    table = pl.DataFrame(
        {
            "size": pl.Series(k * 37 % 83 / 8).scatter([3], None),
            "shop": [f"s{each % 11}" for each in k],
            "side": ["left", "right", None, "left"] * 20,
            "flag": k % 3 == 0,
            "day": [dt.date(2020, 1, 1) + dt.timedelta(int(9 * each)) for each in k],
            "same": 1.0,
        }
    )
    amount = k * 37 % 83 / 8 + k % 11 + k * 7 % 5
    kind = np.array(["a", "b", "c"])[np.digitize(amount, [9, 14])]
    targets = {
        **dict.fromkeys(("MLPRegressor", "TabularRegressor", "SVR"), amount),
        "MDNRegressor": np.column_stack([amount, k]),
        "Perceptron": amount > 12,
    }
    for path in sorted(record.model_files.glob("store/*.nnstat")):
        with record.step(path.stem):
            model = nnstat.load(path)
            y = targets.get(type(model).__name__, kind)
            examine(record, model, table[:12], y[:12])
            if hasattr(model, "predict"):
                output = 0 if y.ndim == 2 else "a" if y is kind else None
                explain = nnstat.explain
                record.ask("contributions", explain.contributions, model, table[:2], output=output)
                record.ask("effect", explain.effect, model, table, "size", output=output)
            if hasattr(model, "partial_fit"):
                with record.step("resumed"):
                    describe(record, model.partial_fit(table, y), table[:12])


def margin(record: Record) -> None:
    rows = pl.DataFrame({"length": [0.5, None, -1.5], "colour": ["red", "blue", "red"]})
    for path in sorted(record.model_files.glob("margin/*.nnstat")):
        with record.step(path.stem):
            examine(record, nnstat.load(path), rows)
