"""Refusing counts, amounts and exposures that cannot be, by their rows in a file."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nnstat._families import LOSSES, Family
from nnstat._model.record import Model
from nnstat._scoring.examples import Roles
from nnstat._table.coding import NUMBERS, Targets
from nnstat._table.columns import Column
from nnstat._table.names import matching
from nnstat._table.roles import checked_exposures, exposed_weights


class Response(NamedTuple):
    family: Family | None
    exposure: Any
    """A column's name. Otherwise the model checks it, once the rows without a target are gone."""

    @classmethod
    def of_model(cls, model: Model) -> "Response":
        at = model.encoding.roles.exposure
        return cls(model.predictor.family, None if at is None else model.encoding.names[at])

    @classmethod
    def of_parameters(cls, parameters: Mapping[str, Any]) -> "Response":
        return cls(LOSSES.get(parameters.get("loss", "")), parameters.get("exposure"))

    def check(self, table: pl.DataFrame, roles: Roles) -> None:
        if self.family is None or not self.family.needs_positive_target:
            return
        y, factors = (_numbers(table, names) for names in (roles.target, roles.weight))
        known = ~np.isnan(y).any(axis=1)
        self.family.check(np.where(known[:, None], y, 1), Targets(NUMBERS, tuple(roles.target)))
        if isinstance(self.exposure, str) and (name := matching(self.exposure, table.columns)):
            exposures = np.where(known, Column(name, "number").numbers(table[name])[0], 1)
            weights = known * factors.prod(axis=1)
            exposed_weights(checked_exposures(exposures, name), y, weights, name)


def _numbers(table: pl.DataFrame, names: Sequence[str]) -> np.ndarray:
    """(rows, names), with NaN for whatever is no number."""
    columns = [table[name].cast(pl.Float64, strict=False).to_numpy() for name in names]
    return np.reshape(columns, (len(names), table.height)).T
