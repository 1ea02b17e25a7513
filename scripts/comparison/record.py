"""What a case writes down: values that must stay exactly, and texts that may be reworded."""

import dataclasses
import numbers
import re
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse

_NUMBER = re.compile(r"(?<![\w.])[-+−]?\d+(?:,\d{3})*(?:\.\d+)?(?:[eE][-+]?\d+)?")
_UNSTEADY = (
    (re.compile(r"^.*\bcompiling\b.*\n?", re.MULTILINE), ""),
    (re.compile(r"\b\d+(?:\.\d+)? (?:s|seconds)\b"), "<time>"),
    (re.compile(r"\b\d[\d,.]* [MG]iB\b"), "<memory>"),
    (re.compile(r"\b0x[0-9a-fA-F]{6,}"), "<address>"),
    (re.compile(r"tcp://127\.0\.0\.1:\d+"), "<scheduler>"),
)


class Value(NamedTuple):
    container: str
    """What held it: a list and an array of the same numbers are different results."""
    array: np.ndarray


@dataclasses.dataclass
class Results:
    values: dict[str, Value] = dataclasses.field(default_factory=dict)
    texts: dict[str, str] = dataclasses.field(default_factory=dict)
    crashes: list[str] = dataclasses.field(default_factory=list)
    seconds: float = 0.0


class Record:
    """The results of one case, under keys such as `step/inner step/name`."""

    def __init__(self, model_files: Path) -> None:
        self.model_files = model_files
        self.results = Results()
        self._steps: list[str] = []

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Keep the block's warnings. An exception is a crash, and the case goes on after it."""
        self._steps.append(name)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for foreign in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
                warnings.simplefilter("ignore", foreign)
            try:
                yield
            except Exception as error:
                trace = "".join(traceback.format_exception(error, limit=-3))
                self.results.crashes.append(f"{self._key('')}\n{trace.rstrip()}")
        if caught:
            self.exact("warnings", [_public_name(each.category) for each in caught])
            self.text("warnings/text", "\n".join(str(each.message) for each in caught))
        self._steps.pop()

    def ask(self, name: str, function: Callable[..., Any], *given: Any, **named: Any) -> None:
        """Keep what a call returns, or the ValueError with which it refuses."""
        with self.step(name):
            try:
                answer = function(*given, **named)
            except ValueError as error:
                self.exact("error", _public_name(type(error)))
                self.text("error/text", f"{type(error).__name__}: {error}")
            else:
                self.add("", answer)

    def add(self, name: str, value: Any) -> None:
        """Keep anything. A string with spaces in it is a text, and one without is a label."""
        if isinstance(value, str) and " " in value:
            self.text(name, value)
        elif value is None or isinstance(value, str | numbers.Number | np.generic | np.ndarray):
            self.exact(name, value)
        elif isinstance(value, pl.DataFrame | pd.DataFrame):
            self._add_frame(name, value)
        elif scipy.sparse.issparse(value):
            self._keep(name, type(value).__name__, value.toarray())
        elif isinstance(value, Mapping):
            self.exact(f"{name}/keys", [str(key) for key in value])
            for key, item in value.items():
                self.add(f"{name}/{key}", item)
        elif isinstance(value, list | tuple):
            self._add_sequence(name, value)
        else:
            self.text(name, repr(value))

    def exact(self, name: str, value: Any) -> None:
        """Keep an array, a number or a string of which nothing may change."""
        container = type(value).__name__ if isinstance(value, np.ndarray | list) else "scalar"
        self._keep(name, container, np.array(value))

    def text(self, name: str, text: str) -> None:
        """Keep a text, less what changes from run to run, and apart from it its numbers."""
        text = text.replace(str(Path.cwd()), ".").replace(str(self.model_files), "<models>")
        for pattern, steady in _UNSTEADY:
            text = pattern.sub(steady, text)
        found = [
            float(number.replace(",", "").replace("−", "-")) for number in _NUMBER.findall(text)
        ]
        self._keep(f"{name}/numbers", "text", np.array(found))
        self.results.texts[self._key(name)] = text

    def _add_frame(self, name: str, frame: pl.DataFrame | pd.DataFrame) -> None:
        library = type(frame).__module__.partition(".")[0]
        self._keep(f"{name}/columns", library, np.array([str(each) for each in frame.columns]))
        for column in frame.columns:
            cells = frame[column]
            array = cells.to_numpy()
            if array.dtype == object and any(np.ndim(cell) for cell in array):
                self.add(f"{name}/{column}", list(array))
            elif array.dtype == object and any(" " in str(cell) for cell in array):
                self.text(f"{name}/{column}", "\n".join(map(str, array)))
            else:
                self._keep(f"{name}/{column}", str(cells.dtype), array)

    def _add_sequence(self, name: str, items: list[Any] | tuple[Any, ...]) -> None:
        container = "list" if isinstance(items, list) else "tuple"
        if all(isinstance(item, numbers.Number) for item in items):
            self._keep(name, container, np.array(items))
        else:
            self._keep(f"{name}/length", container, np.array(len(items)))
            for place, item in enumerate(items):
                self.add(f"{name}/{place}", item)

    def _keep(self, name: str, container: str, array: np.ndarray) -> None:
        if array.dtype == object:
            spelt = np.array([repr(cell) for cell in array.flat], dtype=str)
            container, array = f"{container} of objects", spelt.reshape(array.shape)
        if (key := self._key(name)) in self.results.values:
            raise KeyError(f"The case has two results named {key!r}.")
        self.results.values[key] = Value(container, array.copy())

    def _key(self, name: str) -> str:
        return "/".join(part.strip("/") for part in (*self._steps, name) if part)


def _public_name(kind: type) -> str:
    """The nearest class that a user could catch without importing a private module."""
    return next(base.__name__ for base in kind.__mro__ if not base.__module__.startswith("nnstat."))
