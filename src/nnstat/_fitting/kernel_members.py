"""Which fits of the ensemble get kernel members, and what those learn from."""

from collections.abc import Sequence

import numpy as np

from nnstat._ensemble.blend import Evidence
from nnstat._ensemble.calibration import HeldOutOutputs
from nnstat._ensemble.folds import Fold
from nnstat._ensemble.groups import NetworkGroup
from nnstat._ensemble.kernel_race import KernelMembers, KernelRace
from nnstat._ensemble.machines import MachineRows
from nnstat._ensemble.race import Race
from nnstat._ensemble.recipe import machines_for
from nnstat._schedule import one_blas_thread
from nnstat._table.coding import CodedRows, Targets

_FEWEST_ROWS, _MOST_VALUES = 50, 100
"""A machine has a coefficient for each row and each class or target."""


def kernel_members(
    effort: str,
    race: Race,
    networks: NetworkGroup,
    held_out: HeldOutOutputs,
    folds: Sequence[Fold],
    rows: CodedRows,
    targets: Targets,
) -> KernelMembers:
    """`race` has trained the networks, and `folds` goes through the rows once."""
    y, n_rows, n_classes = rows.targets, len(rows.weights), len(targets.classes)
    too_many = max(n_classes, targets.count) > _MOST_VALUES
    if len(race.sample.rows) < _FEWEST_ROWS or too_many or not np.ptp(y[held_out.rows], 0).any():
        return KernelMembers()
    values = np.eye(n_classes)[y, n_classes == 2 :] if targets.classifies else y
    copies = race.groups if rows.groups is None else None
    seen = MachineRows(
        race.preparation, race.sample.inputs, values, rows.weights, rows.groups, copies
    )
    answers = held_out.scatter(networks.answer(held_out.outputs), n_rows)
    evidence = Evidence(answers, np.empty((0, n_rows)), y, rows.weights)
    units = np.arange(n_rows) if race.groups is None else race.groups
    with one_blas_thread():
        return KernelRace(
            machines_for(effort), seen, evidence, units, race.seed, race.n_jobs, race.deadline
        ).run(folds)
