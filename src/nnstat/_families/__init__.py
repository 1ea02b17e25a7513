"""The kinds of response. A family says what a network's outputs mean."""

from nnstat._families.amounts import GAMMA, TWEEDIE
from nnstat._families.base import ExponentialFamily, Family, HeadShape
from nnstat._families.bernoulli import BERNOULLI
from nnstat._families.categorical import CATEGORICAL
from nnstat._families.counts import NEGATIVE_BINOMIAL, POISSON
from nnstat._families.gaussian import GAUSSIAN
from nnstat._families.mixture import DIAGONAL, ISOTROPIC

__all__ = [
    "BERNOULLI",
    "FAMILIES",
    "LOSSES",
    "ExponentialFamily",
    "Family",
    "HeadShape",
    "chosen_family",
]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        *(GAUSSIAN, BERNOULLI, CATEGORICAL, ISOTROPIC, DIAGONAL),
        *(POISSON, NEGATIVE_BINOMIAL, GAMMA, TWEEDIE),
    )
}
"""Model files hold a family by its name."""

LOSSES: dict[str, Family] = {family.option: family for family in FAMILIES.values() if family.option}
"""By the value of a regressor's `loss`."""


def chosen_family(loss: str, tweedie_power: float) -> Family:
    if (family := LOSSES[loss]) is TWEEDIE:
        return family.at((float(tweedie_power), *family.parameters[1:]))
    return family
