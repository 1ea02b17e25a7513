"""The most levels and classes that a model takes."""

from nnstat._errors import InputError

MAX_LEVELS = 1_000_000
MAX_CLASSES = 10_000


def check_levels(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {count:,} levels, and the limit is {MAX_LEVELS:,}. Group the "
            "rare ones, or leave the column out (--drop).",
            kind="too_many_levels",
            column=name,
        )


def check_classes(name: str, count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"The target {name!r} has {count:,} classes, and the limit is {MAX_CLASSES:,}. If they "
            "are amounts, use a regressor (--task regression); if not, group the rare ones.",
            kind="too_many_classes",
            column=name,
        )
