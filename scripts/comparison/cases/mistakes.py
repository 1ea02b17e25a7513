"""Bad input to the library, and the errors and warnings that it gets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
from sklearn.pipeline import make_pipeline

import nnstat
from comparison.record import Record
from comparison.tables import problem

SMALL = {"hidden_layer_sizes": (3,), "alpha": 0.5, "max_iter": 10, "random_state": 0}
FAST = {"effort": "fast", "cv": 2, "random_state": 0}


def parameters(record: Record) -> None:
    X, y, _, _ = problem("array", "codes")
    bad: dict[str, dict[str, Any]] = {
        "MLPRegressor": {
            "hidden_layer_sizes": (0,),
            "activation": "rleu",
            "alpha": -1,
            "loss": "gamma",
            "masks": [np.ones((2, 2))],
            "dropout": 1.0,
            "target_bounds": (5, 1),
            "memory_limit": "lots",
            "checkpoint": 3,
            "categorical_features": ["nowhere"],
        },
        "MLPClassifier": {"class_weight": {"other": 2}, "solver": "newton", "batch_size": 0},
        "MDNRegressor": {"n_components": 0, "point": "middle", "covariance": "full"},
        "TabularRegressor": {"effort": "most", "cv": 1, "time_limit": -1, "random_state": "a"},
        "TabularClassifier": {"cv": "five", "class_weight": "even", "n_jobs": 0},
        "SVC": {"C": 0, "kernel": "cubic", "gamma": -1, "decision_function_shape": "all"},
        "SVR": {"epsilon": -1, "kernel": "precomputed"},
        "LinearSVC": {"loss": "log", "C": "cv"},
        "Perceptron": {"eta0": 0, "max_iter": 0},
    }
    for kind, values in bad.items():
        for name, value in values.items():
            record.ask(f"{kind} {name}", getattr(nnstat, kind)(**{name: value}).fit, X, y)
    for name, model in {
        "curvature of relu": nnstat.MLPRegressor(**SMALL, activation="relu", curvature=1.0),
        "dropout with lbfgs": nnstat.MLPRegressor(**SMALL, solver="lbfgs", dropout=0.5),
        "hard margin": nnstat.SVC(C=float("inf"), kernel="linear"),
    }.items():
        record.ask(name, model.fit, X, y)


def training_data(record: Record) -> None:
    X, y, _, _ = problem("array", "codes")
    table, ones, is_fifth = problem("polars", "codes").X, np.ones(len(y)), np.arange(len(y)) == 5
    bad: dict[str, tuple[Any, ...]] = {
        "no rows": (X[:0], y[:0]),
        "one row": (X[:1], y[:1]),
        "no columns": (X[:, :0], y),
        "one dimension": (X[:, 0], y),
        "three dimensions": (X[:, :, None], y),
        "complex": (X + 1j, y),
        "infinity": (np.where(is_fifth[:, None], np.inf, X), y),
        "sparse NaN": (scipy.sparse.csr_matrix(np.where(is_fifth[:, None], np.nan, X)), y),
        "constant columns": (np.ones_like(X), y),
        "short target": (X, y[:-1]),
        "no target": (X, None),
        "missing target": (X, np.where(is_fifth, np.nan, y)),
        "text target": (X, np.where(y > 0, "a", "b")),
        "fractions": (X, X[:, 0]),
        "constant target": (X, ones),
        "column of targets": (X, y[:, None]),
        "misspelt target": (table, "prise"),
        "name for an array": (X, "price"),
        "negative weight": (X, y, np.where(is_fifth, -1, ones)),
        "zero weights": (X, y, 0 * ones),
        "short weights": (X, y, ones[1:]),
    }
    for model in (
        *(nnstat.MLPRegressor(**SMALL), nnstat.MLPClassifier(**SMALL)),
        *(nnstat.TabularRegressor(**FAST), nnstat.TabularClassifier(**FAST)),
        *(nnstat.SVC(random_state=0), nnstat.SVR(random_state=0)),
        *(nnstat.LinearSVC(random_state=0), nnstat.Perceptron(max_iter=3)),
    ):
        for name, given in bad.items():
            record.ask(f"{type(model).__name__}/{name}", _fitted_answers, model, *given)
    record.ask("negative counts", nnstat.MLPRegressor(**SMALL, loss="poisson").fit, X, -y)
    record.ask("beyond bounds", nnstat.MLPRegressor(**SMALL, target_bounds=(0, 5)).fit, X, y)
    record.ask("one group", nnstat.TabularRegressor(**FAST).fit, X, y, groups=ones)
    record.ask("short groups", nnstat.TabularRegressor(**FAST).fit, X, y, groups=y[1:])
    record.ask("lone X_val", nnstat.MLPRegressor(**SMALL).fit, X, y, X_val=X)
    record.ask("layers", nnstat.MLPRegressor.from_weights, [X, X], [y, y], activation="tanh")


def fitted_models(record: Record) -> None:
    X, y, new_X, new_y = problem("polars", "classes")
    amounts, explain = problem("polars", "amount").y, nnstat.explain
    regressor = nnstat.MLPRegressor(**SMALL).fit(X, amounts)
    classifier = nnstat.MLPClassifier(**SMALL).fit(X, y)
    machine = nnstat.SVC(standardize=True, random_state=0).fit(X, y)
    before = regressor.predict(new_X[:5])
    calls: dict[str, Callable[[], Any]] = {
        "absent column": lambda: regressor.predict(new_X.drop("price")),
        "text for numbers": lambda: regressor.predict(new_X.with_columns(price=pl.lit("n.d."))),
        "infinity": lambda: regressor.predict(new_X.with_columns(price=np.inf)),
        "narrow array": lambda: regressor.predict(np.ones((2, 3))),
        "no rows": lambda: regressor.predict(new_X[:0]),
        "level": lambda: regressor.predict_interval(new_X, 90),
        "set level": lambda: classifier.predict_set(new_X, 0),
        "quantile": lambda: regressor.predict_distribution(X[:2]).ppf(2),
        "constant truth": lambda: regressor.score(X, np.ones(len(y))),
        "constant lazy truth": lambda: regressor.score(X.lazy(), "same"),
        "few calibration rows": lambda: classifier.conformalize(X[:3], y[:3]).predict_set(X[:5]),
        "unknown calibration class": lambda: classifier.conformalize(X[:2], ["low", "other"]),
        "new class": lambda: classifier.partial_fit(X[:2], ["low", "other"]),
        "other shape of coefs_": lambda: setattr(regressor, "coefs_", [np.ones((2, 2))] * 2),
        "failed refit": lambda: regressor.fit(X, amounts[1:]),
        "unchanged by failures": lambda: regressor.predict(new_X[:5]) - before,
        "infer on other rows": lambda: nnstat.infer(regressor, new_X, amounts[: len(new_y)]),
        "infer for a machine": lambda: nnstat.infer(machine, X, y),
        "infer without output": lambda: nnstat.infer(classifier, X, y),
        "cov_type": lambda: nnstat.infer(regressor, X, amounts, cov_type="HC3"),
        "unknown variable": lambda: explain.effect(regressor, X, "prize"),
        "unused variable": lambda: explain.effect(regressor, X, "same"),
        "unknown output": lambda: explain.contributions(classifier, X, output="other"),
        "capacity of a machine": lambda: nnstat.theory.capacity(machine),
        "inseparable": lambda: nnstat.theory.mistake_bound(np.ones((4, 1)), [0, 1, 0, 1]),
        "save a pipeline": lambda: nnstat.save(make_pipeline(regressor), "pipeline.nnstat"),
        "save nowhere": lambda: nnstat.save(regressor, "absent/model.nnstat"),
        "report nowhere": lambda: nnstat.report(regressor, X, amounts, "absent/report.html"),
    }
    for name, call in calls.items():
        record.ask(name, call)
    for model in (nnstat.MDNRegressor(), nnstat.TabularClassifier(), nnstat.SVR()):
        with record.step(f"unfitted {type(model).__name__}"):
            record.ask("predict", model.predict, X)
            record.ask("save", nnstat.save, model, "unfitted.nnstat")
            record.ask("onnx", nnstat.to_onnx, model, "unfitted.onnx")
            record.ask("explain", explain.contributions, model, X)
            public = [name for name in dir(model) if not name.startswith("_")]
            record.exact("attributes", [name for name in public if hasattr(model, name)])


def damaged_files(record: Record) -> None:
    whole = (record.model_files / "store" / "MLPRegressor.v2.nnstat").read_bytes()
    for name, content in {
        "empty": b"",
        "table": b"a,b\n1,2\n",
        "truncated": whole[:-40],
        "altered": whole[:-1] + bytes([whole[-1] ^ 1]),
    }.items():
        Path("model.nnstat").write_bytes(content)
        record.ask(name, nnstat.load, "model.nnstat")
    record.ask("absent", nnstat.load, "absent.nnstat")


def _fitted_answers(model: Any, X: Any, *given: Any) -> np.ndarray:
    return model.fit(X, *given).predict(X[:5])
