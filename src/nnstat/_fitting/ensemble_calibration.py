"""The last step of an ensemble's fit: calibrating it on the rows that its members held out."""

from dataclasses import replace
from functools import partial

import numpy as np

from nnstat._ensemble import calibration
from nnstat._ensemble.calibration import HeldOutOutputs
from nnstat._ensemble.conformal import Conformal
from nnstat._ensemble.groups import NetworkGroup
from nnstat._fitting.heaps import Heaps
from nnstat._table.coding import CodedRows, Targets
from nnstat.distributions._gaussian import GaussianMixture


def calibrated_numbers(
    raw: NetworkGroup, held_out: HeldOutOutputs, targets: Targets, rows: CodedRows
) -> tuple[NetworkGroup, Conformal, Targets]:
    shape, n_members = raw.members[0].architecture.head_shape, len(raw.members)

    def calibrated(targets: Targets) -> tuple[NetworkGroup, Conformal]:
        sharpening, conformal = calibration.calibrate_mixture(
            held_out.sampled(), shape, n_members, rows.targets, targets
        )
        return replace(raw, sharpening=sharpening), conformal

    group, conformal = calibrated(targets)
    if targets.balance is None:
        return group, conformal, targets
    heaps = Heaps(targets, rows.targets[held_out.rows], held_out.weights)
    outputs = held_out.outputs[:, heaps.rows]

    def distribution(group: NetworkGroup, targets: Targets) -> GaussianMixture:
        return GaussianMixture(*group.components(outputs, targets), targets.bounds)

    if (which := heaps.are_understated(partial(distribution, group))).any():
        # The sharpening has made up for the missing pull, so the pull is learned without it.
        targets = heaps.pulled(which, partial(distribution, raw))
        group, conformal = calibrated(targets)
        heaps.tell_if_missed(distribution(group, targets))
    return group, conformal, targets


def calibrated_classes(
    group: NetworkGroup,
    held_out: HeldOutOutputs,
    targets: Targets,
    rows: CodedRows,
    frequencies: np.ndarray,
) -> tuple[NetworkGroup, Conformal, np.ndarray]:
    mass = np.bincount(rows.targets, rows.weights, len(targets.classes))
    prior = np.log(np.maximum(mass / mass.sum(), 1e-9))
    of_few, of_all, conformal = calibration.calibrate_classes(
        held_out.sampled(), prior, len(group.members), rows.targets, frequencies
    )
    few, group = (replace(group, sharpening=np.array([s]), prior=prior) for s in (of_few, of_all))
    return group, conformal, np.exp(few.log_probabilities(held_out.outputs))
