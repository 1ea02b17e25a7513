"""One rule for finding a table among any lines.

The body is the run of rows that agree best in their fields and types. The rows just above it that
label it are the header, and the rest is preamble or notes.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from nnstat._reading.layout.grid import EMPTY, NUMBER, WORD, Row
from nnstat._reading.layout.profiles import (
    Profile,
    Verdict,
    is_prose,
    is_remark,
    profiles_of,
)

RECORD, FIT, VACANT, NAMES, FOREIGN = Verdict
MOST_HEADER_ROWS = 5
CONVINCING = 5.0
"""The score of three rows of a label and a number under a header, or of eight pairs of numbers."""
_GAINS = {RECORD: 1, FIT: 0, VACANT: 0, NAMES: -1, FOREIGN: -1}
_NEAR = 12


class TableLayout(NamedTuple):
    rows: Sequence[Row]
    """Of the header, if there is one, and of the body."""
    profile: Profile
    has_names: bool
    score: float
    records: Sequence[Row] = ()
    """The first and the last that agree fully."""


def layouts(
    rows: Sequence[Row], is_pinned: bool = False, is_open: bool = False
) -> list[TableLayout]:
    """The best first. A pinned table starts in the first row, and an open one ends in the last."""
    found, firsts = [], {tuple(rows[at].cells): at for at in reversed(range(len(rows)))}
    for profile in profiles_of(rows):
        verdicts = [profile.judge(row) for row in rows]
        for at, row in enumerate(rows):  # A header that comes again is part of the body.
            if verdicts[at] is NAMES and firsts[tuple(row.cells)] < at:
                verdicts[at] = VACANT
        cuts = [] if is_open else list(_new_headers(rows, verdicts))
        for start, stop in list(pairwise([0, *cuts, len(rows)]))[: 1 if is_pinned else None]:
            part = _Part(rows[start:stop], verdicts[start:stop], profile)
            found.append(part.layout(is_pinned, is_open))
    return sorted(found, key=lambda each: -each.score)


def _new_headers(rows: Sequence[Row], verdicts: list[Verdict]) -> Iterator[int]:
    """Where names follow a break below some records, another table begins."""
    has_records, first_cells = False, Counter(row.filled[0] for row in rows)
    for at, (row, verdict) in enumerate(zip(rows, verdicts, strict=True)):
        is_new = verdict is NAMES and first_cells[row.filled[0]] == 1 and not is_prose(row)
        if has_records and is_new and (row.is_apart or verdicts[at - 1] is FOREIGN):
            has_records = False
            yield at
        has_records |= verdict is RECORD


def _is_whole(row: Row, width: int) -> bool:
    """Whether it could name every column: units have repeats, gaps or brackets."""
    is_plain = not (is_prose(row) or any(cell[0] in "([" for cell in row.filled))
    return is_plain and len(set(row.filled)) >= width


class _Part(NamedTuple):
    """Rows that hold at most one table of a profile."""

    rows: Sequence[Row]
    verdicts: list[Verdict]
    profile: Profile

    def layout(self, is_pinned: bool, is_open: bool) -> TableLayout:
        rows, profile, (first, last) = self.rows, self.profile, self._best_run()
        records = [at for at in range(first, last + 1) if self.verdicts[at] is RECORD]
        if not records:
            return TableLayout(rows, profile, False, 0.0)
        is_words = len(profile.kinds) == 1 and not profile.measured
        end = len(rows) if is_open or is_words else self._end(first, last)
        near = profile.near([rows[at] for at in records[:_NEAR]]) if profile.measured else profile
        purity = len(records) / sum(v not in (FIT, VACANT) for v in self.verdicts[first:end])
        top, has_names = self._top(first, near, len(near.measured) > 1 and purity > 0.8)
        score = self._score(records, has_names, purity, top)
        if is_pinned:  # Of several tables below, the first is meant.
            top, score = 0, score / (1 + top) ** 2
        return TableLayout(rows[top:end], near, has_names, score, (rows[first], rows[last]))

    def _best_run(self) -> tuple[int, int]:
        """From a record to a record, with the greatest sum of gains."""
        best, run, first, total = 0, (0, 0), 0, -1
        for at, verdict in enumerate(self.verdicts):
            if total < 0 and verdict is not RECORD:
                continue
            first, total = (at, 1) if total < 0 else (first, total + _GAINS[verdict])
            if verdict is RECORD and total >= best:
                best, run = total, (first, at)
        return run

    def _end(self, first: int, last: int) -> int:
        """Just past the last row that is no note."""
        rows, profile = self.rows, self.profile
        blanks_part = sum(row.is_apart for row in rows[: last + 1]) < max(4, last / 5)
        end, is_apart = last + 1, False
        for at in range(end, len(rows)):
            row, verdict = rows[at], self.verdicts[at]
            is_apart |= row.is_apart and blanks_part and len(row.cells) > 1
            values, words = profile.values_in(row), profile.words_in(row)
            is_whole = row.fields >= profile.fields and 2 * len(row.filled) > len(profile.used)
            if verdict is RECORD or (verdict is FIT and is_whole and self._is_rich(row)):
                is_note = is_apart and (at > end or is_remark(row))
            elif values or (not profile.measured and verdict is FIT):
                is_note = is_apart or is_remark(row) or len(words) > len(values)
            else:
                is_talk = is_prose(row) or any(" " in word for word in words) or len(set(words)) > 1
                is_note = is_apart or verdict is FOREIGN or is_talk or row.fields > profile.fields
                above = {other.filled[0] for other in rows[max(last - _NEAR, first) : last + 1]}
                is_note &= row.filled[0] not in above or row.kinds.lstrip()[0] != WORD
            end, is_apart = (end, True) if is_note else (at + 1, False)
        return end

    def _top(self, first: int, profile: Profile, is_sharp: bool) -> tuple[int, bool]:
        """Where the header begins and True, or else where the body does and False.

        Unless the body `is_sharp`ly set off by its types, whole rows above it are its own.
        """
        rows, width = self.rows, len(profile.used)
        verdicts = [profile.judge(row) for row in rows[:first]]

        def is_attached(at: int) -> bool:
            return at >= 0 and not rows[at + 1].is_apart and rows[at].fields == profile.fields

        def is_label(at: int) -> bool:
            row, is_lowest = rows[at], at == lowest - 1
            is_lesser = not _is_whole(row, width - (not row.cells[profile.used[0]]))
            if not is_lowest and is_lesser and _is_whole(rows[at + 1], width):
                return False
            # Under the names may lie a rule, some units or the title of a first section.
            is_under = is_lowest and at > 0 and verdicts[at - 1] is NAMES and not row.is_apart
            is_under &= not profile.values_in(row) and (width > 2 or not row.filled[0][0].isalnum())
            is_group = is_under or not row.cells[profile.used[0]]
            is_near = (is_lowest or not rows[at + 1].is_apart) and row.extent <= reach
            return is_near and (verdicts[at] is NAMES or is_group)

        body = first
        while body and verdicts[body - 1] in (RECORD, FIT, VACANT):
            body -= 1
        top = lowest = body
        reach = max(rows[lowest - 1].extent, profile.used[-1] + 1) + width // 4
        while top and is_label(top - 1):
            top -= 1
        while not is_sharp and is_attached(top - 1) and 2 < len(rows[top - 1].filled) <= width:
            top -= 1
        if any(verdicts[at] is NAMES and self._may_name(at, profile) for at in range(top, lowest)):
            is_long = lowest - top > (MOST_HEADER_ROWS if is_sharp else 2)
            is_long |= is_attached(top - 1) and len(rows[top - 1].filled) == width  # a list
            whole = (at for at in range(lowest - 1, top, -1) if _is_whole(rows[at], width))
            return (next(whole, top) if is_long and (is_sharp or width < 3) else top), True
        while first > body and (is_attached(first - 1) or self._is_rich(rows[first - 1])):
            row = rows[first - 1]
            if len(row.filled) == 1 < width and not profile.values_in(row):
                break
            first -= 1
        return first, False

    def _is_rich(self, row: Row) -> bool:
        """Whether it holds more than a key and a value."""
        return len(row.filled) > 2 or len(self.profile.values_in(row)) > 1

    def _may_name(self, at: int, profile: Profile) -> bool:
        """A sentence that is cut at its commas or its spaces does not."""
        row = self.rows[at]
        is_sentence = is_prose(row) or row.filled[-1].endswith(".") or is_remark(row)
        is_odd = len(row.filled) > profile.fields or self.rows[at + 1].is_apart
        is_odd |= at > 0 and self.rows[at - 1].cells[0] == row.cells[0] == "#"
        return not (is_sentence and is_odd) and len(row.filled) <= 2 * profile.fields

    def _score(self, records: list[int], has_names: bool, purity: float, top: int) -> float:
        """Types and a header count for more than length does."""
        rows, profile = [self.rows[at] for at in records], self.profile
        kinds, span = profile.kinds.replace(EMPTY, ""), rows[-1].position - rows[0].position + 1
        count = span * len(records) / (records[-1] - records[0] + 1)
        has_names &= len(records) > 1 or self.rows[top].position == 0
        keys = {row.filled[0] for row in rows}
        is_list = len(kinds) == 2 and kinds[0] == WORD and len(keys) == len(rows)
        is_talk = not profile.measured and 2 * sum(map(is_prose, rows)) > len(rows)
        if len(kinds) < 2 or is_talk or (is_list and not (has_names and purity > 0.9)):
            merit = min(len(kinds), 2) * (1 + (NUMBER in kinds) + has_names)
            return float(merit * (count - 0.9) ** 0.25 / 25)
        count = min(count - 0.9, 9 if is_list else count if profile.measured else 100)
        breadth = len(profile.measured) + 0.4 * (len(kinds) - len(profile.measured))
        return float(count**0.5 * breadth * (1 + 2 * has_names) * purity)
