"""The default models."""

from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import nnstat
from comparison.questions import examine, fit_and_examine
from comparison.record import Record
from comparison.tables import problem

FAST = {"effort": "fast", "cv": 2, "random_state": 0}


def regressors(record: Record) -> None:
    data = problem("polars", "amount")
    model = fit_and_examine(record, "polars", nnstat.TabularRegressor(**FAST), data)
    with record.step("lazy"):
        table = data.new_X.with_columns(amount=data.new_y).lazy()
        record.ask("predict", model.predict, table)
        record.ask("interval", model.predict_interval, table)
        record.ask("score", model.score, table, "amount")
    with record.step("conformal"):
        examine(record, model.conformalize(data.new_X, data.new_y), data.X[:10])
    data = problem("pandas", "amounts")
    model = nnstat.TabularRegressor(**FAST)
    fit_and_examine(record, "groups", model, data, sample_weight=data.weights, groups=data.groups)
    model = nnstat.TabularRegressor(**FAST, target_bounds=(0, None))
    fit_and_examine(record, "bounds", model, problem("sparse", "positive"))


def classifiers(record: Record) -> None:
    data = problem("pandas", "classes")
    model = fit_and_examine(record, "pandas", nnstat.TabularClassifier(**FAST), data)
    with record.step("conformal"):
        examine(record, model.conformalize(data.new_X, data.new_y), data.X[:10])
    data = problem("polars", "binary")
    model = nnstat.TabularClassifier(**FAST, class_weight="balanced")
    fit_and_examine(record, "groups", model, data, sample_weight=data.weights, groups=data.groups)
    with record.step("lazy"):
        table = data.new_X.with_columns(sold=data.new_y).lazy()
        for method in ("predict", "predict_proba", "predict_set"):
            record.ask(method, getattr(model, method), table)
        record.ask("score", model.score, table, "sold")
    fit_and_examine(record, "array", nnstat.TabularClassifier(**FAST), problem("array", "codes"))


def splitters(record: Record) -> None:
    data = problem("array", "amount", 60)
    model = nnstat.TabularRegressor(**FAST | {"cv": TimeSeriesSplit(2)})
    fit_and_examine(record, "time", model, data)
    model = nnstat.TabularRegressor(**FAST | {"cv": GroupKFold(2)})
    fit_and_examine(record, "groups", model, data, groups=data.groups)
    data = problem("array", "boolean", 60)
    model = nnstat.TabularClassifier(**FAST | {"cv": TimeSeriesSplit(2)})
    fit_and_examine(record, "classes in time", model, data)
    model = nnstat.TabularClassifier(**FAST | {"cv": KFold(3, shuffle=True, random_state=1)})
    fit_and_examine(record, "shuffled", model, data)


def races(record: Record) -> None:
    model = nnstat.TabularRegressor(cv=2, random_state=0)
    fit_and_examine(record, "balanced", model, problem("polars", "amount", 60))
    model = nnstat.TabularClassifier(cv=2, random_state=0)
    fit_and_examine(record, "larger", model, problem("array", "binary", 1100))
    model = nnstat.TabularClassifier(effort="best", cv=2, random_state=0)
    fit_and_examine(record, "best", model, problem("array", "classes", 40))
    model = nnstat.TabularRegressor(random_state=0)
    fit_and_examine(record, "default", model, problem("pandas", "amount", 200))
    model = nnstat.TabularRegressor(**FAST)
    fit_and_examine(record, "many rows", model, problem("float32", "count", 9000))
