"""A forked worker gets its answer or an error that names the remedy. It never hangs."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")

SCRIPT = """
import io, os, signal, warnings
import numpy as np, pandas as pd, polars as pl, nnstat
from functools import partial
from nnstat._table.targets import as_groups

warnings.simplefilter("ignore")
X = np.random.default_rng(0).normal(size=(60, 2))
y = X[:, 0] + X[:, 1]
columns = {"a": np.where(X[:, 1] > 1, np.nan, X[:, 0]), "n": np.arange(60) % 7, "b": y > X[:, 0]}
columns["g"] = ["u", "v", None] * 20
polars, pandas = pl.DataFrame(columns), pd.DataFrame(columns)
dated = polars.with_columns(day=pl.Series(np.arange(60)).cast(pl.Date))
new = lambda: nnstat.MLPRegressor(3, solver="adam", alpha=1, max_iter=1, random_state=0)
model, with_dates = new().fit(polars, y), new().fit(dated, y)
unseen = polars.with_columns(g=pl.Series(["w", " U ", ""] * 20))
levels, spelt = pandas.astype({"g": "category"}), polars.with_columns(pl.col("a").cast(pl.String))
hours = pd.date_range("2024-03-20", periods=60, freq="7h", tz="Europe/Berlin")
zoned, naive = pandas.assign(day=hours), pandas.assign(day=hours.tz_localize(None))
with_zone, coded = new().fit(zoned, y), new().set_params(categorical_features=["n"]).fit(polars, y)
iso, worded = (naive.assign(day=hours.strftime(form)) for form in ("%Y-%m-%d %H:%M", "%d %b %Y"))
spans = polars.with_columns(a=pl.col("n").cast(pl.Duration("ms")), n=pl.col("n").cast(pl.Time))
many = unseen.with_columns(day=dated["day"])[np.arange(30_000) % 60]
many = pl.concat([many, many.with_columns(g=pl.Series(np.arange(30_000)).cast(str))], rechunk=False)
words, lazy, arrow = np.where(y > 0, "yes", "no"), polars.lazy(), polars.to_arrow()
days = np.arange(120).reshape(60, 2).astype("M8[D]")
of_days = new().fit(days, y)
truths, wrong = (polars.with_columns(pl.lit("no").alias(name)) for name in "ba")


def row_of_error():
    try:
        model.predict(wrong)
    except ValueError as error:
        return error.row


works = [
    *(partial(model.predict, rows) for rows in (polars, pandas, unseen, levels, spelt, spans)),
    *(partial(with_dates.predict, rows) for rows in (dated, zoned, iso, many)),
    *(partial(with_zone.predict, rows) for rows in (dated, zoned, naive, iso)),
    lambda: model.predict(pandas.to_numpy(object)),
    lambda: coded.predict(pandas.assign(n=np.arange(60) / 2)),
    lambda: model.predict_interval(polars),
    lambda: new().fit(X, y).partial_fit(X, y).predict(X),
    lambda: nnstat.SVC().fit(X, 1.0 * (y > 0)).predict(X),
    lambda: nnstat.SVC().fit(X, words).predict(X),
    lambda: nnstat.SVC().fit(X, words.astype(object)).predict(X),
    lambda: of_days.predict(days),
    row_of_error,
]
may_refuse = [
    lambda: model.predict(lazy),
    lambda: model.predict(arrow),
    lambda: model.predict(truths),
    lambda: with_dates.predict(worded),
    lambda: new().fit(polars, y).predict(polars),
    lambda: as_groups(np.arange(60) % 7, 60),
    lambda: nnstat.read_table(io.StringIO("a,b\\n1,2\\n3,4\\n")).to_numpy(),
]
expected = [call() for call in works + may_refuse]
if not (child := os.fork()):
    signal.alarm(60)
    for number, (call, right) in enumerate(zip(works + may_refuse, expected)):
        print(number, flush=True)
        try:
            assert np.array_equal(call(), right)
        except ValueError as error:
            assert call in may_refuse and "spawn" in str(error)
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
"""

EVERY_ENTRY = """
import os, signal, warnings
import numpy as np, pandas as pd, polars as pl, nnstat
from functools import partial
from matplotlib.figure import Figure
from nnstat import datasets, explain, plot

