"""The package's own error and warning, and the wording that their messages share."""

import difflib
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from types import FrameType

_PACKAGE = os.path.dirname(__file__) + os.sep


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class NnstatWarning(UserWarning):
    """Something about the data or the fit that its user should know."""

    __module__ = "nnstat"


def warn(message: str, category: type[Warning] = NnstatWarning) -> None:
    """Warn at the first line of the call stack that lies outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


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
