"""A forked worker gets its answer or an error that names the remedy. It never hangs."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")

SCRIPT = """
import io, os, signal, warnings
import numpy as np, pandas as pd, polars as pl, nnstat

warnings.simplefilter("ignore")
X = np.random.default_rng(0).normal(size=(60, 2))
y = X[:, 0] + X[:, 1]
columns = {"a": np.where(X[:, 1] > 1, np.nan, X[:, 0]), "n": np.arange(60) % 7, "b": y > X[:, 0]}
columns["g"] = ["u", "v", None] * 20
polars, pandas = pl.DataFrame(columns), pd.DataFrame(columns)
dated = polars.with_columns(day=pl.Series(np.arange(60)).cast(pl.Date))
new = lambda: nnstat.MLPRegressor(3, solver="adam", alpha=1, max_iter=1, random_state=0)
model, with_dates = new().fit(polars, y), new().fit(dated, y)
unseen, levels = polars.with_columns(g=pl.lit("w")), pandas.astype({"g": "category"})
zoned = pandas.assign(day=pd.date_range("1970", periods=60, tz="UTC"))
words, lazy = np.where(y > 0, "yes", "no"), polars.lazy()
works = [
    lambda: model.predict(polars),
    lambda: model.predict(pandas),
    lambda: model.predict_interval(polars),
    lambda: new().fit(X, y).partial_fit(X, y).predict(X),
    lambda: nnstat.SVC().fit(X, 1.0 * (y > 0)).predict(X),
    lambda: nnstat.SVC().fit(X, words).predict(X),
]
may_refuse = [
    lambda: model.predict(unseen),
    lambda: model.predict(levels),
    lambda: model.predict(lazy),
    lambda: with_dates.predict(dated),
    lambda: with_dates.predict(zoned),
    lambda: new().fit(polars, y).predict(polars),
    lambda: nnstat.SVC().fit(X, words.astype(object)).predict(X),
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

UNUSED_BEFORE = """
import os, signal, nnstat, polars as pl

encoder = nnstat.TableEncoder()
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(encoder.fit_transform(pl.DataFrame({"g": ["u", "v"] * 5})).shape != (10, 2))
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize("script", [SCRIPT, UNUSED_BEFORE], ids=["used", "unused"])
def test_a_forked_worker_answers_or_names_spawn(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
