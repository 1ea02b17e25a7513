"""Numbers and lists as a sentence spells them."""

import math
from collections.abc import Sequence
from typing import Any


def amount(value: Any, digits: int = 3) -> str:
    """So many significant digits, with an exponent only where people would write one."""
    if value is None or math.isnan(value):
        return "–"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}".replace("-", "−", int(value < 0))
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits}g}")))))
    return f"{value:,.{decimals}f}".replace("-", "−")


def percent(share: float, decimals: int = 0) -> str:
    """With more decimals near 0% and 100%."""
    if math.isnan(share):
        return "–"
    margin = min(abs(share), abs(1 - share))
    if 0 < margin < 0.1:
        decimals = max(1, min(4, -math.floor(math.log10(margin)) - 2))
    return f"{100 * share:,.{decimals}f}%".replace("-", "−")


def in_words(names: Sequence[str], most: int = 5) -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    parts = [*names[:most], *([f"{len(names) - most:,} more"] if len(names) > most else [])]
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"
