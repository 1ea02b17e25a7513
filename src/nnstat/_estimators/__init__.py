"""The scikit-learn classes. Each checks its parameters, calls one fit, and keeps the record."""

from importlib import import_module
from typing import Any

MODULES = {
    "LinearSVC": "linear_svc",
    "LinearSVR": "linear_svr",
    "MDNRegressor": "mdn",
    "MLPClassifier": "mlp",
    "MLPRegressor": "mlp",
    "NuSVC": "svc",
    "NuSVR": "svr",
    "OneClassSVM": "one_class",
    "Perceptron": "perceptron",
    "SVC": "svc",
    "SVR": "svr",
    "TableEncoder": "encoder",
    "TabularClassifier": "tabular",
    "TabularRegressor": "tabular",
}


def estimator_class(name: str) -> Any:
    return getattr(import_module(f"{__name__}.{MODULES[name]}"), name)
