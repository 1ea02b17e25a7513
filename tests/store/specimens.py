"""The small models whose files, in saved/, every later version must open.

Run this file once for each new format version. Never rewrite or remove an existing file.
"""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import polars as pl

import nnstat
from nnstat._store import FORMAT_VERSION

SAVED = Path(__file__).with_name("saved")

_K = np.arange(80)
TABLE = pl.DataFrame(
    {
        "size": pl.Series(_K * 37 % 83 / 8).scatter([3], None),
        "shop": [f"s{k % 11}" for k in _K],
        "side": ["left", "right", None, "left"] * 20,
        "flag": _K % 3 == 0,
        "day": [dt.date(2020, 1, 1) + dt.timedelta(int(9 * k)) for k in _K],
        "same": 1.0,
    }
)
AMOUNT = (_K * 37 % 83 / 8 + _K % 11 + _K * 7 % 5).astype(float)
KIND = np.array(["a", "b", "c"])[np.digitize(AMOUNT, [9, 14])]


def answers(model):
    """All that a model says about the first rows, as flat lists."""
    rows, found = TABLE[:12], {}
    for method in ("transform", "predict", "predict_proba", "predict_interval", "predict_set"):
        if hasattr(model, method):
            found[method] = getattr(model, method)(rows).ravel().tolist()
    if hasattr(model, "predict_distribution"):
        found["ppf"] = model.predict_distribution(rows).ppf(0.3).ravel().tolist()
    return found


def fitted():
    one = {"hidden_layer_sizes": 3, "random_state": 0}
    few = {"effort": "fast", "cv": 2, "random_state": 0}
    scaled = {"standardize": True, "random_state": 0}
    return [
        nnstat.TableEncoder().fit(TABLE),
        nnstat.MLPRegressor(skip=True, **one)
        .fit(TABLE[:50], AMOUNT[:50])
        .conformalize(TABLE[50:], AMOUNT[50:]),
        nnstat.MLPClassifier(**one).partial_fit(TABLE, KIND),
        nnstat.MDNRegressor(n_components=2, **one).fit(TABLE, np.column_stack([AMOUNT, _K])),
        nnstat.TabularRegressor(target_bounds=(0, None), **few).fit(TABLE, AMOUNT),
        nnstat.TabularClassifier(**few).fit(TABLE, KIND),
        nnstat.SVC(probability=True, **scaled).fit(TABLE, KIND),
        nnstat.SVR(**scaled).fit(TABLE, AMOUNT),
        nnstat.LinearSVC(**scaled).fit(TABLE, KIND),
        nnstat.Perceptron(**scaled).fit(TABLE, AMOUNT > 12),
    ]


if __name__ == "__main__":
    for model in fitted():
        path = SAVED / f"{type(model).__name__}.v{FORMAT_VERSION}.nnstat"
        if not path.exists():
            nnstat.save(model, path)
            path.with_suffix(".json").write_text(json.dumps(answers(model)) + "\n")
