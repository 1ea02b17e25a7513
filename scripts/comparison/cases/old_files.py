"""The model files of earlier releases, on the tables that they were fitted to."""

import runpy
from pathlib import Path

import numpy as np
import polars as pl

import nnstat
from comparison.questions import describe, examine
from comparison.record import Record

_SPECIMENS = Path(__file__).parents[3] / "tests" / "store" / "specimen_table.py"


def store(record: Record) -> None:
    specimens = runpy.run_path(str(_SPECIMENS))
    table, amount, kind = (specimens[name] for name in ("TABLE", "AMOUNT", "KIND"))
    targets = {
        **dict.fromkeys(("MLPRegressor", "TabularRegressor", "SVR"), amount),
        "MDNRegressor": np.column_stack([amount, np.arange(len(table))]),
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
