"""Warnings about many pieces of a table, each said once, with its count over all of them."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from nnstat._errors import NnstatWarning, counted, warn
from nnstat._reading.findings import Doubt
from nnstat._reading.sources.pieces import placing, renumbered

_NUMBER = r"\d(?:[\d,]*\d)?"
_BY_COLUMN = re.compile(rf"""('[^']*'|"[^"]*") \(({_NUMBER}) rows?\)""")
_COUNT = re.compile(rf"({_NUMBER}) ((?:blank )?(?:row|line))s?\b")
_FIRST_AND_MORE = re.compile(
    rf"""(among its \w+ in row .*?['"]\))(?: and ({_NUMBER}) more rows?)?"""
)
_TOTAL = re.compile(rf"(?<= of ){_NUMBER}(?= where)")
_PARTICULARS = re.compile(rf"""(?<=\d) of '[^']*'| \(.*?\)|, and {_NUMBER} more are short|\. .*""")


class Notes:
    """The first wording of each kind of note stands, and later ones add to its counts."""

    def __init__(self) -> None:
        self._first: dict[str, Doubt] = {}
        self._counts: dict[str, Counter[str]] = {}

    def add(self, doubts: Iterable[Doubt]) -> None:
        for doubt in dict.fromkeys(doubts):
            self._add(*_kind_and_counts(doubt.message), doubt)

    def include(self, other: "Notes") -> None:
        for kind, doubt in other._first.items():
            self._add(kind, other._counts[kind], doubt)

    @contextmanager
    def hearing(self, row: Callable[[int], str]) -> Iterator[None]:
        """Keep the warnings about one piece, whose rows are spelt by `row`, and pass errors on."""
        with warnings.catch_warnings(record=True) as heard, placing(row):
            warnings.simplefilter("always", NnstatWarning)
            yield
        self.add(Doubt(renumbered(str(each.message), row=row)) for each in heard)

    def doubts(self) -> list[Doubt]:
        return [
            replace(doubt, message=_recounted(doubt.message, self._counts[kind]))
            for kind, doubt in self._first.items()
        ]

    def voice(self, n_rows: int = 0) -> None:
        """`n_rows` are those of all the pieces."""
        for doubt in self.doubts():
            warn(_TOTAL.sub(f"{n_rows:,}", doubt.message))

    def _add(self, kind: str, counts: Counter[str], doubt: Doubt) -> None:
        self._first.setdefault(kind, doubt)
        self._counts.setdefault(kind, Counter()).update(counts)


def _kind_and_counts(message: str) -> tuple[str, Counter[str]]:
    if columns := _BY_COLUMN.findall(message):
        return message.partition(": ")[0], Counter({name: _whole(n) for name, n in columns})
    count = 0
    if found := _FIRST_AND_MORE.search(message):
        count, message = 1 + _whole(found[2] or "0"), message[: found.end(1)]
    elif found := _COUNT.search(message):
        count, message = _whole(found[1]), _COUNT.sub("", message, 1)
    kind = renumbered(
        _PARTICULARS.sub("", _TOTAL.sub("", message)), row=lambda _: "", line=lambda _: ""
    )
    return kind, Counter({"": count})


def _recounted(message: str, counts: Counter[str]) -> str:
    if own := _BY_COLUMN.findall(message):
        if counts == Counter({name: _whole(n) for name, n in own}):
            return message
        places = ", ".join(f"{name} ({counted(n, 'row')})" for name, n in counts.items())
        more = " and more columns" if message.endswith("more columns.") else ""
        return f"{message.partition(': ')[0]}: {places}{more}."
    if _FIRST_AND_MORE.search(message):
        more = f" and {counted(counts[''] - 1, 'more row')}" if counts[""] > 1 else ""
        return _FIRST_AND_MORE.sub(lambda found: found[1] + more, message, 1)
    return _COUNT.sub(lambda found: counted(counts[""], found[2]), message, 1)


def _whole(text: str) -> int:
    return int(text.replace(",", ""))
