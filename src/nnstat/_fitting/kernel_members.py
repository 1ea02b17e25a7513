"""Which fits of the ensemble get kernel members, and what those learn from."""

from collections.abc import Sequence

import numpy as np

from nnstat._ensemble.blend import Evidence
from nnstat._ensemble.calibration import HeldOutOutputs
from nnstat._ensemble.folds import Fold
from nnstat._ensemble.groups import NetworkGroup
from nnstat._ensemble.kernel_race import KernelRace
from nnstat._ensemble.machines import MachineRows
from nnstat._ensemble.race import Race
from nnstat._ensemble.recipe import machines_for
from nnstat._table.coding import CodedRows, Targets

_FEWEST_ROWS, _MOST_VALUES = 50, 100
"""A machine has a coefficient for each row and each class or target."""


def kernel_race(
    effort: str, race: Race, folds: Sequence[Fold], rows: CodedRows, targets: Targets
) -> KernelRace | None:
    """On the same rows as the networks' `race`."""
    y, present, n_classes = rows.targets, race.sample.rows, len(targets.classes)
    too_many = max(n_classes, targets.count) > _MOST_VALUES
    if len(present) < _FEWEST_ROWS or too_many or not np.ptp(y[present], axis=0).any():
        return None
    values = np.eye(n_classes, dtype=np.float32)[y, int(n_classes == 2) :] if n_classes else y
    copies = race.groups if rows.groups is None else None
    seen = MachineRows(
        race.preparation, race.sample.inputs, values, rows.weights, rows.groups, copies
    )
    return KernelRace(machines_for(effort, len(present)), seen, folds, race.seed, race.n_jobs)


def evidence_of(networks: NetworkGroup, held_out: HeldOutOutputs, rows: CodedRows) -> Evidence:
    answers = held_out.scatter(networks.answer(held_out.outputs), len(rows.weights))
    return Evidence(answers, np.empty((0, len(answers))), rows.targets, rows.weights)
