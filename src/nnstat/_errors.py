"""The package's own error and warning, the facts that they carry, and the wording they share."""

import difflib
import inspect
import logging  # noqa: F401  # Loaded first, it is locked last by a fork: our locks' holders log.
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self, cast

from nnstat._context import setting

_OUR_FILES = os.path.dirname(__file__) + os.sep, contextmanager.__code__.co_filename
"""The package, and the module through which its context managers and decorators run."""

# `warnings.catch_warnings` acts on every thread, and two that overlap leave the filters changed.
_collected: ContextVar[list[Warning] | None] = ContextVar("nnstat_collected", default=None)
_is_all_silenced = ContextVar("nnstat_is_all_silenced", default=False)

_FORK_PATIENCE = 30.0  # seconds


class Place(NamedTuple):
    """A row or a line, counted from 1, and its file or partition if there are several."""

    number: int
    file: str = ""


Placer = Callable[[int], Place]


@dataclass(frozen=True)
class Notice:
    """The facts of a warning or an error, and its words.

    Text in `words` is literal. A fact that may yet change, as a row does between a piece and its
    table, is a `slot`, which is spelt when the message is shown. Adding text and notices joins
    their words and facts: `f"Column {name!r} has text in row " + row_number(3) + "."`.
    """

    words: tuple[str | tuple[Any, ...], ...]
    kind: str | None = None
    column: str | None = None
    row: int | None = None
    count: int | None = None
    line: int | None = None
    file: str | None = None
    """As messages call it."""
    total: int | None = None
    """The rows among which `count` were found."""
    by_column: tuple[tuple[int, str, int], ...] | None = None
    """Where several columns may be meant: the position, name and count of each."""
    labels: tuple[Any, ...] | None = None
    """Values that must all be told of: notices about different ones do not merge."""
    place: Place | None = None
    """The row or the line, once it is counted as in the whole table."""

    @classmethod
    def of(cls, source: object, **facts: Any) -> Self:
        """From text, a notice, an error or a warning, with some facts added."""
        source = getattr(source, "_notice", source)
        own = _known(source) if isinstance(source, Notice) else {"words": (str(source),)}
        return cls(**(own | facts))

    @property
    def message(self) -> str:
        return "".join(w if isinstance(w, str) else w[0](self, *w[1:]) for w in self.words)

    def __add__(self, other: "str | Notice") -> "Notice":
        other = Notice.of(other)
        return Notice.of(other, **(_known(self) | {"words": self.words + other.words}))

    def __radd__(self, text: str) -> "Notice":
        return Notice.of(text) + self

    def placed(self, row: Placer | None = None, line: Placer | None = None) -> Self:
        """As the whole table counts its rows or lines. A row that is placed stays where it is."""
        if row and self.row is not None and self.place is None:
            place = row(self.row)
            return replace(self, row=place.number, file=place.file or self.file, place=place)
        if line and self.line is not None:
            place = line(self.line)
            return replace(self, line=place.number, file=place.file or self.file, place=place)
        return self


def _known(notice: Notice) -> dict[str, Any]:
    return {f.name: value for f in fields(Notice) if (value := getattr(notice, f.name)) is not None}


def slot(spell: Callable[..., str], *arguments: Any, **facts: Any) -> Notice:
    """The words `spell(notice, *arguments)`. To be pickled, `spell` must be a module's function."""
    return Notice(((spell, *arguments),), **facts)


def row_number(row: int | Place, spec: str = ",") -> Notice:
    """The number of a row, counted from 1, in the format `spec`."""
    if isinstance(row, Place):
        return slot(_spelt_place, spec, row=row.number, file=row.file or None, place=row)
    return slot(_spelt_place, spec, row=int(row))


def line_number(line: int, spec: str = ",") -> Notice:
    return slot(_spelt_place, spec, line=int(line))


def about_line(line: int, what: str | Notice, spec: str = ",") -> Notice:
    """The sentence that begins "Line 3" and goes on with `what`."""
    return "Line " + line_number(line, spec) + " " + what


def about_column(name: str, what: str | Notice) -> Notice:
    """The sentence that begins "Column 'mass'" and goes on with `what`."""
    return Notice.of(f"Column {name!r} " + what, column=name)


def how_many(count: int, noun: str) -> Notice:
    """Like `counted`, for a count that adds up over pieces."""
    return slot(_spelt_count, noun, count=int(count))


def _spelt_place(notice: Notice, spec: str) -> str:
    if notice.place is None:
        return format(notice.row or notice.line, spec)
    return f"{notice.place.number:,}" + (notice.place.file and f" of {notice.place.file}")


def _spelt_count(notice: Notice, noun: str) -> str:
    return counted(notice.count or 0, noun)


