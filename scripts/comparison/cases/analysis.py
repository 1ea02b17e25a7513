"""Inference, explanations, plots and reports."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import TimeSeriesSplit

import nnstat
from comparison.questions import keep_report, reloaded
from comparison.record import Record
from comparison.tables import Problem, problem

NETWORK = {"hidden_layer_sizes": (3,), "alpha": 0.5, "random_state": 0}
STEPS = {**NETWORK, "solver": "adam", "max_iter": 8, "early_stopping": True}
FAST = {"effort": "fast", "cv": 2, "random_state": 0}
SCALED = {"standardize": True, "random_state": 0}


def network_inference(record: Record) -> None:
    for name, model, layout, target, named in (
        ("robust", nnstat.MLPRegressor(**NETWORK), "polars", "amount", {}),
        ("model", nnstat.MLPRegressor(random_state=0), "array", "amount", {"cov_type": "model"}),
        ("bounds", nnstat.MLPRegressor(**NETWORK, target_bounds=(0, 9)), "sparse", "positive", {}),
        ("poisson", nnstat.MLPRegressor(**NETWORK, loss="poisson"), "array", "count", {}),
        ("targets", nnstat.MLPRegressor(**NETWORK), "array", "amounts", {"output": 1}),
        ("binary", nnstat.MLPClassifier(**NETWORK), "pandas", "binary", {"random_state": 3}),
        ("classes", nnstat.MLPClassifier(**NETWORK), "array", "classes", {"output": "top"}),
        ("labels", nnstat.MLPClassifier(**NETWORK), "array", "labels", {"output": 0}),
        ("steps", nnstat.MLPRegressor(**STEPS), "array", "amount", {}),
    ):
        data = problem(layout, target, 120)
        with record.step(name):
            _infer(record, model.fit(data.X, data.y), data, **named)
    with record.step("weights and groups"):
        data = problem("polars", "amount", 120)
        model = nnstat.MLPRegressor(**NETWORK).fit(data.X, data.y, sample_weight=data.weights)
        _infer(record, reloaded(model), data, sample_weight=data.weights, groups=data.groups)


def ensemble_inference(record: Record) -> None:
    with record.step("regressor"):
        data = problem("polars", "amount", 120)
        _infer(record, nnstat.TabularRegressor(**FAST).fit(data.X, data.y), data)
    with record.step("weights and groups"):
        data = problem("array", "binary", 120)
        given = {"sample_weight": data.weights, "groups": data.groups}
        model = nnstat.TabularClassifier(**FAST).fit(data.X, data.y, **given)
        _infer(record, reloaded(model), data, **given)
    with record.step("classes"):
        data = problem("array", "classes", 120)
        model = nnstat.TabularClassifier(**FAST).fit(data.X, data.y)
        _infer(record, model, data, output="low", random_state=np.random.RandomState(0))


def explanations(record: Record) -> None:
    explain = nnstat.explain
    for name, model, data, output in _fitted():
        X, y, new_X, new_y = data
        with record.step(name):
            for key, function, given, named in (
                ("importance", explain.importance, (new_X, new_y), {}),
                ("own importance", explain.importance, (X, y), {"sample_weight": data.weights}),
                ("interactions", explain.interactions, (new_X,), {}),
                ("contributions", explain.contributions, (new_X[:3],), {}),
                ("own background", explain.contributions, (new_X[:3], X[:7]), {}),
            ):
                record.ask(key, function, model, *given, output=output, **named)
            variables = ("size", "region", "flag", "day") if hasattr(X, "columns") else (1,)
            for variable in variables:
                record.ask(f"effect {variable}", explain.effect, model, X, variable, output=output)
            named = {"level": 0.8, "sample_weight": data.weights, "output": output}
            record.ask("weighted effect", explain.effect, model, X, variables[0], **named)
    with record.step("many variables"):
        X = np.random.default_rng(0).normal(size=(80, 12))
        model = nnstat.MLPRegressor(**NETWORK).fit(X, X[:, 0] * X[:, 1] + X[:, 2])
        record.ask("contributions", explain.contributions, model, X[:3])
        record.ask("interactions", explain.interactions, model, X, [0, 1, 5])


def plots(record: Record) -> None:
    plot = nnstat.plot
    for name, model, data, output in _fitted():
        X, y, new_X, new_y = data
        first, second = ("price", "size") if hasattr(X, "columns") else (0, 1)
        category = "region" if hasattr(X, "columns") else 2
        for key, function, given, named in (
            ("boundary", plot.boundary, (X, y), {"variables": (first, second)}),
            ("calibration", plot.calibration, (new_X, new_y), {"output": output}),
            ("density", plot.density, (new_X, new_y), {"output": output}),
            ("effect", plot.effect, (X, second), {"output": output}),
            ("levels", plot.effect, (X, category), {"output": output}),
            ("importance", plot.importance, (new_X, new_y), {"output": output}),
            ("loss", plot.loss, (), {}),
            ("network", plot.network, (), {}),
            ("residuals", plot.residuals, (new_X, new_y), {"output": output}),
        ):
            record.ask(f"{name}/{key}", _drawn, function, model, *given, **named)
    with record.step("one input"):
        X, y, _, _ = problem("array", "amount")
        model = nnstat.MDNRegressor(**NETWORK, n_components=2).fit(X[:, :1], y)
        record.add("density", _drawn(plot.density, model, X[:, :1], y))


def reports(record: Record) -> None:
    in_time = FAST | {"cv": TimeSeriesSplit(2)}
    for name, model, layout, target, extras in (
        ("ensemble", nnstat.TabularRegressor(**FAST), "polars", "amount", ()),
        ("groups", nnstat.TabularClassifier(**FAST), "array", "binary", ("weights", "groups")),
        ("time", nnstat.TabularRegressor(**in_time), "array", "amounts", ()),
        ("copies", nnstat.MLPRegressor(**NETWORK, loss="poisson"), "array", "count", ("weights",)),
        ("test rows", nnstat.MLPClassifier(**NETWORK), "pandas", "classes", ("test",)),
        ("margin", nnstat.SVC(**SCALED, class_weight="balanced"), "array", "binary", ()),
    ):
        data = problem(layout, target)
        given = {"sample_weight": data.weights} if "weights" in extras else {}
        given |= {"groups": data.groups} if "groups" in extras else {}
        test = {"X_test": data.new_X, "y_test": data.new_y} if "test" in extras else {}
        with record.step(name):
            model.fit(data.X, data.y, **given)
            nnstat.report(model, data.X, data.y, "report.html", **given, **test)
            keep_report(record, "report.html")


def _infer(record: Record, model: Any, data: Problem, **named: Any) -> None:
    inference = nnstat.infer(model, data.X, data.y, **named)
    record.ask("effects", inference.average_effects)
    reference = {"region": "north"} if hasattr(data.X, "columns") else None
    record.ask("link effects", inference.average_effects, 0.8, "link", reference)
    record.ask("tests", inference.variable_tests)
    record.ask("mean_interval", inference.mean_interval, data.new_X)
    record.ask("summary", inference.summary)
    for name in ("effective_parameters", "log_evidence", "aic", "bic"):
        record.add(name, getattr(inference, name))


def _fitted() -> Iterator[tuple[str, Any, Problem, Any]]:
    """A model of each kind, with its data and the output to explain."""
    for name, model, layout, target, output in (
        ("network", nnstat.MLPRegressor(**NETWORK, skip=True), "polars", "amount", None),
        ("poisson", nnstat.MLPRegressor(**NETWORK, loss="poisson"), "sparse", "count", None),
        ("binary network", nnstat.MLPClassifier(**NETWORK), "array", "binary", None),
        ("labels", nnstat.MLPClassifier(**STEPS), "array", "labels", 1),
        ("mixture", nnstat.MDNRegressor(**STEPS, n_components=2), "array", "amounts", 1),
        ("ensemble", nnstat.TabularRegressor(**FAST), "pandas", "amount", None),
        ("ensemble of classes", nnstat.TabularClassifier(**FAST), "polars", "classes", "top"),
        ("SVC", nnstat.SVC(**SCALED), "array", "binary", None),
        ("SVC of classes", nnstat.SVC(**SCALED, probability=True), "polars", "classes", "low"),
        ("SVR", nnstat.SVR(**SCALED), "array", "amount", None),
        ("LinearSVC", nnstat.LinearSVC(**SCALED), "pandas", "classes", "middle"),
        ("Perceptron", nnstat.Perceptron(**SCALED), "array", "separable", None),
    ):
        data = problem(layout, target)
        yield name, model.fit(data.X, data.y), data, output


def _drawn(plot: Any, *given: Any, **named: Any) -> dict[str, Any]:
    """The data of every artist, and the words on the axes."""
    ax = plot(*given, **named, ax=Figure().add_subplot())
    legend = ax.get_legend()
    words = [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts, *(legend.texts if legend else ())]
    return {
        "lines": [line.get_xydata() for line in ax.lines],
        "collections": [_points_of(collection) for collection in ax.collections],
        "patches": [_outline_of(patch) for patch in ax.patches],
        "images": [np.ma.getdata(image.get_array()) for image in ax.images],
        "limits": [*ax.get_xlim(), *ax.get_ylim()],
        "words": "words: " + " | ".join(each.get_text() for each in words),
    }


def _points_of(collection: Any) -> dict[str, Any]:
    values = collection.get_array()
    if hasattr(collection, "get_coordinates"):
        outline = collection.get_coordinates()
    else:
        outline = np.vstack([np.empty((0, 2)), *(path.vertices for path in collection.get_paths())])
    return {
        "outline": np.ma.getdata(outline),
        "offsets": np.ma.getdata(collection.get_offsets()),
        "values": None if values is None else np.ma.getdata(values),
        "widths": np.array(collection.get_linewidth()),
    }


def _outline_of(patch: Any) -> np.ndarray:
    return patch.get_patch_transform().transform(patch.get_path().vertices)
