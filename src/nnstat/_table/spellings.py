"""Labels that are one word spelt in several ways."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from nnstat._errors import about_column, listing, warn

_RARITY = 5
"""A spelling is a mere variant if the usual one has this many times its weight."""


def bare(label: str) -> str:
    """Without its letter case, wide letters, repeated spaces and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).split()).casefold().removesuffix(".")


def find_variants(name: str, weights: Mapping[str, float]) -> dict[str, str]:
    """Each rare spelling of a level, with the usual one. Common ones stay, with a warning.

    In labels as short as 'A' and 'aa', case usually has a meaning.
    """
    groups = defaultdict(list)
    for label in weights:
        if len(form := bare(label)) > 2 or form == "no":
            groups[form].append(label)
    variants: dict[str, str] = {}
    apart = []
    for group in (group for group in groups.values() if len(group) > 1):
        usual, *others = sorted(group, key=weights.__getitem__, reverse=True)
        if _RARITY * weights[others[0]] <= weights[usual]:
            variants |= dict.fromkeys(others, usual)
        else:
            apart.append(group)
    if variants:
        variant, usual = next(iter(variants.items()))
        warn(
            f"In column {name!r}, rare spellings such as {variant!r} were read as {usual!r}. Name "
            "it in categorical_features (--categorical) to keep them apart.",
            kind="merged_variants",
            column=name,
        )
    if apart:
        what = (
            f"has levels that are spelt almost alike ({listing(apart[0], 4)}), and they were kept "
            "apart. If they mean the same, spell them the same; if not, name it in "
            "categorical_features (--categorical)."
        )
        warn(about_column(name, what), kind="similar_levels")
    return variants
