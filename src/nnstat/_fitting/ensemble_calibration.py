"""The last step of an ensemble's fit: calibrating it on the rows that its members held out."""

from dataclasses import replace
from functools import partial

import numpy as np

from nnstat._ensemble import calibration
from nnstat._ensemble.calibration import HeldOutOutputs
from nnstat._ensemble.conformal import Conformal
from nnstat._ensemble.groups import NetworkGroup, RateGroup
from nnstat._families.counts import POISSON, is_overdispersed
from nnstat._families.log_link import LEAST_DISPERSION, LogLinkFamily
from nnstat._fitting.heaps import Heaps
from nnstat._network.problem import Sample
from nnstat._streaming.feed import StreamedSample
from nnstat._table.coding import CodedRows, Targets
from nnstat.distributions._gaussian import GaussianMixture
from nnstat.distributions._internal import are_counts, calibrated_as, nonconformity

_CHUNK_ROWS = 50_000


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
    chances, held = np.exp(few.log_probabilities(held_out.outputs)), held_out.rows
    by_class = calibration.scores_by_class(chances, rows.targets[held], frequencies[held])
    return group, replace(conformal, by_class=by_class), chances


def calibrated_rates(
    raw: NetworkGroup, held_out: HeldOutOutputs, sample: Sample, y: np.ndarray, n_jobs: int | None
) -> tuple[NetworkGroup, Conformal, np.ndarray]:
    """Also the held-out means. The members' biases are moved in place, to meet the total."""
    family = raw.members[0].architecture.family
    assert isinstance(family, LogLinkFamily)
    shift = _balancing_shift(raw, sample, y, n_jobs)
    for member in raw.members:
        member.layers[-1][-1] += shift
    means = np.exp(held_out.outputs.mean(axis=0, dtype=float) + shift)
    seen = y[held_out.rows], means, held_out.weights
    dispersion = family.dispersion(*seen).clip(LEAST_DISPERSION)
    members = tuple(each.of_family(family.with_dispersion(dispersion)) for each in raw.members)
    group = RateGroup(
        raw.preparation,
        members,
        raw.sharpening,
        held_share=raw.held_share,
        dispersion=dispersion,
        is_overdispersed=family is POISSON and is_overdispersed(*seen),
    )
    some = held_out.sampled()
    distribution = family.around(np.exp(group.answer(some.outputs) + shift), dispersion)
    counts = are_counts(distribution, y[some.rows])
    scores = nonconformity(calibrated_as(distribution, counts), y[some.rows])
    conformal = Conformal(calibration.even_quantiles(scores, some.weights), counts)
    return group, conformal, means[:, 0] if means.shape[1] == 1 else means


def _balancing_shift(
    group: NetworkGroup, sample: Sample, y: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Networks that stop early miss the total. A stream's sample tells it only within its noise."""
    parts = np.array_split(sample.rows, 1 + len(sample.rows) // _CHUNK_ROWS)
    means = np.exp(np.vstack([group.outputs(sample.inputs[p], n_jobs).mean(axis=0) for p in parts]))
    y, expected = y[sample.rows], sample.weights @ means
    shift = np.log((sample.weights @ y / expected).clip(1e-6))
    if isinstance(sample, StreamedSample):
        noise = np.linalg.norm(sample.weights[:, None] * (y - means), axis=0) / expected
        return np.sign(shift) * (np.abs(shift) - 2 * noise).clip(0)
    return shift
