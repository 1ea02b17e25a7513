"""Single networks."""

from typing import Any

import numpy as np

import nnstat
from comparison.questions import describe, examine, fit_and_examine, keep_answers, reloaded
from comparison.record import Record
from comparison.tables import problem

SMALL = {"hidden_layer_sizes": (4,), "alpha": 0.1, "max_iter": 25, "random_state": 0}
STEPS = {**SMALL, "solver": "adam", "max_iter": 6, "batch_size": 16, "learning_rate_init": 0.02}


def regressors(record: Record) -> None:
    for layout in ("array", "float32", "sparse", "polars", "pandas"):
        fit_and_examine(record, layout, nnstat.MLPRegressor(**SMALL), problem(layout, "amount"))
    data = problem("pandas", "amounts")
    model = nnstat.MLPRegressor(**SMALL)
    fit_and_examine(record, "two targets", model, data, sample_weight=data.weights)
    model = nnstat.MLPRegressor(**SMALL, target_bounds=(0, None))
    fit_and_examine(record, "bounds", model, problem("array", "positive"))
    data = problem("polars", "count")
    for name, settings in {"lbfgs": SMALL, "adam": STEPS}.items():
        model = nnstat.MLPRegressor(**settings, loss="poisson")
        fit_and_examine(record, f"poisson {name}", model, data, sample_weight=data.weights)
    with record.step("named target"):
        table = nnstat.datasets.load_penguins().drop_nulls("body_mass_g")
        model = nnstat.MLPRegressor(**SMALL, categorical_features=["year"])
        examine(record, model.fit(table, "body_mass_g"), table[:20], table["body_mass_g"][:20])
        record.ask("lazy predict", model.predict, table.lazy())
        record.ask("lazy interval", model.predict_interval, table.lazy())
        record.ask("lazy score", model.score, table.lazy(), "body_mass_g")


def classifiers(record: Record) -> None:
    for layout, target in (
        *(("array", "boolean"), ("sparse", "codes"), ("polars", "binary")),
        *(("pandas", "classes"), ("polars", "labels")),
    ):
        data = problem(layout, target)
        fit_and_examine(record, f"{target} lbfgs", nnstat.MLPClassifier(**SMALL), data)
        model = nnstat.MLPClassifier(**STEPS, early_stopping=True)
        fit_and_examine(record, f"{target} adam", model, data, sample_weight=data.weights)
    data = problem("polars", "classes")
    for name, class_weight in {"balanced": "balanced", "stated": {"low": 3, "top": 0.5}}.items():
        model = nnstat.MLPClassifier(**SMALL, class_weight=class_weight)
        fit_and_examine(record, name, model, data, sample_weight=data.weights)
    with record.step("lazy"):
        table = data.X.with_columns(kind=data.y)
        model = nnstat.MLPClassifier(**SMALL).fit(table.lazy(), "kind")
        for method in ("predict", "predict_proba", "predict_set"):
            record.ask(method, getattr(model, method), table.lazy())
        record.ask("score", model.score, table.lazy(), "kind")


def mixtures(record: Record) -> None:
    data = problem("polars", "amount")
    model = fit_and_examine(record, "mean", nnstat.MDNRegressor(**SMALL, n_components=3), data)
    for point in ("median", "mode", "component"):
        with record.step(point):
            examine(record, model.set_params(point=point), data.new_X[:6], data.new_y[:6])
    data = problem("array", "amounts")
    for covariance in ("isotropic", "diagonal"):
        model = nnstat.MDNRegressor(**STEPS, n_components=2, covariance=covariance, n_init=2)
        fit_and_examine(record, covariance, model, data, sample_weight=data.weights)
    model = nnstat.MDNRegressor(**SMALL, n_components=2, target_bounds=(0, 4))
    fit_and_examine(record, "heaped", model, problem("sparse", "positive"))


def settings(record: Record) -> None:
    data = problem("array", "amount")
    masks = [np.arange(16).reshape(4, 4) % 3 > 0, np.ones((4, 1))]
    activations = ("identity", "logistic", "relu", "leaky_relu", "gaussian_cdf", "silu")
    variants: dict[str, dict[str, Any]] = {
        **{name: SMALL | {"activation": name} for name in activations},
        "linear": SMALL | {"hidden_layer_sizes": ()},
        "deep": SMALL | {"hidden_layer_sizes": (4, 3), "alpha": (0.1, 0.2, 0.3), "skip": True},
        "masks": SMALL | {"masks": masks},
        "curvature": SMALL | {"curvature": 0.1},
        "deep curvature": STEPS
        | {"hidden_layer_sizes": (3, 3), "activation": "tanh", "curvature": 0.1},
        "output bound": SMALL | {"output_bound": 1.5},
        "starts": SMALL | {"n_init": 3, "n_jobs": 2, "init_scale": 0.5},
        "unscaled": SMALL | {"standardize": False, "dtype": "float32"},
        "dropout": STEPS | {"dropout": 0.2},
        "sgd": STEPS | {"solver": "sgd", "learning_rate": "invscaling", "shuffle": False},
        "adaptive": STEPS
        | {"solver": "sgd", "learning_rate": "adaptive", "nesterovs_momentum": False},
        "early stopping": STEPS | {"early_stopping": True, "max_iter": 60, "n_iter_no_change": 2},
    }
    for name, variant in variants.items():
        fit_and_examine(record, name, nnstat.MLPRegressor(**variant), data)
    for kind, target in ((nnstat.MLPRegressor, "amount"), (nnstat.MLPClassifier, "classes")):
        data = problem("polars", target)
        model = kind(**STEPS, early_stopping=True)
        fit_and_examine(record, f"X_val {target}", model, data, X_val=data.new_X, y_val=data.new_y)