class _WithFacts(Exception):
    kind: str | None = None
    column: str | None = None
    row: int | None = None
    count: int | None = None

    def __init__(self, message: object = "", *rest: object, **facts: Any) -> None:
        self._notice = notice = Notice.of(message, **facts)
        self.kind, self.column = notice.kind, notice.column
        self.row, self.count = notice.row, notice.count
        super().__init__(notice.message, *rest)


class InputError(_WithFacts, ValueError):
    """Bad input. The message names the cause and the remedy, and the keywords are a `Notice`'s.

    Unless a kind is given, the fault lies in an argument, a parameter or a flag.
    """

    def __init__(self, message: str | Notice, **facts: Any) -> None:
        notice = Notice.of(message, **facts)
        super().__init__(notice, kind=notice.kind or "bad_argument")
        self.line, self.file = self._notice.line, self._notice.file


class NnstatWarning(_WithFacts, UserWarning):
    """Something about the data or the fit that its user should know.

    An attribute that does not apply is None.

    Attributes
    ----------
    kind : str or None
        What happened, such as ``"unseen_level"``. Test this, and not the message.
    column : str or None
        The column concerned. None if there are several.
    row : int or None
        The row that the message names, counted from 1: in its own file, if there are several.
    count : int or None
        How many rows are concerned, added up over the columns if there are several.
    """

    __module__ = "nnstat"


def warn(message: str | Notice, category: type[Warning] = NnstatWarning, **facts: Any) -> None:
    """Warn at the first line of the call stack that lies outside the package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_OUR_FILES):
        frame, level = frame.f_back, level + 1
    warning: Warning = NnstatWarning(message, **facts)
    if category is not NnstatWarning:  # scikit-learn's, which carries the same facts
        state, warning = vars(warning), category(str(warning))
        vars(warning).update(state)
    if (collected := _collected.get()) is None:
        warnings.warn(warning, stacklevel=level)
    else:
        collected.append(warning)


def collecting() -> AbstractContextManager[list[Warning]]:
    """Keep what `warn` is given here, and in jobs started from here, in place of showing it."""
    return setting(_collected, list[Warning]())


silenced = collecting
"""For a caller that drops the list."""


@contextmanager
def all_silenced() -> Iterator[None]:
    """As `silenced`, and other libraries too, by a filter that matches nothing in other threads."""
    with filters_lock():
        filters = cast(list[Any], warnings.filters)
        filters.insert(0, _IGNORE_SILENCED)
    try:
        with setting(_is_all_silenced, True), silenced():
            yield
    finally:
        # Another thread may have put a copy in the place of the list.
        for each in {id(each): each for each in (filters, warnings.filters)}.values():
            with filters_lock(), suppress(ValueError):
                cast(list[Any], each).remove(_IGNORE_SILENCED)


class ProcessLock:
    """A reentrant lock on something that the whole process shares. Make it once, on import.

    A fork waits for it, so the child has that thing whole, and has no holder that never lets go.
    """

    def __init__(self, in_child: Callable[[], object] = lambda: None) -> None:
        self._lock, self._in_child = threading.RLock(), in_child
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=lambda: self._lock.acquire(timeout=_FORK_PATIENCE),
                after_in_parent=self._release_after_fork,
                after_in_child=self._start_child,
            )

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def _release_after_fork(self) -> None:
        with suppress(RuntimeError):  # if the fork gave up waiting
            self._lock.release()

    def _start_child(self) -> None:
        try:
            self._lock.release()
        except RuntimeError:
            self._lock = threading.RLock()
        self._in_child()


_filters_lock = ProcessLock()


def filters_lock() -> ProcessLock:
    """Held around a library's call that uses `catch_warnings`, as scikit-learn's checks do.

    Wait for no other thread while holding it.
    """
    return _filters_lock


class _ByContext(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_all_silenced.get()


class _Silenced(Warning, metaclass=_ByContext):
    """Every category is a subclass of this one within `all_silenced`, and none is elsewhere."""


_IGNORE_SILENCED = ("ignore", None, _Silenced, None, 0)


@contextmanager
def blaming_input(kind: str, **facts: Any) -> Iterator[None]:
    """Around a library's call on the user's input: its ValueError becomes an InputError."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error), kind=kind, **facts) from error


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items and count the rest."""
    shown = [repr(item.item() if hasattr(item, "item") else item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(count: int, noun: str) -> str:
    """'1 row' or '2,000 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Sequence[str]) -> str:
    """A sentence that points from a misspelt name to the known ones."""
    folded = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    return f"Did you mean {folded[close[0]]!r}?" if close else f"Choose from {listing(known, 12)}."
