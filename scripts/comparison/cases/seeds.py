"""Fits that draw from a RandomState, where the number and the order of the draws matter."""

from typing import Any

import numpy as np

import nnstat
from comparison.questions import describe, reloaded
from comparison.record import Record
from comparison.tables import problem


def random_states(record: Record) -> None:
    steps = {"solver": "adam", "alpha": 0.1, "max_iter": 4, "early_stopping": True, "n_init": 2}
    models: dict[str, tuple[Any, str]] = {
        "automatic": (nnstat.MLPRegressor(max_iter=15), "amount"),
        "steps": (nnstat.MLPClassifier((4,), **steps, dropout=0.1), "classes"),
        "warm": (nnstat.MLPRegressor((4,), **steps, warm_start=True), "amount"),
        "mixture": (nnstat.MDNRegressor((3,), alpha=0.1, max_iter=8), "amount"),
        "ensemble": (nnstat.TabularRegressor(effort="fast", cv=2), "amount"),
        "ensemble of classes": (nnstat.TabularClassifier(effort="fast", cv=2), "binary"),
        "SVC": (nnstat.SVC(C="cv", probability=True), "classes"),
        "SVR": (nnstat.SVR(gamma="cv"), "amount"),
        "LinearSVC": (nnstat.LinearSVC(probability=True), "classes"),
        "Perceptron": (nnstat.Perceptron(shuffle=True, max_iter=4), "classes"),
    }
    for name, (model, target) in models.items():
        data, state = problem("array", target, 50), np.random.RandomState(0)
        with record.step(name):
            describe(record, model.set_params(random_state=state).fit(data.X, data.y), data.new_X)
            record.add("next draw", state.randint(2**31))
            if hasattr(model, "partial_fit"):
                with record.step("refitted"):
                    describe(record, reloaded(model).fit(data.X, data.y), data.new_X)
                with record.step("partial"):
                    if getattr(model, "early_stopping", False):
                        model.set_params(early_stopping=False)
                    describe(record, model.partial_fit(data.X, data.y), data.new_X)
                    record.add("next draw", state.randint(2**31))
