"""A second estimate of the mean, and its blend with the network's.

The variance of a network says nothing of its bias: one that "auto" made linear has narrow
confidence bands around the wrong function. So the smoother is fitted to the same rows, and the two
are weighted by how well they predict held-out rows.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nnstat._table.parsed import Parsed
from nnstat.inference._linearised import Linearised
from nnstat.inference._smoother import Smooth, refit, smooth
from nnstat.inference._study import Study
from nnstat.inference._surface import StandardErrors, Surface
from nnstat.inference._terms import CURVE, Terms

_FOR_A_CURVE, _FOR_A_CONFOUNDER = 0.5, 1.0
"""The parameters granted to a term that the evidence left out: it may be faint, not absent."""


def reference_of(terms: Terms, predictors: Sequence[Smooth]) -> Linearised:
    """`predictors` are the variables' regressions on each other. What confounds them stays in."""
    study, family = terms.study, terms.study.family
    found = smooth(terms, study.y, family)
    curvature = study.weights * family.information(family.link.mean(found.predictor[:, 0]))
    sizes = np.bincount(terms.term_of + 1, np.einsum("i,ij,ij->j", curvature, *[terms.matrix] * 2))
    granted = np.array([_FOR_A_CURVE * (term.kind == CURVE) for term in terms.terms])
    for predictor in predictors:
        granted = np.maximum(granted, _FOR_A_CONFOUNDER * (predictor.precisions < np.inf))
    floors = np.divide(sizes[1:], granted, out=np.full(len(granted), np.inf), where=granted > 0)
    fit = refit(terms, study.y, family, np.minimum(found.precisions, floors + 1e-9))
    chosen = np.flatnonzero(fit.precisions < np.inf)

    def expand(rows: Parsed) -> tuple[np.ndarray, np.ndarray]:
        features = terms.values(rows, chosen)
        return features @ fit.coefficients[:, 0] + study.offsets(rows), features

    return Linearised(study, expand, np.append(fit.precisions, 0.0)[terms.term_of[fit.columns]])


class Estimates(NamedTuple):
    own: np.ndarray
    """By the model itself."""
    blended: np.ndarray
    spread: StandardErrors


class SurfaceBlend(NamedTuple):
    surfaces: tuple[Surface, ...]
    """The model's, and perhaps the reference."""
    shares: tuple[float, ...] = (1.0,)

    @classmethod
    def of(cls, study: Study, own: Surface, reference: Surface) -> "SurfaceBlend":
        """The model's share is one standard error below that with the least held-out error.

        Its own errors leave its bias out, so it has to earn its share.
        """
        apart, missed = own.held_out - reference.held_out, study.y - reference.held_out
        unit = np.abs(apart).max() or 1.0
        weighted = study.weights * apart / unit
        size = weighted @ (apart / unit) or 1.0
        best = weighted @ (missed / unit) / size
        parts = weighted * (missed - best * apart) / unit
        if study.groups is None:
            error = np.sqrt((parts**2 / study.frequencies).sum()) / size
        else:
            error = np.linalg.norm(np.bincount(study.groups, parts)) / size
        share = float(np.clip(best - error, 0, 1))
        return cls((own, reference), (share, 1 - share))

    def estimates(self, read: Callable[[Surface], np.ndarray], closely: bool = False) -> Estimates:
        """The errors are added, not their squares, since both come from the same rows."""
        readings = [read(surface) for surface in self.surfaces]
        spreads = [s.spread(r, closely) for s, r in zip(self.surfaces, readings, strict=True)]
        errors = np.array([s.error for s in spreads]) * np.array(self.shares)[:, None]
        total = errors.sum(axis=0)
        parts = np.divide(errors, total, out=np.ones_like(errors), where=total > 0)
        inverse = (parts**2 / np.array([s.freedom for s in spreads])).sum(axis=0)
        values = np.array([reading[:, 0] for reading in readings])
        spread = StandardErrors(total, 1 / np.maximum(inverse, 1e-12))
        return Estimates(values[0], np.array(self.shares) @ values, spread)
