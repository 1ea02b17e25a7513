"""The kinds of response. A family says what a network's outputs mean, and is one file here."""

from nnstat._families.base import ExponentialFamily, Family, HeadShape
from nnstat._families.bernoulli import BERNOULLI
from nnstat._families.categorical import CATEGORICAL
from nnstat._families.gaussian import GAUSSIAN
from nnstat._families.mixture import DIAGONAL, ISOTROPIC
from nnstat._families.poisson import POISSON

__all__ = ["BERNOULLI", "FAMILIES", "LOSSES", "ExponentialFamily", "Family", "HeadShape"]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (GAUSSIAN, BERNOULLI, POISSON, CATEGORICAL, ISOTROPIC, DIAGONAL)
}
"""Model files hold a family by its name."""

LOSSES: dict[str, Family] = {family.option: family for family in FAMILIES.values() if family.option}
"""By the value of `MLPRegressor(loss=)`."""
