"""One small network that imitates an ensemble, on its rows and on made-up rows between them."""

import math
from dataclasses import replace

import numpy as np

from nnstat._ensemble.conformal import Conformal, surprise
from nnstat._ensemble.groups import NetworkGroup, RateGroup
from nnstat._ensemble.members import Assignment, train_member
from nnstat._ensemble.recipe import Menu, Recipe
from nnstat._errors import InputError, all_silenced, counted
from nnstat._families.mixture import DIAGONAL
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.record import Model
from nnstat._network.architecture import Network
from nnstat._network.problem import Sample
from nnstat._schedule import one_blas_thread, run_jobs
from nnstat._table.coding import NUMBERS, Targets, TargetScale
from nnstat._table.parsed import Parsed
from nnstat._table.variables import dense
from nnstat.distributions._internal import calibrated_as, nonconformity

_STUDENT = Recipe((128, 64), roughness=0.3, shrinkage=0.01, dropout=0.0, length=5.0)
_COMPONENTS = 3
_MADE_UP, _CHECKED, _MOST_CELLS = 100_000, 10_000, 2**23
"""Rows to learn from, and to calibrate on. A wide table gets fewer."""
_FEWEST_ROWS, _CANDIDATES, _CHUNK = 50, 512, 4096
_DRAWS = 4
"""From each row's distribution, of numbers or of many classes."""


