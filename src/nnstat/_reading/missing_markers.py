"""The ways in which people write that a value is missing."""

import functools
import re

SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#N/A N/A"),
    *("#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!"),
    *("#GETTING_DATA", "#EXTERNAL!", "#TIMEOUT!", "#ERROR!"),
    *("#NV", "#N/D", "#N/B", "#WERT!", "#VALEUR!", "#¡VALOR!"),
)

# Among labels only these exact spellings mean missing: 'Na', 'None' and '-' can all be levels.
AMONG_LABELS = frozenset(
    {"NA", "N/A", "n/a", "?", "NULL", "null", "NaN", "nan", "<NA>", "\\N", *SPREADSHEET_ERRORS}
)

_WORDS = {marker.casefold() for marker in AMONG_LABELS} | {"nat", "n.a.", "n.a", "(null)", "-nan"}


@functools.lru_cache(maxsize=256)
def is_marker(cell: str) -> bool:
    """Whether a cell among numbers, dates or booleans says that there is no value."""
    flagged = re.fullmatch(": [a-z]{1,3}", cell) is not None
    return flagged or cell.casefold() in _WORDS or not cell.strip("-–—*.?_:… ")