def automatic(record: Record) -> None:
    small, large = problem("array", "amount", 60), problem("array", "binary", 2600)
    fit_and_examine(record, "regressor", nnstat.MLPRegressor(random_state=0), small)
    model = nnstat.MLPClassifier(random_state=0)
    fit_and_examine(record, "classifier", model, problem("polars", "classes", 60))
    model = nnstat.MLPRegressor((3,), loss="poisson", random_state=0)
    fit_and_examine(record, "decay", model, problem("array", "count", 60))
    fit_and_examine(record, "mixture", nnstat.MDNRegressor(max_iter=20, random_state=0), small)
    model = nnstat.MLPRegressor(random_state=0)
    fit_and_examine(record, "eight rows", model, problem("array", "amount", 8))
    fit_and_examine(record, "large", nnstat.MLPClassifier(max_iter=3, random_state=0), large)
    large = problem("array", "amount", 2600)
    fit_and_examine(record, "large decay", nnstat.MLPRegressor((8,), random_state=0), large)
    model = nnstat.MDNRegressor((8,), max_iter=3, random_state=0)
    fit_and_examine(record, "large mixture", model, large)


def continued(record: Record) -> None:
    for name, model, target in (
        ("regressor", nnstat.MLPRegressor(**STEPS), "amount"),
        ("poisson", nnstat.MLPRegressor(**STEPS | {"solver": "sgd"}, loss="poisson"), "count"),
        ("classifier", nnstat.MLPClassifier(random_state=0), "classes"),
        ("labels", nnstat.MLPClassifier(**STEPS), "labels"),
        ("mixture", nnstat.MDNRegressor(**STEPS, n_components=2), "amount"),
    ):
        data = problem("polars", target)
        with record.step(f"partial {name}"):
            first = {"classes": np.unique(data.y)} if target == "classes" else {}
            model.partial_fit(data.X[:50], data.y[:50], **first)
            model.partial_fit(data.X[50:], data.y[50:], sample_weight=data.weights[50:])
            examine(record, model, data.new_X, data.new_y)
            with record.step("resumed"):
                describe(record, reloaded(model).partial_fit(data.X, data.y), data.new_X)
    for name, model, target in (
        ("lbfgs", nnstat.MLPRegressor((3,), max_iter=25, random_state=0), "amount"),
        ("adam", nnstat.MLPClassifier(**STEPS), "binary"),
        ("mixture", nnstat.MDNRegressor(**SMALL, n_components=2), "amount"),
    ):
        data = problem("array", target)
        with record.step(f"warm {name}"):
            model.set_params(warm_start=True).fit(data.X[:60], data.y[:60])
            with record.step("conformal"):
                examine(record, model.conformalize(data.X[60:], data.y[60:]), data.new_X)
            fit_and_examine(record, "resumed", reloaded(model), data)
            fit_and_examine(record, "again", model, data)
            with record.step("then partial"):
                describe(record, model.partial_fit(data.X, data.y), data.new_X)


def given_weights(record: Record) -> None:
    random, data = np.random.default_rng(0), problem("array", "amount")
    for name, kind, n_outputs, more in (
        ("regressor", nnstat.MLPRegressor, 2, {}),
        ("binary", nnstat.MLPClassifier, 1, {}),
        ("classes", nnstat.MLPClassifier, 3, {"classes": ["a", "b", "c"]}),
    ):
        coefs = [random.normal(size=(4, 3)), random.normal(size=(3, n_outputs))]
        intercepts = [random.normal(size=3), random.normal(size=n_outputs)]
        with record.step(name):
            model = kind.from_weights(coefs, intercepts, activation="tanh", **more)
            examine(record, model, data.new_X)
    with record.step("assigned"):
        model = nnstat.MLPRegressor(**STEPS).fit(data.X, data.y)
        record.add("before", model.predict(data.new_X))
        model.coefs_ = [0.5 * layer for layer in model.coefs_]
        model.intercepts_ = [layer + 0.1 for layer in model.intercepts_]
        examine(record, model, data.new_X, data.new_y)
        with record.step("in place"):
            model.coefs_[0][0] = 0
            keep_answers(record, model, data.new_X)
        with record.step("resumed"):
            describe(record, model.partial_fit(data.X, data.y), data.new_X)
    with record.step("renamed"):
        data = problem("array", "classes")
        model = nnstat.MLPClassifier(**SMALL).fit(data.X, data.y)
        model.classes_ = np.array(["a", "b", "c"])
        examine(record, model, data.new_X)
        record.ask("capacity", nnstat.theory.capacity, model)
    sieve = nnstat.theory.sieve_regressor(90).set_params(random_state=0, max_iter=25)
    fit_and_examine(record, "sieve", sieve, problem("array", "amount"))
