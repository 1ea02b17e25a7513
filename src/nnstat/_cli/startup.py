"""Keeping a short command short: most of its time would go to imports that it never uses."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

import nnstat
from nnstat._errors import InputError
from nnstat._estimators import MODULES

if TYPE_CHECKING:
    from nnstat._model.record import Model


def import_scikit_learn_lightly() -> None:
    """`import sklearn` loads pandas and scipy.stats, which take half its time, just in case.

    Both are held back during that one import. They load as usual for whoever asks afterwards.
    """
    if {"sklearn", "pandas", "scipy.stats"} & sys.modules.keys():
        return
    with _holding_back({"pandas": None, "scipy.stats": _OnDemand("scipy.stats")}):
        importlib.import_module("sklearn")


def _start_numba_lightly() -> None:
    """At its first kernel, Numba imports all of scipy.linalg, only to see that it is there."""
    from nnstat._kernels.compiling import start_numba

    if (blas := "scipy.linalg.cython_blas") not in sys.modules:
        with _holding_back({blas: _OnDemand(blas)}):
            start_numba()


@contextmanager
def _holding_back(stand_ins: dict[str, Any]) -> Iterator[None]:
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        for name, stand_in in stand_ins.items():
            if sys.modules.get(name) is stand_in:
                sys.modules.pop(name, None)


def load_estimator(path: str) -> Any:
    import_scikit_learn_lightly()
    if isinstance(estimator := nnstat.load(path), nnstat.TableEncoder):
        raise InputError(
            f"'{path}' holds a TableEncoder, which predicts nothing. Give a model.",
            kind="unsupported_model",
        )
    return estimator


def load_model(path: str) -> "Model":
    """Without scikit-learn, unless attributes were edited or options set, which need checks."""
    from nnstat._model.record import CallOptions, Model
    from nnstat._store import read_model

    name, parameters, attributes, record = read_model(path)
    options = CallOptions.of(name, parameters)
    is_plain = name in list(MODULES) and not attributes
    is_plain &= options == CallOptions(name, options.n_jobs)
    if is_plain and isinstance(options.n_jobs, int | None) and isinstance(record, Model):
        _start_numba_lightly()
        return replace(record, options=options)
    estimator = load_estimator(path)
    from nnstat._estimators.base import fitted

    return fitted(estimator)


class _OnDemand(ModuleType):
    """Stands in for a module, and gives way to it as soon as anything in it is wanted."""

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__path__":
            raise AttributeError(attribute)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), attribute)
