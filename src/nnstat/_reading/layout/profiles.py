"""What the rows of a table have in common, and how well another row agrees with that."""

import enum
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from nnstat._reading.layout.grid import DATE, EMPTY, MARKER, NUMBER, WORD, Row
from nnstat._schedule import cached_property

_MOST_PROFILES = 6
_REMARK = re.compile(r"(?i)[#%]+ |//|```|~~~|©|(sources?|notes?) ?:|[#%]+$")


class Verdict(enum.Enum):
    RECORD = enum.auto()
    FIT = enum.auto()
    """It has values where they belong, but is sparse, uneven or partly words."""
    VACANT = enum.auto()
    """It has labels at most."""
    NAMES = enum.auto()
    FOREIGN = enum.auto()


@dataclass(frozen=True)
class Profile:
    kinds: str
    """The usual one of each column."""
    fields: int

    @cached_property
    def used(self) -> list[int]:
        return [at for at, kind in enumerate(self.kinds) if kind != EMPTY]

    @cached_property
    def measured(self) -> list[int]:
        """The columns of numbers, dates or booleans: a name stands out from those."""
        return [at for at, kind in enumerate(self.kinds) if kind in (NUMBER, DATE)]

    def values_in(self, row: Row) -> list[str]:
        return [row.cells[at] for at in self.measured if row.kinds[at] in (NUMBER, DATE)]

    def words_in(self, row: Row) -> list[str]:
        return [row.cells[at] for at in self.measured if row.kinds[at] == WORD]

    def labels_in(self, row: Row) -> dict[int, str]:
        pairs = enumerate(zip(row.cells, self.kinds, strict=True))
        return {at: cell for at, (cell, kind) in pairs if cell and kind not in (NUMBER, DATE)}

    def judge(self, row: Row) -> Verdict:
        agreeing = sum(row.kinds[at] == self.kinds[at] for at in self.measured)
        words, filled, width = len(self.words_in(row)), len(row.filled), len(self.used)
        clashing = words + len(self.values_in(row)) - agreeing
        is_full = filled > width / 2 and filled >= min(width, 3)
        if is_rule(row) or (filled > 2 * width and not self.measured):
            return Verdict.FOREIGN
        if is_remark(row) and not (filled == width > 1 and row.cells[0][:1] == "#"):
            return Verdict.FOREIGN if agreeing < max(2, len(self.measured)) else Verdict.FIT
        if clashing > agreeing:
            is_names = 2 * words >= len(self.measured) and (
                2 * filled > width or (words == len(self.measured) and not row.cells[self.used[0]])
            )
            return Verdict.NAMES if is_names else Verdict.FOREIGN
        if agreeing or (is_full and not self.measured):
            is_exact = is_full and not clashing and row.fields == self.fields
            return Verdict.RECORD if is_exact else Verdict.FIT
        return Verdict.VACANT if row.fields >= min(self.fields, width) else Verdict.FOREIGN

    def near(self, rows: Sequence[Row]) -> "Profile":
        """As these rows have it, for a column may change its spelling further down."""
        return Profile(_usual_kinds(Counter(row.kinds for row in rows), self.kinds), self.fields)


def is_remark(row: Row) -> bool:
    first = row.filled[0]
    return bool(_REMARK.match(first)) or (first.endswith(":") and len(first) > 1)


def is_rule(row: Row) -> bool:
    return all(len(cell) > 3 and not cell.strip("-=_+") for cell in row.filled)


def is_prose(row: Row) -> bool:
    return any(cell.count(" ") > 3 or cell.endswith((":", "?", "}")) for cell in row.cells)


def profiles_of(rows: Sequence[Row]) -> list[Profile]:
    """Each joins the rows that are alike, from the commonest shape down."""
    shapes = Counter((row.fields, row.kinds) for row in rows)
    groups: list[tuple[int, str, Counter[str]]] = []
    for fields, kinds in sorted(shapes, key=lambda s: -shapes[s] * len(s[1].replace(EMPTY, ""))):
        group = next((g for n, seed, g in groups if n == fields and _are_alike(seed, kinds)), None)
        if group is None and len(groups) < 4 * _MOST_PROFILES:
            groups.append((fields, kinds, group := Counter[str]()))
        if group is not None:
            group[kinds] = shapes[fields, kinds]
    groups.sort(key=lambda each: -each[2].total() * (1 + each[1].count(NUMBER)))
    found = (Profile(_usual_kinds(group, seed), fields) for fields, seed, group in groups)
    return list(dict.fromkeys(found))[:_MOST_PROFILES]


def _are_alike(first: str, second: str) -> bool:
    """Wide rows may differ in the kind of one cell."""
    pairs = [pair for pair in zip(first, second, strict=True) if pair != (EMPTY, EMPTY)]
    shared = [pair for pair in pairs if EMPTY not in pair]
    clashes = sum(a != b and MARKER not in (a, b) for a, b in shared)
    return clashes <= (len(shared) > 3) and 3 * len(shared) > len(pairs)


def _usual_kinds(shapes: Counter[str], otherwise: str) -> str:
    usual, counts = [], list(shapes.values())
    for kinds, fallback in zip(zip(*shapes, strict=True), otherwise, strict=True):
        votes = dict.fromkeys((WORD, NUMBER, DATE, MARKER, EMPTY), 0)
        for kind, count in zip(kinds, counts, strict=True):
            votes[kind] += count
        best = max((NUMBER, DATE, WORD), key=votes.__getitem__)
        usual.append(
            best if votes[best] else MARKER if votes[MARKER] and fallback == EMPTY else fallback
        )
    return "".join(usual)
