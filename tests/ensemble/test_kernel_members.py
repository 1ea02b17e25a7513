"""The ensemble's kernel machines: when they join the blend, and what they heed."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from ensemble.tables import kinds, quick, smooth
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score
from sklearn.model_selection import TimeSeriesSplit
from store.specimens import every_machine

import nnstat
from nnstat._ensemble import kernel_race, machines
from nnstat._ensemble.blend import Evidence, earning, honest_shifts, learn_blend
from nnstat._ensemble.recipe import machines_for
from nnstat._estimators.base import fitted
from nnstat._files.container import read_container
from nnstat._margin.least_squares import TrainingPoints
from nnstat._margin.metric import learn_metric
from nnstat._margin.screening import screened
from nnstat._schedule import finish
from nnstat._store import FORMAT_VERSION

(X, Y), (NEW, NEW_Y) = smooth(150), smooth(1000, seed=1)
ALL = ["networks", "kernel_l2", "kernel_l1"]


@pytest.fixture(scope="module")
def model():
    with every_machine():
        return quick().fit(X, Y)


@pytest.fixture(scope="module")
def networks():
    with every_machine():
        return quick(kernel_machine=False).fit(X, Y)


def machines_own(model, rows):
    """The scaled answer of each machine, for rows of numbers."""
    record = fitted(model)
    numbers = record.encoding.scaled(rows, np.dtype(float), quiet=True)
    inputs = record.predictor.networks.preparation.inputs(numbers, np.empty((len(rows), 0), int))
    return np.array([machine.answer(inputs, 1) for machine in record.predictor.machines])


def test_a_machine_that_helps_joins_the_blend(rng):
    """A wave across two columns, of which small networks learn little from so few rows."""
    x = rng.normal(size=(1150, 4))
    y = np.sin(2 * x[:, 0] + 2 * x[:, 1]) + 0.7 * x[:, 2] + 0.1 * rng.normal(size=1150)
    model, networks = (quick(kernel_machine=on).fit(x[:150], y[:150]) for on in (True, False))
    assert model.members_.columns == ["kind", "weight"] and len(kinds(model)) > 1
    assert model.members_["weight"].sum() == pytest.approx(1) and model.members_["weight"].min() > 0
    assert networks.members_.rows() == [("networks", 1.0)]
    assert model.score(x[150:], y[150:]) > networks.score(x[150:], y[150:])
    assert r2_score(y[:150], model.oof_prediction_) > r2_score(y[:150], networks.oof_prediction_)


@pytest.mark.parametrize(("n_useful", "n_kept"), [(3, range(3, 13)), (40, [40])])
def test_screening_drops_useless_columns_and_only_those(n_useful, n_kept, rng):
    points = rng.normal(size=(400, 40)).astype(np.float32)
    y = points[:, :n_useful].sum(axis=1) + points[:, 0] * points[:, 1] + rng.normal(0, 0.5, 400)
    examples = TrainingPoints(points, (y[:, None] / y.std()).astype(np.float32), np.ones(400), None)
    how = 2, machines_for("balanced", 400)[0].schedule, rng
    found = finish(screened(examples, finish(learn_metric(examples, *how)), *how))
    kept = found.logs[:40] != -5
    assert kept[:n_useful].all() and kept.sum() in n_kept


def test_the_members_come_as_the_table_came():
    assert isinstance(quick().fit(pd.DataFrame(X[:30]), Y[:30]).members_, pd.DataFrame)


def test_the_prediction_is_the_weighted_mean_and_that_of_the_distribution(model, networks):
    weights, scale = model.members_["weight"].to_numpy(), fitted(model).targets.scale
    answers = [networks.predict(NEW), *map(scale.restored, machines_own(model, NEW))]
    assert_allclose(model.predict(NEW), weights @ answers, atol=1e-6)
    assert_allclose(model.predict_distribution(NEW).mean(), model.predict(NEW), atol=1e-9)
    lower, upper = model.predict_interval(NEW, 0.9).T
    assert np.mean(NEW_Y.clip(lower, upper) == NEW_Y) >= 0.86


@pytest.mark.parametrize("cuts", [[0], [-0.5, 0.5]])
def test_sets_of_classes_hold_their_level(cuts, rng):
    labels, truth = (np.digitize(y + 0.5 * rng.normal(size=len(y)), cuts) for y in (Y, NEW_Y))
    with every_machine():
        model = quick(nnstat.TabularClassifier).fit(X, labels)
    assert kinds(model) == ALL
    assert model.predict_set(NEW, 0.9)[np.arange(len(NEW)), truth].mean() >= 0.85
    chances = model.predict_proba(NEW)
    assert chances.max(axis=1).mean() == pytest.approx(model.score(NEW, truth), abs=0.08)


def evidence(rng, errors, n_rows=2000):
    """Of the networks and then the machines, whose errors are independent and of these sizes."""
    y = rng.normal(size=(n_rows, 1))
    networks, *others = (y + size * rng.normal(size=y.shape) for size in errors)
    return Evidence(networks, np.array(others), y, np.ones(n_rows))


def test_weights_follow_the_members_precision(rng):
    seen = evidence(rng, [1, 20, 0.5])
    assert earning(seen).tolist() == [1]
    weights = learn_blend(seen.of([1])).weights
    assert weights.sum() == pytest.approx(1) and 0.55 < weights[1] < 0.83  # The best is 0.8.


def test_the_weights_that_score_a_row_never_saw_its_units_targets(rng):
    seen, units = evidence(rng, [1, 1], 60), np.arange(60) // 3
    changed = seen._replace(y=np.where(units[:, None] == 4, 9 * seen.machines[0], seen.y))
    before, after = honest_shifts(seen, units), honest_shifts(changed, units)
    assert_array_equal(before[units == 4], after[units == 4])
    assert not np.allclose(before, after)


def test_a_machine_that_earns_no_weight_is_dropped(monkeypatch):
    def values_on_fold(*given, **limits):
        found = yield from machines.values_on_fold(*given, **limits)
        return found._replace(values=10 + found.values)

    monkeypatch.setattr(kernel_race, "values_on_fold", values_on_fold)
    model, networks = (quick(kernel_machine=on).fit(X, Y) for on in (True, False))
    assert kinds(model) == ["networks"]
    assert_array_equal(model.predict_interval(NEW), networks.predict_interval(NEW))
    assert_array_equal(model.oof_prediction_, networks.oof_prediction_)


def test_without_machines_nothing_but_the_held_out_answers_grows_with_the_rows(tmp_path):
    def sizes(model):
        nnstat.save(model, tmp_path / "m")
        arrays = read_container(tmp_path / "m", FORMAT_VERSION)[2].values()
        return np.array([sum(array.nbytes for array in arrays), len(pickle.dumps(model))])

    def growth_per_row(**settings):
        with every_machine():
            few, many = (quick(**settings).fit(*smooth(n_rows)) for n_rows in (128, 384))
        return (sizes(many) - sizes(few)) / 256

    one_row, prediction_and_score = 4 * X.shape[1], 16
    assert (growth_per_row(kernel_machine=False) < prediction_and_score + 2).all()
    assert (growth_per_row() > prediction_and_score + one_row).all()


@pytest.mark.parametrize(
    ("kind", "y"), [(nnstat.TabularRegressor, Y), (nnstat.TabularClassifier, Y.round().clip(-1, 1))]
)
def test_an_answer_depends_on_neither_the_threads_nor_the_batch(kind, y):
    with every_machine(leaf_rows=50):
        one, three = (quick(kind, n_jobs=n).fit(X, y) for n in (1, 3))
    assert kinds(one) == ALL
    assert_array_equal(one.oof_prediction_, three.oof_prediction_)
    first, second = (getattr(m, "predict_proba", m.predict) for m in (one, three))
    assert_array_equal(second(np.tile(NEW, (9, 1)))[-1000:], whole := first(NEW))
    for rows in (slice(41, 42), slice(3, 40)):
        assert_allclose(first(NEW[rows]), whole[rows], rtol=1e-12)


def test_rows_of_weight_zero_are_absent_from_the_machines(model):
    junk = np.vstack([50 * X[:40], X]), np.append(np.full(40, 1e6), Y), np.arange(190) >= 40
    with every_machine():
        weighted = quick().fit(*junk)
    assert_allclose(machines_own(weighted, NEW), machines_own(model, NEW), atol=1e-4)
    assert_allclose(weighted.predict(NEW), model.predict(NEW), atol=1e-4)


def test_the_machines_take_weights_as_frequencies(rng):
    """A half of the rows is 2 higher, and counts three times."""
    (x, y), is_high = smooth(400), rng.random(400) < 0.5
    y, counts = y + 2 * is_high, 1 + 2 * is_high
    with every_machine(), pytest.warns(nnstat.NnstatWarning, match="repeat an earlier row"):
        models = quick().fit(x, y, counts), quick().fit(x.repeat(counts, 0), y.repeat(counts))
    for model in models:
        for answers in machines_own(model, NEW):
            lift = fitted(model).targets.scale.restored(answers) - NEW_Y
            assert lift.mean() == pytest.approx(np.average(2 * is_high, weights=counts), abs=0.2)


def test_with_time_ordered_folds_the_machines_score_forwards_and_learn_from_the_last_rows():
    era = np.arange(150) >= 120
    x, y = np.column_stack([X, era]), Y + 3 * era
    with every_machine():
        model = quick(cv=TimeSeriesSplit(4)).fit(x, y)
    assert_array_equal(np.isnan(model.oof_prediction_), np.arange(150) < 30)
    assert np.mean(y[era] - model.oof_prediction_[era]) > 2.5
    for answers in machines_own(model, x[era]):
        assert np.mean(y[era] - fitted(model).targets.scale.restored(answers)) < 1


@pytest.mark.parametrize("job", ["metric_on_fold", "values_on_fold", "train_on_all"])
def test_machines_that_run_out_of_time_leave_the_networks(job, monkeypatch):
    def starved(*given, seconds):
        assert seconds <= 1000
        return getattr(machines, job)(*given, seconds=0)

    monkeypatch.setattr(kernel_race, job, starved)
    with every_machine():
        model = quick(time_limit=1000).fit(X, Y)
    assert model.stopped_by_time_ and kinds(model) == ["networks"]
    assert model.score(NEW, NEW_Y) > 0.7


def test_the_weights_suit_several_targets_and_one_that_is_constant():
    with every_machine():
        model = quick().fit(X, np.column_stack([Y, -1000 * Y, np.full(150, 7.0)]))
    first, second, constant = model.predict(NEW).T
    assert r2_score(NEW_Y, first) > 0.8 and r2_score(-1000 * NEW_Y, second) > 0.8
    assert_allclose(constant, 7)


def test_explanations_are_of_the_blend(model, networks):
    rows, origin = pl.DataFrame(NEW[:20], ["x0", "x1", "x2", "x3"]), NEW[20:21]
    parts = nnstat.explain.contributions(model, NEW[:20], origin).select(rows.columns)
    rise = model.predict(NEW[:20]) - model.predict(origin)
    assert_allclose(parts.sum_horizontal(), rise, atol=1e-6)
    assert not np.allclose(networks.predict(NEW[:20]) - networks.predict(origin), rise, atol=1e-3)


def test_the_jackknife_has_the_networks_whole_spread_about_the_blend(model, networks):
    blend, alone = (fitted(m).predictor.member_means(fitted(m), NEW, 0) for m in (model, networks))
    assert_allclose(blend[:, 0], model.predict(NEW))
    assert_allclose(blend - blend[:, :1], alone - alone[:, :1], atol=1e-9)
    assert "Kernel machines" in str(nnstat.infer(model, X, Y).summary())
