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
from nnstat._families import Family
from nnstat._families.log_link import LogLinkFamily, constant_means
from nnstat._table.coding import CodedRows, Targets, TargetScale
from nnstat._table.encoding import Encoding

_FEWEST_ROWS, _MOST_VALUES = 50, 100
"""A machine has a coefficient for each row and each class or target."""


def machine_targets(
    family: Family, encoding: Encoding, rows: CodedRows, targets: Targets
) -> np.ndarray | None:
    """Scaled numbers, or indicators of the classes. None if there are too many."""
    y, n_classes = rows.targets, len(targets.classes)
    if max(n_classes, targets.count) > _MOST_VALUES:
        return None
    if isinstance(family, LogLinkFamily):  # Only to weigh the columns: deviance residuals.
        means = constant_means(y, encoding.exposures(rows.parsed), rows.weights)
        with np.errstate(all="ignore"):
            residuals = np.sign(y - means) * np.sqrt(family.deviance(y, means).clip(0))
        residuals[rows.weights == 0] = 0
        return TargetScale.learn(residuals, rows.weights).scaled(residuals)
    return np.eye(n_classes, dtype=np.float32)[y, int(n_classes == 2) :] if n_classes else y


def kernel_race(
    effort: str, race: Race, folds: Sequence[Fold], rows: CodedRows, values: np.ndarray | None
) -> KernelRace | None:
    """On the same rows as the networks' `race`. `values` are the `machine_targets`."""
    present = race.sample.rows
    if values is None or len(present) < _FEWEST_ROWS or not np.ptp(values[present], axis=0).any():
        return None
    copies = race.groups if rows.groups is None else None
    seen = MachineRows(
        race.preparation, race.sample.inputs, values, rows.weights, rows.groups, copies
    )
    return KernelRace(machines_for(effort, len(present)), seen, folds, race.seed, race.n_jobs)


def evidence_of(networks: NetworkGroup, held_out: HeldOutOutputs, rows: CodedRows) -> Evidence:
    answers = held_out.scatter(networks.answer(held_out.outputs), len(rows.weights))
    return Evidence(answers, np.empty((0, len(answers))), rows.targets, rows.weights)
