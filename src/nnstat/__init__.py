"""Neural networks and support vector machines for tables.

Names load on first use, so that importing the package, and ``nnstat --help``, cost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nnstat._errors import NnstatWarning

if TYPE_CHECKING:
    from nnstat._table.reading import read_table

__version__ = "0.1.0"

_HOMES = {
    "read_table": "_table.reading",
}
_SUBMODULES = ("datasets",)

__all__ = ["NnstatWarning", "read_table"]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"nnstat.{name}")
    if name in _HOMES:
        return getattr(import_module(f"nnstat.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'nnstat' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