warnings.simplefilter("ignore")
X = np.random.default_rng(0).normal(size=(60, 2))
y, labels = X[:, 0] + X[:, 1] ** 2, np.where(X.sum(axis=1) > 0, "yes", "no")
columns = {"a": X[:, 0], "b": X[:, 1], "g": ["u", "v", "w"] * 20}
small = {"hidden_layer_sizes": 2, "alpha": 1, "max_iter": 3, "random_state": 0}
quick = {"effort": "fast", "n_jobs": 1, "random_state": 0, "cv": 4}
pl.DataFrame(columns).write_csv("t.csv")
calls = [("load_penguins", datasets.load_penguins)]
calls.append(("read_table", lambda: nnstat.read_table("t.csv")))


def inferred(model, rows, truth):
    found = nnstat.infer(model, rows, truth)
    return found.mean_interval(rows), str(found.summary())


def walk(model, rows, truth):
    model.fit(rows, truth)
    first, ax = "x0" if rows is X else "a", lambda: Figure().subplots()
    own = {name: f for name in dir(model) if callable(f := getattr(model, name, None))}
    asked = ("predict", "decision_function", "signed_distance", "hidden_activations")
    steps = {name: partial(own[name], rows) for name in own if name.startswith(asked)}
    steps |= {
        "score": lambda: model.score(rows, truth),
        "contributions": lambda: explain.contributions(model, rows[:3]),
        "effect": lambda: explain.effect(model, rows, first),
        "importance": lambda: explain.importance(model, rows, truth),
        "interactions": lambda: explain.interactions(model, rows[:20]),
        "plot.boundary": lambda: plot.boundary(model, rows, truth, ax=ax()),
        "plot.calibration": lambda: plot.calibration(model, rows, truth, ax=ax()),
        "plot.density": lambda: plot.density(model, rows, truth, ax=ax()),
        "plot.effect": lambda: plot.effect(model, rows, first, ax=ax()),
        "plot.importance": lambda: plot.importance(model, rows, truth, ax=ax()),
        "plot.loss": lambda: plot.loss(model, ax=ax()),
        "plot.network": lambda: plot.network(model, ax=ax()),
        "plot.residuals": lambda: plot.residuals(model, rows, truth, ax=ax()),
        "infer": lambda: inferred(model, rows, truth),
        "report": lambda: nnstat.report(model, rows, truth, "r.html"),
        "save": lambda: nnstat.save(model, "m.nnstat"),
        "load": lambda: nnstat.load("m.nnstat").columns_,
        "to_onnx": lambda: nnstat.to_onnx(model, "m.onnx"),
        "conformalize": lambda: own.get("conformalize", model.score)(rows, truth),
        "fit": lambda: model.fit(rows, truth),
    }
    for module, prefix in (explain, ""), (plot, "plot."):
        assert {prefix + name for name in module.__all__} <= steps.keys()
    calls.extend(steps.items())


walk(nnstat.MLPRegressor(**small), X, y)
walk(nnstat.MLPClassifier(**small), pl.DataFrame(columns), labels)
walk(nnstat.SVC(probability=True), X, labels)
walk(nnstat.TabularRegressor(**quick), pd.DataFrame(columns), y)
if not (child := os.fork()):
    outcomes = set()
    for name, call in calls:
        print(name, flush=True)
        signal.alarm(100)
        try:
            call()
            outcomes.add((name, "works"))
        except ValueError as error:
            assert error.kind in ("forked_process", "unsupported_model"), error
            outcomes.add((name, error.kind))
    refused = {name for name, outcome in outcomes if outcome == "forked_process"}
    assert refused == {"load_penguins", "read_table", "report", "plot.boundary", "fit"}, refused
    assert all((name, "works") in outcomes for name, _ in calls if name not in refused)
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
"""

UNUSED_BEFORE = """
import os, signal, nnstat, polars as pl

encoder = nnstat.TableEncoder()
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(encoder.fit_transform(pl.DataFrame({"g": ["u", "v"] * 5})).shape != (10, 2))
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize(
    ("script", "threads"),
    [(SCRIPT, "2"), (EVERY_ENTRY, "1"), (UNUSED_BEFORE, "2")],
    ids=["used", "every_entry", "unused"],
)
def test_a_forked_worker_answers_or_names_spawn(script, threads, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"POLARS_MAX_THREADS": threads},
    )
    assert done.returncode == 0, done.stdout + done.stderr
