"""SciPy's functions, for the modules that a prediction imports. Each loads on its first call.

SciPy's subpackages would take a fifth of the time of a short `nnstat predict`, which seldom calls
them. `from nnstat._scipy import expit` gives any function of `scipy.special`.
"""

import sys
from collections.abc import Callable
from typing import Any

import scipy


def issparse(value: object) -> bool:
    return "scipy.sparse" in sys.modules and scipy.sparse.issparse(value)


def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("_"):
        raise AttributeError(name)
    return lambda *arguments, **options: getattr(scipy.special, name)(*arguments, **options)
