"""Confidence bands that need no target: how a model's own curves vary from sample to sample."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._table.coding import CodedRows
from nnstat._table.parsed import Parsed
from nnstat.inference._laplace import MOST_DETERMINED, Linearised, can_linearise
from nnstat.inference._members import own_members
from nnstat.inference._study import Study, family_of
from nnstat.inference._surface import Points, Surface, chunks


@dataclass
class Bands:
    surface: Surface
    factor: float = 1.0

    def half_widths(self, rows: Parsed, combination: np.ndarray, level: float) -> np.ndarray:
        """For each row of `combination` @ the predicted means or probabilities."""
        weights, parts = csc_array(combination), chunks(len(rows.codes))
        readings = sum(self.surface.read(Points(rows.take(s)), weights[:, s], False) for s in parts)
        return self.factor * self.surface.spread(np.asarray(readings)).half_width(level)


def bands_for(model: Model, parsed: Parsed, position: int) -> Bands | None:
    """An ensemble has them for any rows. A small network needs its own, unweighted."""
    if (family := family_of(model)) is None:
        return None
    if isinstance(model.predictor, EnsemblePredictor):
        members = own_members(model, position, family.link)
        return None if members is None else Bands(members)
    kept, encoding, n_rows = model.circumstances, model.encoding, len(parsed.codes)
    if not can_linearise(model, n_rows) or kept is None or not kept.targets or kept.weights:
        return None
    if encoding.fingerprint_of(parsed) != encoding.fingerprint:
        return None
    ones = np.ones(n_rows)
    rows = CodedRows(parsed, ones, ones)
    study = Study(rows, 0 * ones[:, None], ones, family, False, (), np.arange(n_rows), position)
    surface = Linearised(model, study)
    if (share := surface.covariance.n_determined / n_rows) > MOST_DETERMINED:
        return None
    if not family.has_dispersion:
        return Bands(surface)
    # The model keeps the error of a new row, which is the noise and the fit's own error together.
    surface.covariance.dispersion = 1.0
    noise = model.predictor_as(NetworkPredictor).dispersion[0] * model.targets.scale.spread[0]
    return Bands(surface, float(noise) / (1 + share) ** 0.5)
