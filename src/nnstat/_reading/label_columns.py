"""Columns of labels: booleans, codes and other text."""

import polars as pl

from nnstat._reading.missing_markers import AMONG_LABELS, is_marker
from nnstat._reading.options import setting
from nnstat._reading.styles import Style
from nnstat._reading.text_column import NUMBER_LIKE, TextColumn, Typed

_TRUE = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
_FALSE = ("false", "falsch", "faux", "falso", "onwaar")
_BOOLEANS = {**dict.fromkeys(_TRUE, True), **dict.fromkeys(_FALSE, False)}
_ANSWERS = {
    **_BOOLEANS,
    **dict.fromkeys(("yes", "y", "t", "1", "1.0", "ja", "oui", "sí", "sim"), True),
    **dict.fromkeys(("no", "n", "f", "0", "0.0", "nein", "non", "não"), False),
}


def are_words(levels: pl.Series) -> bool:
    """Whether a few levels are plainly no numbers, dates or booleans."""
    words = levels.to_list() if len(levels) < 100 else []
    is_plain = not any(map(NUMBER_LIKE.search, words)) and not all(map(is_marker, words))
    return is_plain and not any(word.lower() in _ANSWERS for word in words)


def as_booleans(column: TextColumn) -> Typed | None:
    """True and false in any spelling. A column of plain yes and no keeps its own two words."""
    if column.expected is None:
        words = {cell.lower() for cell in set(column.probe.to_list())}
        if not words <= _ANSWERS.keys() or not words & {*_BOOLEANS, "yes", "no"}:
            return None
        one_spelling = len(words) == len({_ANSWERS[word] for word in words})
        if one_spelling and not words & _BOOLEANS.keys():
            return None
    values = truth_of(column.cells)
    if not column.accepts(values, "boolean"):
        return None
    no, yes = (next(iter(column.cells.filter(where).head(1)), None) for where in (~values, values))
    return values, Style("boolean", no=no, yes=yes)


def truth_of(cells: pl.Series) -> pl.Series:
    known = {cell: _ANSWERS.get(cell.lower()) for cell in cells.drop_nulls().unique()}
    return cells.replace_strict(known, default=None, return_dtype=pl.Boolean)


def as_text(column: TextColumn, levels: pl.Series) -> Typed:
    """The cells as they are, but for missing values. `levels` are those of `levels_of`."""
    cells, before = column.cells, column.before
    short = levels if len(levels) < 100 else levels.filter(levels.is_in(list(AMONG_LABELS)))
    markers = [level for level in short.to_list() if level in AMONG_LABELS]
    levels = levels.filter(~levels.is_in(markers)) if markers else levels
    keeps_markers = _keeps_markers(column, levels, markers)
    if markers and not keeps_markers:
        column.note_missing(markers)
        cells = cells.replace(markers, None)
    if before and before.code_width:  # spreadsheets drop the zeros
        cells = cells.zip_with(~cells.str.contains("^[0-9]+$"), cells.str.zfill(before.code_width))
    if before and before.yes and before.no:
        words = {True: before.yes, False: before.no}
        answers = {level: _ANSWERS.get(level.lower()) for level in levels}
        respelt = {level: words[truth] for level, truth in answers.items() if truth is not None}
        cells = cells.replace(respelt)
    no, yes = _two_answers(levels)
    width = _code_width(levels)
    return cells, Style("text", code_width=width, no=no, yes=yes, keeps_markers=keeps_markers)


def _keeps_markers(column: TextColumn, levels: pl.Series, markers: list[str]) -> bool:
    options = column.job.options
    if column.demanded == "text" or options.missing == ():
        return True
    if column.before:
        return bool(column.before.keeps_markers)
    if markers != ["NA"] or len(levels) < 2 or not levels.str.contains("^[A-Z]{2}$").all():
        return False
    column.doubt(
        "has NA among other two-letter codes in "
        + column.example(column.cells == "NA")
        + f", kept as a code. Pass {column.declaration('text')} to confirm that, "
        f"or {setting('missing', ['NA'])} to read it as a missing value.",
        kind="ambiguous_marker",
    )
    return True


def _code_width(levels: pl.Series) -> int | None:
    if levels.is_empty() or not levels[0].isdigit():
        return None
    width = len(levels[0])
    padded = levels.str.starts_with("0").any() and 1 < width < 100
    return width if padded and levels.str.contains(f"^[0-9]{{{width}}}$").all() else None


def _two_answers(levels: pl.Series) -> tuple[str | None, str | None]:
    pair = levels.to_list() if len(levels) == 2 else []
    answers = {_ANSWERS.get(level.lower()): level for level in pair}
    if answers.keys() == {False, True}:
        return answers[False], answers[True]
    return None, None
