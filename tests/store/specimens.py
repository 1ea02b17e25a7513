"""The small models whose files, in saved/, every later version must open.

Run `python -m store.specimens` in tests/ once for each new format version. Never rewrite or remove
an existing file.
"""

import contextlib
import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_matrix
from store.specimen_table import AMOUNT, KIND, ROW, TABLE

import nnstat
from nnstat._ensemble.recipe import machines_for
from nnstat._store import FORMAT_VERSION

SAVED = Path(__file__).with_name("saved")


def answers(model, X=TABLE):
    """All that a model says about the first rows, as flat lists."""
    rows, found = X[:12], {}
    methods = ["transform", "predict", "predict_proba", "decision_function", "predict_interval"]
    for method in [*methods, "predict_set"]:
        has_labels = len(found.get("predict", ())) > 12  # which have no sets
        if hasattr(model, method) and not (has_labels and method == "predict_set"):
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
        nnstat.MDNRegressor(n_components=2, **one).fit(TABLE, np.column_stack([AMOUNT, ROW])),
        nnstat.TabularRegressor(target_bounds=(0, None), **few).fit(TABLE, AMOUNT),
        nnstat.TabularClassifier(**few).fit(TABLE, KIND),
        nnstat.SVC(probability=True, **scaled).fit(TABLE, KIND),
        nnstat.SVR(**scaled).fit(TABLE, AMOUNT),
        nnstat.LinearSVC(**scaled).fit(TABLE, KIND),
        nnstat.Perceptron(**scaled).fit(TABLE, AMOUNT > 12),
        nnstat.NuSVC(nu=0.3, probability=True, **scaled).fit(TABLE, KIND),
        nnstat.NuSVR(**scaled).fit(TABLE, AMOUNT),
        nnstat.OneClassSVM(kernel="linear").fit(TABLE),
        nnstat.LinearSVR(**scaled).fit(TABLE, AMOUNT),
    ]


@contextlib.contextmanager
def every_machine(leaf_rows=1000):
    """Within it an ensemble of any effort keeps a machine of each norm, whatever they earn."""
    (quick, *_), recipes = machines_for("fast", 1), machines_for("balanced", 1)
    recipes = [replace(each, schedule=quick.schedule, leaf_rows=leaf_rows) for each in recipes]
    with (
        patch("nnstat._fitting.kernel_members.machines_for", lambda *given: recipes),
        patch("nnstat._ensemble.kernel_race.earning", lambda seen: np.arange(len(seen.machines))),
    ):
        yield


def spectra(n_rows, seed=0):
    """Thirty channels with a baseline, a tilt and a peak, whose height is the target."""
    random, x = np.random.default_rng(seed), np.linspace(-1, 1, 30)
    shapes = np.array([1 + 0 * x, 0.3 * x, 0.1 * x**2, 0.003 * np.exp(-20 * x**2)])
    amounts = random.normal(size=(n_rows, 4))
    return amounts @ shapes + random.normal(0, 1e-4, (n_rows, 30)), amounts[:, 3]


def blended():
    """Ensembles with kernel members, whose machines have several leaves."""
    few = {"effort": "fast", "cv": 2, "random_state": 0}
    with every_machine(leaf_rows=30):
        return [
            nnstat.TabularRegressor(target_bounds=(0, None), **few).fit(TABLE, AMOUNT),
            nnstat.TabularClassifier(**few).fit(TABLE, KIND),
        ]


def rated():
    """Models of counts and amounts, with an exposure or a constraint."""
    few, exposure = {"effort": "fast", "cv": 2, "random_state": 0}, {"exposure": "same"}
    network = nnstat.MLPRegressor(3, loss="negative_binomial", random_state=0, **exposure)
    counts = np.round(AMOUNT) * (ROW % 3)
    return [
        network.fit(TABLE[:50], counts[:50]).conformalize(TABLE[50:], counts[50:]),
        nnstat.TabularRegressor(loss="tweedie", **few, **exposure).fit(TABLE, counts),
        nnstat.TabularClassifier(**few, monotonic_cst={"size": 1}).fit(TABLE, AMOUNT > 12),
    ]


def special():
    """Models with parts that those of `fitted` lack, for `saved/special`."""
    wide, one = nnstat.TableEncoder().fit_transform(TABLE), {"alpha": 1.0, "random_state": 0}
    mask = np.arange(2 * wide.shape[1]).reshape(-1, 2) % 3 > 0
    labels = np.column_stack([AMOUNT > 10, ROW % 2])
    tagged = nnstat.MLPRegressor(2, masks=[mask, None], loss="poisson", **one).fit(TABLE, AMOUNT)
    tagged.note = "A user's own attribute"
    edited = nnstat.MLPClassifier(2, **one).fit(TABLE, KIND)
    edited.n_iter_, edited.coef_, edited.beside = None, 7, nnstat.TableEncoder().fit(TABLE)
    edited.batch_size_ = "all"
    weights = [[[1, -2], [3, 0.5]], [[2], [-1]]], [[0, 1], [0.5]]
    return {
        "masked_counts": (tagged, TABLE),
        "edited": (edited, TABLE),
        "labels": (nnstat.MLPClassifier(2, **one).fit(TABLE, labels), TABLE),
        "from_weights": (
            nnstat.MLPClassifier.from_weights(*weights, activation="tanh"),
            wide[:, :2],
        ),
        "averaged": (nnstat.Perceptron(average=True, max_iter=3).fit(wide, KIND), wide),
        "two_classes": (
            nnstat.LinearSVC(probability=True, random_state=0).fit(wide, ROW % 2),
            wide,
        ),
        "sparse": (nnstat.SVC(kernel="linear").fit(csr_matrix(wide), AMOUNT > 10), wide),
        "precomputed": (nnstat.SVR(kernel="precomputed").fit(wide @ wide.T, AMOUNT), wide @ wide.T),
    }


def attributes(model):
    """The fitted attributes that are numbers or words, and those of the user."""
    found = {"note": model.note} if hasattr(model, "note") else {}
    for name in dir(model):
        if name.endswith("_") and not name.startswith("_") and hasattr(model, name):
            value = getattr(model, name)
            if isinstance(value, np.ndarray | tuple | str | int | float):
                found[name] = np.asarray(value).tolist()
    return found


def _write(model, path, expected):
    if not path.exists():
        nnstat.save(model, path)
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    for model in fitted():
        _write(model, SAVED / f"{type(model).__name__}.v{FORMAT_VERSION}.nnstat", answers(model))
    for model in blended():
        path = SAVED / f"{type(model).__name__}.kernel.v{FORMAT_VERSION}.nnstat"
        _write(model, path, answers(model))
    for model in rated():
        path = SAVED / f"{type(model).__name__}.roles.v{FORMAT_VERSION}.nnstat"
        _write(model, path, answers(model))
    for name, (model, X) in special().items():
        expected = {"answers": answers(model, X), "attributes": attributes(model)}
        _write(model, SAVED / "special" / f"{name}.v{FORMAT_VERSION}.nnstat", expected)
