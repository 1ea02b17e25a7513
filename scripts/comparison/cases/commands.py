"""The command line, each command in a process of its own."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl

import nnstat
from comparison.cluster import local_cluster
from comparison.questions import describe, keep_report, run_onnx
from comparison.record import Record
from comparison.tables import STREAMED_ROWS, problem, sales

NETWORK = "--model mlp --set hidden_layer_sizes=3 --set alpha=0.5"
STEPS = f"{NETWORK} --set solver=adam --set max_iter=2 --set batch_size=512"
FAST = "--effort fast --set cv=2"
AMOUNT = "--target amount --drop sold"
SOLD = "--target sold --drop amount"


def regression(record: Record) -> None:
    _write_sales()
    _run(record, f"fit sales.csv {AMOUNT} {FAST} --weight count --group shop --report fit.html")
    _run(record, "predict sales.nnstat new.csv --interval 0.8 --quantiles 0.1,0.9 --keep shop")
    _run(record, "predict sales.nnstat - --reasons 2 --output out.parquet", "new.csv")
    _run(record, "evaluate sales.nnstat new.csv --json")
    _run(record, "explain sales.nnstat sales.csv --json")
    _run(record, "inspect sales.nnstat")
    _run(record, "export sales.nnstat --onnx sales.onnx")
    record.add("out.parquet", pl.read_parquet("out.parquet"))
    record.add("sales.onnx", run_onnx("sales.onnx", nnstat.read_table("new.csv")))
    keep_report(record, "fit.html")


def classification(record: Record) -> None:
    _write_sales()
    _run(record, f"fit sales.csv {SOLD} {FAST} --time day --positive no --json")
    _run(record, "predict sales.nnstat new.csv --threshold 0.3 --reasons 2")
    _run(record, "evaluate sales.nnstat sales.csv")
    _run(record, "explain sales.nnstat new.csv --report new.html")
    _run(record, "inspect sales.nnstat --json")
    keep_report(record, "new.html")


def models(record: Record) -> None:
    _write_sales()
    for name, flags in {
        "mlp": f"{AMOUNT} --model mlp --set max_iter=15 --time day --group shop --json",
        "poisson": f"--target count --task regression {NETWORK} --set loss=poisson --test new.csv",
        "mdn": f"{AMOUNT} --target price --model mdn --set max_iter=10 --set n_components=2 --json",
        "labels": f"{SOLD} --target large --drop size --set max_iter=10 --json",
        "svc": "--target region --model svm --categorical shop --set probability=True --json",
        "svr": f"{AMOUNT} --model svm --weight count --seed 3 --jobs 1",
        "linear-svm": f"{SOLD} --model linear-svm --group shop --json",
        "perceptron": "--target region --model perceptron --set max_iter=5 --test new.csv --json",
    }.items():
        _run(record, f"fit sales.csv {flags} --output {name}.nnstat")
        _keep_model(record, f"{name}.nnstat")
    _run(record, "predict mdn.nnstat new.csv --interval 0.9")
    _run(record, "evaluate mdn.nnstat new.csv --json")
    _run(record, "predict labels.nnstat new.csv")
    _run(record, "explain poisson.nnstat sales.csv")
    _run(record, "explain svc.nnstat new.csv --class west --json")
    _run(record, "predict perceptron.nnstat new.csv --reasons 1")


def other_files(record: Record) -> None:
    """A table in another locale, and models that the command line did not make."""
    Path("german.csv").write_text(
        "Umsatz 2024\n\nTag;Preis;Filiale;Menge\n"
        + "".join(
            f"{k % 28 + 1:02}.03.2024;{k % 9},5;0{k % 3}1;{k * 7 % 23},25\n" for k in range(40)
        )
        + "01.04.2024;k.A.;011;\n"
    )
    Path("one.csv").write_text("preis,filiale,tag\n2.5,11,2024-03-05\n")
    _run(record, "inspect german.csv")
    _run(record, "inspect german.csv --missing k.A. --json")
    _run(record, f"fit german.csv --target Menge {NETWORK}")
    _run(record, "predict german.nnstat one.csv")
    X, y, new_X, new_y = problem("array", "amount")
    nnstat.save(nnstat.SVR(random_state=0).fit(X, y), "array.nnstat")
    pl.DataFrame(new_X).with_columns(y=new_y).write_csv("array.csv")
    _run(record, "evaluate array.nnstat array.csv --json")
    old = record.model_files / "store" / "TabularRegressor.v1.nnstat"
    Path("old.nnstat").write_bytes(old.read_bytes())
    _run(record, "inspect old.nnstat")


def large_tables(record: Record) -> None:
    table = sales(STREAMED_ROWS).with_columns(day=pl.int_range(pl.len()) // 500)
    table.write_parquet("sales.parquet")
    spoilt = pl.when(pl.int_range(pl.len()) == 90_000).then(pl.lit("n.d."))
    table.with_columns(price=spoilt.otherwise(pl.col("price").cast(str))).write_csv("sales.csv")
    sales(30, seed=1).with_columns(day=300).write_csv("new.csv")
    streamed = f"{STEPS} --memory-limit 1MB --json"
    _run(record, f"fit sales.csv {SOLD} {streamed} --weight count --group shop --checkpoint kept")
    _keep_model(record, "sales.nnstat")
    _run(record, "predict sales.nnstat sales.csv --keep shop --output out.parquet")
    _run(record, "evaluate sales.nnstat sales.csv --json")
    record.add("out.parquet", pl.read_parquet("out.parquet"))
    _run(record, f"fit sales.parquet {AMOUNT} {streamed} --time day --output time.nnstat")
    with local_cluster() as client:
        on = f"--scheduler {client.scheduler.address}"
        _run(record, f"fit sales.parquet {AMOUNT} {streamed} --output far.nnstat {on}")
        _run(record, f"evaluate far.nnstat sales.parquet --json {on}")
    _keep_model(record, "far.nnstat")


def mistakes(record: Record) -> None:
    _write_sales()
    table = sales(60)
    nnstat.save(nnstat.SVR().fit(table.select("price", "size", "amount"), "amount"), "svr.nnstat")
    table.drop("price").write_csv("narrow.csv")
    for line in (
        "--version",
        "fit sales.csv",
        "fit absent.csv --target amount",
        "fit sales.csv --target amuont",
        "fit sales.csv --target count",
        "fit sales.csv --target amount --set aplha=1",
        "fit sales.csv --target amount --model mlp --set alpha=-1",
        "fit sales.csv --target amount --model perceptron",
        "fit sales.csv --target amount --model svm --memory-limit 1GB",
        "fit sales.csv --target amount --output sales.csv",
        "predict sales.csv new.csv",
        "predict svr.nnstat narrow.csv",
        "predict svr.nnstat new.csv --interval 0.9",
        "export svr.nnstat --onnx absent/model.onnx",
    ):
        _run(record, line)
    record.exact("files", sorted(path.name for path in Path().iterdir()))


def _write_sales() -> None:
    for name, rows, seed in (("sales", 100, 0), ("new", 20, 1)):
        sales(rows, seed).with_columns(
            day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(pl.len()) * 37 % 101),
            large=pl.col("size").fill_null(0) > 0,
        ).write_csv(f"{name}.csv")


def _keep_model(record: Record, path: str) -> None:
    with record.step(path):
        describe(record, nnstat.load(path), nnstat.read_table("new.csv"))


def _run(record: Record, line: str, piped_file: str | None = None) -> None:
    with record.step(line.partition(" --scheduler")[0]):
        done = subprocess.run(
            [sys.executable, "-m", "nnstat", *shlex.split(line)],
            input=Path(piped_file).read_text() if piped_file else "",
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode not in (0, 2):
            raise RuntimeError(f"Exit status {done.returncode}:\n{done.stderr[-1500:]}")
        record.exact("status", done.returncode)
        record.text("stderr", done.stderr)
        if "--json" in line and done.stdout:
            record.add("stdout", json.loads(done.stdout))
        elif line.startswith("predict"):
            record.exact("stdout", done.stdout)
        else:
            record.text("stdout", done.stdout)
