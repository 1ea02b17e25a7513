"""Files as people save them, and the encoding of tables."""

import bz2
import datetime as dt
import gzip
import lzma
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import nnstat
from comparison.questions import examine
from comparison.record import Record
from comparison.tables import problem, sales

PLAIN = b"shop,amount\nnorth,1.5\nsouth,NA\neast,3\n"
FILES: dict[str, tuple[bytes, dict[str, Any]]] = {
    "german": (
        "Größe;Tag;Preis\n1,5;31.01.2024;1.234,5 €\n2;01.02.2024;7 €\n".encode("cp1252"),
        {},
    ),
    "titled": (b"Export of sales\n\nshop,mass\n,kg\na,1\nb,2\nc,4\nTotal,7\n\nSource: us\n", {}),
    "doubts": (b'n,day,code\n"1,234",03/04/2020,NA\n"2,345",05/06/2020,DE\n', {}),
    "words": (b"mass\tok\n" + b"1.5\tyes\n2.5\tN\n" * 15 + b"n.d.\tY\n", {}),
    "signs": (b"a|b|c|id\n(4.5)|12%|$12|00123\n4.5-|7%|$-|00456\n", {}),
    "ragged": (b'x,x,note\n1,2,"a, b"\n3,4\n5,6,5" nail\n', {}),
    "no header": (b"1.0  2.0   3\n4.0  5.5   6\n", {}),
    "serials": (b"date,n\n45000,1\n45001,2\n45003,3\n", {}),
    "times": (b"at\n2024-01-31T10:00:00+01:00\n2024-02-01T00:30:00+01:00\n", {}),
    "utf-16": (PLAIN.decode().encode("utf-16"), {}),
    "gzip": (gzip.compress(PLAIN), {}),
    "bzip2": (bz2.compress(PLAIN), {}),
    "xz": (lzma.compress(PLAIN), {}),
    "jsonl": (b'{"a": 1, "b": {"c": "x"}}\n{"a": null, "b": {"c": "y"}}\n', {}),
    "arff": (b"@relation r\n@attribute a numeric\n@attribute b {x,y}\n@data\n1,x\n?,y\n", {}),
    "libsvm": (b"1 1:0.5 3:2\n-1 2:1.5\n", {}),
    "overridden": (
        b"skip\na;b;c\n1.234;n.d.;03/04/2020\n2.500;7;05/06/2020\n",
        {"skip_rows": 1, "thousands": ".", "missing": ["n.d."], "date_format": "%m/%d/%Y"},
    ),
    "typed": (PLAIN, {"dtypes": {"amount": "text"}, "header": True, "separator": ","}),
    "long row": (b"a,b\n1,2\n3,4\n5,6,7\n8,9\n", {}),
    "open quote": (b'a,b\n1,"two\n3,4\n', {}),
    "empty": (b"", {}),
    "truncated": (gzip.compress(PLAIN)[:-12], {}),
    "unknown column": (PLAIN, {"dtypes": {"amuont": "text"}}),
}


def files(record: Record) -> None:
    for name, (content, options) in FILES.items():
        Path("table.txt").write_bytes(content)
        record.ask(name, _cells, "table.txt", **options)
    table = problem("polars", "amount").new_X
    table.write_excel("table.xlsx")
    table.write_parquet("table.parquet")
    for path in ("table.xlsx", "table.parquet", "absent.csv"):
        record.ask(path, _cells, path)
    record.ask("bytes", _cells, PLAIN)
    record.add("penguins", nnstat.datasets.load_penguins())


def encoders(record: Record) -> None:
    for layout in ("array", "float32", "sparse", "polars", "pandas"):
        data = problem(layout, "amount")
        with record.step(layout):
            examine(record, nnstat.TableEncoder().fit(data.X), data.new_X)
        with record.step(f"{layout}, weighted and unscaled"):
            encoder = nnstat.TableEncoder(standardize=False)
            examine(record, encoder.fit(data.X, sample_weight=data.weights), data.new_X)
    with record.step("codes"):
        table = sales(80)
        encoder = nnstat.TableEncoder(categorical_features=["shop", "count"]).fit(table)
        examine(record, encoder, sales(10, seed=1))
    with record.step("lists"):
        rows = [[1.5, "a", None], [2.5, "b", 3], [0.5, "a", 4], [1.0, "b", 4]]
        examine(record, nnstat.TableEncoder().fit(rows), rows)
    for name, table in {"polars": pl.from_pandas(_awkward()), "pandas": _awkward()}.items():
        with record.step(f"awkward {name}"):
            examine(record, nnstat.TableEncoder().fit(table), table[:30])
    with record.step("matched by name"):
        table = _awkward()
        model = nnstat.MLPRegressor((3,), alpha=1.0, max_iter=5, random_state=0)
        examine(record, model.fit(table, np.arange(len(table)) % 7), table[:10])
        other = table[:10].iloc[:, ::-1].rename(columns=str.upper).assign(extra=1, MASS=1e6)
        record.ask("other spelling", model.predict, other)


def _awkward(rows: int = 900) -> pd.DataFrame:
    k = np.arange(rows)
    return pd.DataFrame(
        {
            "id": k * 7 % rows + 1000,
            "remark": [f"row number {each}" for each in k],
            "mass": np.where(k % 9 == 0, np.nan, np.sin(k)),
            "whole": pd.array([None if each % 8 == 0 else each % 5 for each in k], dtype="Int64"),
            "town": np.where(k % 50 == 0, "PARIS", np.where(k % 2, "Paris", "Rome")),
            "grade": pd.Categorical(np.array(["b", "a", "c"])[k % 3]),
            "many": [f"level{each % 300}" for each in k],
            "at": pd.date_range("2022-03-01", periods=rows, freq="7h", tz="Europe/Paris"),
            "took": [dt.timedelta(minutes=int(each % 40)) for each in k],
            "empty": np.nan,
        }
    )


def _cells(source: Any, **options: Any) -> np.ndarray:
    """As an array, so that a cell with spaces in it does not pass for wording."""
    table = nnstat.read_table(source, **options)
    return np.array([str(table.schema), *map(repr, table.rows())])
