"""Streamed fits, checkpoints and a cluster on loopback."""

import contextlib
import io
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import polars as pl
from sklearn.base import clone

import nnstat
from comparison.cluster import local_cluster
from comparison.questions import describe, examine, fit_and_examine
from comparison.record import Record
from comparison.tables import STREAMED_ROWS, problem, sales

STEPS = {"solver": "adam", "alpha": 0.01, "max_iter": 2, "batch_size": 512, "random_state": 0}
TIGHT = {"memory_limit": "1MB"}
FAST = {"effort": "fast", "cv": 2, "random_state": 0}
INPUTS = ["price", "size", "region"]


def streamed_networks(record: Record) -> None:
    table, new = sales(STREAMED_ROWS), sales(20, seed=1)
    amounts = table.select(*INPUTS, "count", "amount")
    amounts.write_csv("amounts.csv")
    _write_parts(amounts.sort("amount"), "parts")
    with record.step("lazy frame"):
        model = nnstat.MLPRegressor((8,), **STEPS, **TIGHT, early_stopping=True)
        examine(record, model.fit(amounts.lazy(), "amount", sample_weight="count"), new)
        record.ask("all rows", model.predict, amounts.lazy())
        record.ask("all rows' score", model.score, amounts.lazy(), "amount")
        record.ask("infer", nnstat.infer, model, table[INPUTS], table["amount"])
        record.ask("contributions", nnstat.explain.contributions, model, new[:3])
        record.ask("importance", nnstat.explain.importance, model, amounts, "amount")
    with record.step("text file"):
        model = nnstat.MLPRegressor((4,), **STEPS | {"solver": "sgd"}, **TIGHT, loss="poisson")
        examine(record, model.fit("amounts.csv", "count"), new)
    with record.step("folder"):
        model = nnstat.MDNRegressor((4,), **STEPS, n_components=2, n_init=2)
        examine(record, model.fit("parts", "amount"), new)
    with record.step("two targets"):
        model = nnstat.MLPRegressor((4,), **STEPS)
        examine(record, model.fit("parts", ["amount", "count"]), new)
    with record.step("rare class"):
        row = pl.int_range(pl.len())
        rare = table.select(
            "price",
            region=pl.when(row == 99_001).then(pl.lit("isles")).otherwise("region"),
            sold=pl.when(row == 5).then(pl.lit("lost")).otherwise("sold"),
        )
        model = nnstat.MLPClassifier((4,), **STEPS, **TIGHT, class_weight="balanced")
        examine(record, model.fit(rare.lazy(), "sold"), new)
    with record.step("automatic"):
        model = nnstat.MLPClassifier(max_iter=1, random_state=np.random.RandomState(0), **TIGHT)
        describe(record, model.fit(table.select(*INPUTS, "sold").lazy(), "sold"), new)


def streamed_ensembles(record: Record) -> None:
    table, new = sales(STREAMED_ROWS), sales(20, seed=1)
    with record.step("regressor"):
        model = nnstat.TabularRegressor(**FAST, **TIGHT)
        model.fit(table.drop("sold").lazy(), "amount", sample_weight="count", groups="shop")
        examine(record, model, new, new["amount"])
        record.ask("effect", nnstat.explain.effect, model, new, "price")
    with record.step("classifier"):
        _write_parts(table.select(*INPUTS, "sold"), "parts")
        model = nnstat.TabularClassifier(**FAST, class_weight="balanced")
        examine(record, model.fit("parts", "sold"), new, new["sold"])


def checkpoints(record: Record) -> None:
    """Taking away the latest file stands for a fit that was killed."""
    small, large = (sales(rows).select(*INPUTS, "amount") for rows in (80, STREAMED_ROWS))
    for name, model, table in (
        ("starts", nnstat.MLPRegressor((4,), **STEPS, n_init=3, dropout=0.1), small),
        ("candidates", nnstat.MLPRegressor(max_iter=15, random_state=0), small),
        ("ensemble", nnstat.TabularRegressor(**FAST), small),
        ("streamed", nnstat.MLPRegressor((4,), **STEPS, **TIGHT, n_init=2), large.lazy()),
    ):
        model.set_params(checkpoint=name)
        for run in ("afresh", "all kept", "some kept"):
            with record.step(f"{name}/{run}"):
                if run == "some kept":
                    max(Path(name).iterdir(), key=_written_at).unlink()
                with contextlib.redirect_stderr(io.StringIO()) as notes:
                    describe(record, clone(model).fit(table, "amount"), small[:10])
                record.exact("has a note", "checkpoint" in notes.getvalue())
        with record.step(f"{name}/other rows"):
            describe(record, model.fit(small[:70], "amount"), small[:10])


def cluster(record: Record) -> None:
    with local_cluster() as client, joblib.parallel_config(backend="dask", client=client):
        for name, model, target in (
            ("ensemble", nnstat.TabularRegressor(**FAST), "amount"),
            ("candidates", nnstat.MLPClassifier(max_iter=15, random_state=0), "classes"),
            ("starts", nnstat.MDNRegressor((3,), **STEPS, n_components=2, n_init=2), "amount"),
            ("search", nnstat.SVR(C="cv", gamma="cv", standardize=True, random_state=0), "amount"),
        ):
            fit_and_examine(record, name, model, problem("polars", target))
        table, new = sales(STREAMED_ROWS), sales(20, seed=1)
        with record.step("folder"):
            _write_parts(table.select(*INPUTS, "amount"), "parts")
            model = nnstat.MLPRegressor((4,), **STEPS, n_init=2)
            describe(record, model.fit(Path("parts").resolve(), "amount"), new)
        for target, model, methods in (
            ("amount", nnstat.MLPRegressor((4,), **STEPS), ["predict_interval"]),
            ("sold", nnstat.MLPClassifier((4,), **STEPS), ["predict_proba", "predict_set"]),
        ):
            with record.step(f"Dask frame of {target}"):
                frame, few = (_dask_frame(each.select(*INPUTS, target)) for each in (table, new))
                describe(record, model.fit(frame[INPUTS], frame[target]), new)
                record.ask("score", model.score, frame, target)
                for method in ("predict", *methods):
                    answers = getattr(model, method)(few).compute(scheduler=client)
                    record.add(f"computed {method}", answers)
        with record.step("small Dask frame"):
            frame = _dask_frame(sales(80).drop("sold"))
            model = nnstat.TabularRegressor(**FAST)
            describe(record, model.fit(frame, "amount", sample_weight="count", groups="shop"), new)
            record.ask("refused", nnstat.SVR().fit, frame, "amount")


def _write_parts(table: pl.DataFrame, folder: str) -> None:
    Path(folder).mkdir()
    for number, part in enumerate(table.iter_slices(40_000)):
        part.write_parquet(f"{folder}/{number}.parquet")


def _dask_frame(table: pl.DataFrame) -> Any:
    import dask.dataframe

    return dask.dataframe.from_pandas(table.to_pandas(), npartitions=3)


def _written_at(path: Path) -> int:
    return path.stat().st_mtime_ns