@one_blas_thread()
def distilled(teacher: Model, rows: Parsed, seed: int) -> Model:
    ensemble, random = teacher.predictor_as(EnsemblePredictor), np.random.default_rng(seed)
    least = min(_FEWEST_ROWS, len(teacher.conformal.scores) if teacher.conformal else 0)
    if (count := len(rows.codes)) < least:
        raise InputError(
            f"A network learns only where X has rows, and X has {counted(count, 'row')}. Pass the "
            f"training rows, or at least {least} others like those to be predicted.",
            kind="too_few_rows",
            count=count,
        )
    width = teacher.encoding.n_numbers + rows.codes.shape[1]
    most = min(_MADE_UP, max(_CHECKED, _MOST_CELLS // width))
    real = dense(rows.take(random.permutation(count)[:most]))
    made_up = _between(teacher, real, _CHECKED + most, random)
    checked = made_up.take(slice(_CHECKED))
    taught = Parsed(*map(np.vstack, zip(real, made_up.take(slice(_CHECKED, None)), strict=True)))
    network = _trained(teacher, _lessons(teacher, taught, random), seed)
    group = replace(
        ensemble.networks,
        members=(network,),
        sharpening=np.ones(teacher.targets.count),
        held_share=None,
    )
    predictor = replace(ensemble, groups=(group,), weights=(1.0,), held_out=None, is_distilled=True)
    # The command line's summary has the teacher's scores.
    provenance = teacher.provenance and teacher.provenance | {"summary": {}}
    student = replace(teacher, predictor=predictor, provenance=provenance)
    return replace(student, conformal=_carried_over(teacher, student, checked, random))


def _inputs(model: Model, rows: Parsed) -> np.ndarray:
    ensemble = model.predictor_as(EnsemblePredictor)
    scaled = model.encoding.scaled(rows.numbers, np.dtype(float), quiet=True)
    scaled = ensemble.trend.held(scaled) if ensemble.trend else scaled
    return ensemble.networks.preparation.inputs(scaled, rows.codes)


def _between(model: Model, rows: Parsed, count: int, random: np.random.Generator) -> Parsed:
    """Each is a row with some of its values moved towards a near row's (Bucilă et al., 2006)."""
    width = model.predictor_as(EnsemblePredictor).networks.preparation.n_direct
    points, own = _inputs(model, rows)[:, :width], random.integers(len(rows.codes), size=count)
    others = np.empty(count, int)
    most = min(_CANDIDATES, 2 + len(points) // 8)
    for part in np.array_split(np.arange(count), count // _CANDIDATES):
        pool = random.integers(len(points), size=int(random.integers(2, most + 1)))
        apart = np.square(points[pool]).sum(axis=1) - 2 * points[own[part]] @ points[pool].T
        apart[own[part, None] == pool] = np.inf
        others[part] = pool[apart.argmin(axis=1)]
    near, far, share = rows.take(own), rows.take(others), random.uniform(0, 0.5, (count, 1))
    way = np.where(random.random(near.numbers.shape) < share, 1.0, 0.0)
    way[::2] += random.uniform(0, 0.5, way[::2].shape) * (1 - 2 * way[::2])
    mixed = near.numbers * (1 - way) + far.numbers * way
    numbers = np.where(np.isnan(mixed), np.where(way < 0.5, near.numbers, far.numbers), mixed)
    codes = np.where(random.random(near.codes.shape) < share, far.codes, near.codes)
    return Parsed(numbers, codes)


def _lessons(teacher: Model, rows: Parsed, random: np.random.Generator) -> Sample:
    """The teacher's answers in scaled units, before any trend, exposure or bounds."""
    ensemble = teacher.predictor_as(EnsemblePredictor)
    networks, inputs, found = ensemble.networks, _inputs(teacher, rows), []
    for start in range(0, len(inputs), _CHUNK):
        outputs, shifts = ensemble.blended(inputs[start : start + _CHUNK], teacher.options.n_jobs)
        if teacher.targets.classifies:
            found.append(_classes(np.exp(networks.log_probabilities(outputs)), random))
        else:
            values = _numbers(networks, networks.tilted(outputs, shifts), random)
            found.append((values, np.ones(values.shape[:2])))
    values, weights = (np.concatenate(each, axis=1) for each in zip(*found, strict=True))
    inputs = np.tile(inputs, (len(values), 1))
    return Sample.of(inputs, values.reshape(len(inputs), -1), weights.ravel())


def _numbers(group: NetworkGroup, outputs: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(copies, rows, targets): the means, or for a mixture stratified draws with those means."""
    plain = Targets(NUMBERS, scale=TargetScale.identity(count := len(group.sharpening)))
    means = group.mean(outputs, plain).reshape(1, -1, count)
    if isinstance(group, RateGroup):
        return means
    strata = random.permuted(np.indices((_DRAWS, *means.shape[1:]))[0], axis=0)
    levels = ((strata + random.random(strata.shape)) / _DRAWS).clip(1e-6, 1 - 1e-6)
    mixture = group.distribution(group.parameters(outputs, plain), plain)
    draws = mixture.ppf(levels if count > 1 else levels[..., 0]).reshape(levels.shape)
    return draws + means - draws.mean(axis=0)


def _classes(chances: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """(copies, rows) of targets and weights, under which the loss has the right expectation."""
    if chances.shape[1] == 2:
        return chances[None, :, 1], np.ones((1, len(chances)))
    order = np.argsort(-chances, axis=1)
    ranked, count = np.take_along_axis(chances, order, 1), min(_DRAWS, chances.shape[1]) - 1
    rest = ranked[:, count:].cumsum(axis=1)
    drawn = count + (rest[:, :-1] < random.random((len(rest), 1)) * rest[:, -1:]).sum(axis=1)
    labels = np.vstack([order.T[:count], order[np.arange(len(order)), drawn]])
    weights = np.vstack([ranked.T[:count], rest[:, -1]])
    # A light copy is dropped at random, and makes up for that where it stays.
    least = 0.05
    return labels, np.where(random.random(weights.shape) < weights / least, weights.clip(least), 0)


def _trained(teacher: Model, sample: Sample, seed: int) -> Network:
    networks = teacher.predictor_as(EnsemblePredictor).networks
    shape, preparation = networks.members[0].architecture, networks.preparation
    embeddings = preparation.embeddings(_STUDENT.number_size, Menu.category_size, _STUDENT.gain)
    shape = replace(shape, hidden=_STUDENT.hidden, embeddings=embeddings)
    if shape.family is DIAGONAL:
        shape = replace(shape, n_outputs=DIAGONAL.shape_for(_COMPONENTS, shape.floors).n_outputs)
    directions = preparation.directions(teacher.encoding.directions(len(preparation.knots)))
    fold = sample.rows, sample.rows[:0]
    task = Assignment(_STUDENT, shape, fold, (seed,), directions=directions)
    job = train_member(task, sample, None, seconds=math.inf)
    return run_jobs([job], 1, "Distilling")[0].network


def _carried_over(
    teacher: Model, student: Model, rows: Parsed, random: np.random.Generator
) -> Conformal | None:
    """Each score becomes the student's with the same coverage, were the teacher the truth."""
    if (conformal := teacher.conformal) is None:
        return None
    models = teacher, student
    if not teacher.targets.classifies:
        with all_silenced():
            both = [model.distribution(rows, quiet=True) for model in models]
        y = both[0].rvs(random_state=random).reshape(len(rows.codes), -1)
        old, new = (nonconformity(calibrated_as(each, conformal.of_counts), y) for each in both)
        columns = zip(conformal.scores.T, old.T, new.T, strict=True)
        found = [_matched(*each, np.ones(len(y))).clip(0) for each in columns]
        return replace(conformal, scores=np.column_stack(found))
    with all_silenced():
        chances = [model.probabilities(rows) for model in models]
    (old, new), weights = map(surprise, chances), chances[0]
    scores = _matched(conformal.scores, old.ravel(), new.ravel(), weights.ravel())
    by_class = tuple(map(_matched, conformal.by_class, old.T, new.T, weights.T))
    return replace(conformal, scores=scores, by_class=by_class)


def _matched(
    scores: np.ndarray, old: np.ndarray, new: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Moved from their quantiles among the `old` to those among the `new`."""
    levels = np.linspace(0.002, 0.998, 250)
    old, new = (np.quantile(a, levels, weights=weights, method="inverted_cdf") for a in (old, new))
    return np.sort(scores + np.interp(scores, old, new - old), axis=0)
