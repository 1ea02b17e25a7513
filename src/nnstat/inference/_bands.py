"""Bands that need no target: how much a model's own curves would vary from sample to sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from nnstat._table.encoder import Parsed
from nnstat.inference._laplace import can_linearise, linearise
from nnstat.inference._links import IDENTITY
from nnstat.inference._members import Members, ensemble_means, has_folds
from nnstat.inference._study import ENSEMBLES, NETWORKS, Study, link_of
from nnstat.inference._surface import Surface, combined


@dataclass
class Bands:
    surface: Surface
    factor: float = 1.0

    def half_widths(self, rows: Parsed, combination: Any, level: float = 0.95) -> np.ndarray:
        """For each row of `combination` @ the predicted means or probabilities."""
        combination = combination.tocsc() if scipy.sparse.issparse(combination) else combination
        readings = combined(self.surface, rows, combination, on_link=False)
        return self.factor * self.surface.spread(readings).half_width(level)


def bands_for(model: Any, parsed: Parsed, position: int) -> Bands | None:
    """An ensemble has them for any rows. A small network needs its own, unweighted."""
    link = link_of(model)
    if isinstance(model, ENSEMBLES) and has_folds(model):
        assert model._held_share is not None
        return Bands(Members(ensemble_means(model, position), link, model._held_share, np.empty(0)))
    if not isinstance(model, NETWORKS) or not can_linearise(model, n_rows := len(parsed.codes)):
        return None
    kept, encoder = model._circumstances, model.encoder_
    if kept is None or not kept.targets or kept.weights:
        return None
    if encoder._fingerprint_of(parsed) != encoder._fingerprint:
        return None
    ones = np.ones(n_rows)
    study = Study(parsed, 0 * ones, ones, ones, None, link, False, (), ones, np.arange(n_rows))
    surface = linearise(model, study, position)
    if (share := surface.n_determined / n_rows) > 1 / 3:
        return None
    if link is not IDENTITY:
        return Bands(surface)
    # The model keeps the error of a new row, which is the noise and the fit's own error together.
    surface.dispersion = 1.0
    return Bands(
        surface, float(model._noise[0] * model._target_scale.spread[0]) / (1 + share) ** 0.5
    )
