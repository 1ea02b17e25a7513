"""Neural networks and support vector machines for tables.

Names load on first use, so that importing the package, and ``nnstat --help``, cost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nnstat._errors import NnstatWarning
from nnstat._estimators import MODULES as _ESTIMATORS
from nnstat._version import __version__ as __version__

if TYPE_CHECKING:
    from nnstat import datasets, explain, inference, plot, theory
    from nnstat._estimators.distillation import distill
    from nnstat._estimators.encoder import TableEncoder
    from nnstat._estimators.files import load, save, to_onnx
    from nnstat._estimators.linear_svc import LinearSVC
    from nnstat._estimators.linear_svr import LinearSVR
    from nnstat._estimators.mdn import MDNRegressor
    from nnstat._estimators.mlp import MLPClassifier, MLPRegressor
    from nnstat._estimators.one_class import OneClassSVM
    from nnstat._estimators.perceptron import Perceptron
    from nnstat._estimators.svc import SVC, NuSVC
    from nnstat._estimators.svr import SVR, NuSVR
    from nnstat._estimators.tabular import TabularClassifier, TabularRegressor
    from nnstat._reading import read_table
    from nnstat._report import report
    from nnstat.inference import infer

_HOMES = {
    **{name: f"_estimators.{module}" for name, module in _ESTIMATORS.items()},
    "distill": "_estimators.distillation",
    "infer": "inference",
    "load": "_estimators.files",
    "read_table": "_reading",
    "report": "_report",
    "save": "_estimators.files",
    "to_onnx": "_estimators.files",
}
_SUBMODULES = ("datasets", "explain", "inference", "plot", "theory")

__all__ = [
    "SVC",
    "SVR",
    "LinearSVC",
    "LinearSVR",
    "MDNRegressor",
    "MLPClassifier",
    "MLPRegressor",
    "NnstatWarning",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Perceptron",
    "TableEncoder",
    "TabularClassifier",
    "TabularRegressor",
    "datasets",
    "distill",
    "explain",
    "infer",
    "inference",
    "load",
    "plot",
    "read_table",
    "report",
    "save",
    "theory",
    "to_onnx",
]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"nnstat.{name}")
    if name in _HOMES:
        return globals().setdefault(name, getattr(import_module(f"nnstat.{_HOMES[name]}"), name))
    raise AttributeError(f"module 'nnstat' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
