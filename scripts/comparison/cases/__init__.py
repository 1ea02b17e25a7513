"""The cases: every public function of the modules in this folder."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator

from comparison.record import Record

Case = Callable[[Record], None]


def _cases() -> Iterator[tuple[str, Case]]:
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        for name, member in vars(module).items():
            is_own = inspect.isfunction(member) and member.__module__ == module.__name__
            if is_own and not name.startswith("_"):
                yield f"{found.name}.{name}", member


CASES = dict(_cases())
