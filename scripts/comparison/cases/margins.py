"""Support vector machines and the perceptron."""

from typing import Any

import numpy as np

import nnstat
from comparison.questions import describe, examine, fit_and_examine, keep_answers, reloaded
from comparison.record import Record
from comparison.tables import Problem, problem

SCALED = {"standardize": True, "random_state": 0}


def classifiers(record: Record) -> None:
    for kernel in ("linear", "poly", "rbf", "sigmoid"):
        for layout, target in (("array", "binary"), ("sparse", "codes")):
            model = nnstat.SVC(kernel=kernel, degree=2, coef0=0.5, random_state=0)
            fit_and_examine(record, f"{kernel} {layout}", model, problem(layout, target))
    for layout, target in (("polars", "binary"), ("pandas", "classes")):
        data = problem(layout, target)
        model = nnstat.SVC(**SCALED, probability=True, class_weight="balanced")
        fit_and_examine(record, f"probability {target}", model, data, sample_weight=data.weights)
        with record.step(f"conformal {target}"):
            examine(record, model.conformalize(data.new_X, data.new_y), data.X[:10])
    model = nnstat.SVC(C=float("inf"), kernel="linear", random_state=0)
    fit_and_examine(record, "hard", model, problem("array", "separable"))
    model = nnstat.SVC(gamma="auto", shrinking=False, max_iter=10, random_state=0)
    fit_and_examine(record, "cut short", model, problem("float32", "boolean"))
    with record.step("after the fit"):
        data = problem("array", "codes")
        model = nnstat.SVC(C=0.3, random_state=0).fit(data.X, data.y)
        with record.step("break_ties"):
            examine(record, model.set_params(break_ties=True), 3 * data.X)
        with record.step("ovo"):
            model.set_params(break_ties=False, decision_function_shape="ovo")
            examine(record, model, data.new_X, data.new_y)
        with record.step("renamed"):
            model.classes_ = np.array(["a", "b", "c", "d"])
            examine(record, model, data.new_X)


def regressors(record: Record) -> None:
    for layout, kernel in (("array", "linear"), ("sparse", "poly"), ("float32", "rbf")):
        model = nnstat.SVR(kernel=kernel, C=3, epsilon=0.3, random_state=0)
        fit_and_examine(record, layout, model, problem(layout, "amount"))
    data = problem("pandas", "amount")
    fit_and_examine(record, "pandas", nnstat.SVR(**SCALED), data, sample_weight=data.weights)


def searches(record: Record) -> None:
    both = {"C": "cv", "gamma": "cv", **SCALED}
    model = nnstat.SVC(**both, probability=True)
    fit_and_examine(record, "classes", model, problem("polars", "classes"))
    data = problem("array", "amount")
    fit_and_examine(record, "amount", nnstat.SVR(**both), data, sample_weight=data.weights)
    model = nnstat.SVC(C="cv", kernel="linear", random_state=0)
    fit_and_examine(record, "linear", model, problem("sparse", "binary"))
    model = nnstat.SVC(random_state=0, n_jobs=2)
    fit_and_examine(record, "working sets", model, problem("array", "binary", 3000))


def own_kernels(record: Record) -> None:
    for kind, target, more in (
        (nnstat.SVC, "classes", {"probability": True}),
        (nnstat.SVC, "binary", {}),
        (nnstat.SVR, "amount", {}),
    ):
        X, y, new_X, new_y = problem("array", target)
        products = Problem(_quadratic(X, X), y, _quadratic(new_X, X), new_y)
        model = kind(kernel="precomputed", random_state=0, **more)
        fit_and_examine(record, f"precomputed {target}", model, products)
        with record.step(f"callable {target}"):
            model = kind(kernel=_quadratic, random_state=0, **more).fit(X, y)
            describe(record, model, new_X, new_y)
            record.ask("save", nnstat.save, model, "refused.nnstat")
            record.ask("onnx", nnstat.to_onnx, model, "refused.onnx")


def linear(record: Record) -> None:
    variants: list[tuple[str, str, dict[str, Any]]] = [
        ("array", "binary", {}),
        ("sparse", "codes", {"loss": "squared_hinge", "fit_intercept": False}),
        ("polars", "binary", {"standardize": True, "probability": True}),
        ("pandas", "classes", {"standardize": True, "probability": True, "C": 0.2}),
        ("float32", "classes", {"class_weight": "balanced", "max_iter": 3}),
    ]
    for layout, target, variant in variants:
        data, model = problem(layout, target), nnstat.LinearSVC(random_state=0, **variant)
        fit_and_examine(record, layout, model, data, sample_weight=data.weights)
        if model.probability:
            with record.step(f"conformal {layout}"):
                examine(record, model.conformalize(data.new_X, data.new_y), data.X[:10])
    with record.step("assigned"):
        data = problem("array", "binary")
        model = _altered(nnstat.LinearSVC(random_state=0).fit(data.X, data.y))
        model.classes_ = np.array(["a", "b"])
        examine(record, model, data.new_X)
        with record.step("in place"):
            model.coef_[0, 0] = 0
            keep_answers(record, model, data.new_X)


def perceptrons(record: Record) -> None:
    variants: list[tuple[str, str, dict[str, Any]]] = [
        ("array", "separable", {"max_iter": 1000}),
        ("sparse", "codes", {"fit_intercept": False, "eta0": 0.5}),
        ("polars", "binary", {"standardize": True, "shuffle": True, "class_weight": "balanced"}),
        ("pandas", "classes", {"standardize": True, "average": True}),
    ]
    for layout, target, variant in variants:
        data = problem(layout, target)
        model = nnstat.Perceptron(**{"max_iter": 8, "random_state": 0, **variant})
        fit_and_examine(record, layout, model, data, sample_weight=data.weights)
        fit_and_examine(record, f"warm {layout}", model.set_params(warm_start=True), data)
    data = problem("array", "classes")
    for average in (False, True):
        with record.step(f"partial, average={average}"):
            model = nnstat.Perceptron(average=average, shuffle=True, random_state=0)
            model.partial_fit(data.X[:40], data.y[:40], classes=np.unique(data.y))
            examine(record, model.partial_fit(data.X[40:], data.y[40:]), data.new_X)
            with record.step("resumed"):
                describe(record, reloaded(model).partial_fit(data.X, data.y), data.new_X)
            with record.step("assigned"):
                examine(record, _altered(model), data.new_X)
            with record.step("assigned and resumed"):
                describe(record, model.partial_fit(data.X, data.y), data.new_X)
    data = problem("array", "separable")
    record.ask("mistake bound", nnstat.theory.mistake_bound, data.X, data.y)


def _quadratic(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (1 + left @ right.T / 4) ** 2


def _altered(model: Any) -> Any:
    model.coef_, model.intercept_ = 0.5 * model.coef_, model.intercept_ + 0.25
    return model
