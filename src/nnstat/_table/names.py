"""Finding a column by a name that may be spelt a little differently."""

import unicodedata


def folded(name: str) -> str:
    """A name without its letter case, spaces and underscores."""
    return "".join(unicodedata.normalize("NFC", name).replace("_", " ").split()).casefold()


def matching(name: str, names: list[str]) -> str | None:
    """The one of `names` that `name` means, ignoring case and spaces where that is unambiguous."""
    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else None
