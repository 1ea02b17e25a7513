import itertools
import signal
import threading

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss, r2_score, root_mean_squared_error
from sklearn.model_selection import KFold, TimeSeriesSplit

from nnstat import NnstatWarning, TabularClassifier, TabularRegressor
from nnstat._ensemble.folds import hold_out, make_folds
from nnstat._progress import Listener, listening
from nnstat._schedule import run_jobs, thread_count

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 3))
Y = X[:, 0] + np.abs(X[:, 1]) + 0.3 * rng.normal(size=300)
del rng


def fast(kind=TabularRegressor, **settings):
    return kind(**{"effort": "fast", "random_state": 0, **settings})


def test_penguin_mass_out_of_fold(weighed_penguins):
    model = TabularRegressor(random_state=0).fit(weighed_penguins, "body_mass_g")
    assert r2_score(weighed_penguins["body_mass_g"], model.oof_prediction_) > 0.84
    assert not model.stopped_by_time_


def wave_and_kink(rng):
    """Rows and their true mean, of variance 0.8. The best plane leaves an error of 0.9."""
    x = rng.uniform(-2, 2, (2200, 3))
    return x, np.sin(2 * x[:, 0]) + np.abs(x[:, 1]) - 1


def test_the_best_effort_finds_a_curved_mean_and_covers_new_rows(rng):
    x, mean = wave_and_kink(rng)
    y = mean + 0.3 * rng.normal(size=len(x))
    model = TabularRegressor(effort="best", cv=3, random_state=0).fit(x[:200], y[:200])
    assert not model.stopped_by_time_
    assert root_mean_squared_error(mean[200:], model.predict(x[200:])) < 0.17
    lower, upper = model.predict_interval(x[200:], 0.9).T
    assert np.mean((lower <= y[200:]) & (y[200:] <= upper)) == pytest.approx(0.9, abs=0.05)


def test_the_best_effort_finds_curved_probabilities(rng):
    x, mean = wave_and_kink(rng)
    chance = expit(3 * mean)
    y = rng.random(len(x)) < chance
    model = TabularClassifier(effort="best", cv=3, random_state=0).fit(x[:200], y[:200])
    assert not model.stopped_by_time_
    error = root_mean_squared_error(chance[200:], model.predict_proba(x[200:])[:, 1])
    assert error < 0.18  # A constant has 0.36.


def test_threads_do_not_change_the_model_but_the_seed_does():
    one, two = (fast(n_jobs=n).fit(X, Y).predict_interval(X) for n in (1, 3))
    assert_array_equal(one, two)
    assert not np.array_equal(one, fast(random_state=1).fit(X, Y).predict_interval(X))


def test_a_rows_answer_does_not_depend_on_its_batch():
    model = fast().fit(X, Y)
    assert_allclose(model.predict(np.tile(X, (30, 1)))[-300:], model.predict(X), rtol=1e-12)
    assert_allclose(model.predict(X[41:42]), model.predict(X)[41:42], rtol=1e-12)
    assert_allclose(model.predict_interval(X[41:42]), model.predict_interval(X)[41:42], rtol=1e-12)


def test_scores_on_pure_noise_show_no_skill():
    r2, gains = [], []
    for seed in range(8):
        generator = np.random.default_rng(seed)
        x, y = generator.normal(size=(80, 10)), generator.normal(size=80)
        r2.append(r2_score(y, fast().fit(x, y).oof_prediction_))
        chances = fast(TabularClassifier).fit(x, y > 0).oof_prediction_
        gains.append(log_loss(y > 0, np.full(80, np.mean(y > 0))) - log_loss(y > 0, chances))
    assert np.mean(r2) < 0
    assert np.mean(gains) < 0


def test_groups_keep_clustered_rows_from_flattering(rng):
    groups = np.arange(300) // 6
    x, y = rng.normal(size=(50, 8))[groups], rng.normal(size=50)[groups]
    x += 0.01 * rng.normal(size=x.shape)  # Exact copies would share a fold anyway.
    assert r2_score(y, fast().fit(x, y).oof_prediction_) > 0.7
    assert r2_score(y, fast().fit(x, y, groups=[f"g{g}" for g in groups]).oof_prediction_) < 0.1
    with (
        pytest.warns(NnstatWarning, match="both sides"),
        pytest.warns(UserWarning, match="ignored"),
    ):
        fast(cv=KFold(2, shuffle=True, random_state=0)).fit(x, y, groups=groups)


def test_time_ordered_folds_leave_early_rows_unscored_and_still_learn_from_the_last():
    late = np.arange(300) >= 240
    table = pl.DataFrame({"x": X[:, 0], "era": np.where(late, "new", "old")})
    y = 2 * X[:, 0] + 3 * late + 0.1 * X[:, 1]
    model = fast(cv=TimeSeriesSplit(4)).fit(table, y)
    assert_array_equal(np.isnan(model.oof_prediction_), np.arange(300) < 60)
    assert np.mean(y[late] - model.oof_prediction_[late]) > 2
    assert np.mean(y[late] - model.predict(table)[late]) < 0.5


def test_rows_of_weight_zero_are_absent():
    junk = np.vstack([X, 50 * X[:40]]), np.append(Y, np.full(40, 1e6)), np.arange(340) < 300
    assert_allclose(fast().fit(*junk).predict(X), fast().fit(X, Y).predict(X), rtol=1e-6)


def test_weights_and_class_weights_shift_the_answer():
    x, y = np.zeros((200, 1)), np.arange(200) % 4 == 0
    assert fast().fit(x, y, np.where(y, 3, 1)).predict(x[:1]) == pytest.approx(0.5, abs=0.05)
    model = fast(TabularClassifier, class_weight="balanced").fit(x, y)
    assert model.predict_proba(x[:1])[0, 1] == pytest.approx(0.5, abs=0.05)


def test_thousands_of_levels_are_learned_and_an_unseen_one_is_average(rng):
    effects, level = rng.normal(size=2000), rng.integers(2000, size=16_000)
    table = pl.DataFrame({"shop": level}).cast(pl.String)
    model = fast().fit(table, effects[level] + 0.5 * rng.normal(size=16_000))
    assert r2_score(effects[level], model.predict(table)) > 0.9
    with pytest.warns(NnstatWarning, match="unseen"):
        assert abs(model.predict(pl.DataFrame({"shop": ["new"]}))[0]) < 0.4


def test_a_sharp_step_in_a_skewed_column_is_found(rng):
    x = rng.lognormal(0, 2, (4000, 2))
    y = (x[:, 0] > 0.05) & (x[:, 0] < 0.15)
    assert fast(TabularClassifier).fit(x[:3000], y[:3000]).score(x[3000:], y[3000:]) > 0.98


def test_more_columns_than_rows(rng):
    x = rng.normal(size=(400, 1)) + rng.normal(size=(400, 300))
    y = x.mean(axis=1) + 0.3 * rng.normal(size=400)
    assert fast().fit(x[:50], y[:50]).score(x[50:], y[50:]) > 0.7


def test_wild_targets_do_not_spoil_the_rest():
    y = np.where(np.arange(300) % 100 == 0, Y + 30, Y)
    assert np.median(np.abs(fast().fit(X, y).predict_distribution(X).median() - Y)) < 0.35


@pytest.mark.parametrize("cv", [5, TimeSeriesSplit(3)])
def test_a_time_limit_that_cannot_be_kept_still_gives_a_model(cv):
    model = TabularRegressor(time_limit=1e-6, cv=cv, random_state=0).fit(X, Y)
    assert model.stopped_by_time_
    assert np.isfinite(model.predict_interval(X)).all()


def test_a_generous_time_limit_changes_nothing():
    model = fast(time_limit=1e6).fit(X, Y)
    assert not model.stopped_by_time_
    assert_array_equal(model.predict(X), fast().fit(X, Y).predict(X))


@pytest.mark.usefixtures("interruptible")
def test_an_interrupt_stops_every_thread_and_keeps_the_earlier_model():
    class Interrupting(Listener):
        def progress(self, task, done):
            signal.raise_signal(signal.SIGINT)

    model, threads = fast(n_jobs=2).fit(X, Y), set(threading.enumerate())
    before = model.predict(X)
    with listening(Interrupting()), pytest.raises(KeyboardInterrupt):
        model.set_params(effort="best").fit(X[:, :2], -Y)
    for thread in set(threading.enumerate()) - threads:
        thread.join()
    assert_array_equal(model.predict(X), before)


@pytest.mark.usefixtures("interruptible")
def test_an_interrupt_ends_jobs_that_would_never_end():
    threads, turns = set(threading.enumerate()), itertools.count()

    def endless():
        while True:
            if threading.current_thread() is threading.main_thread() and next(turns) == 100:
                signal.raise_signal(signal.SIGINT)
            yield 0.0

    with pytest.raises(KeyboardInterrupt):
        run_jobs([endless() for _ in range(4)], 3)
    for thread in set(threading.enumerate()) - threads:
        thread.join(10)
        assert not thread.is_alive()


def test_an_error_on_any_thread_reaches_the_caller():
    def job(fails):
        while not fails:
            yield 0.0
        raise KeyError("here")

    with pytest.raises(KeyError, match="here"):
        run_jobs([job(False), job(False), job(True)], 2)


def test_the_default_threads_heed_the_environment(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(3)) == (1, 3)


@given(st.lists(st.integers(0, 6), min_size=2, max_size=40), st.integers(2, 7), st.integers(0, 9))
def test_folds_hold_each_row_out_once_with_classes_even_and_groups_whole(values, count, seed):
    values, n = np.array(values), len(values)
    tests = [test for _, test in make_folds(count, n, labels=values, seed=seed)]
    assert sorted(np.concatenate(tests)) == list(range(n))
    assert np.ptp([np.bincount(values[test], minlength=7) for test in tests], axis=0).max() <= 1
    if len(set(values)) > 1:
        folds = make_folds(count, n, groups=values, seed=seed)
        assert sorted(np.concatenate([test for _, test in folds])) == list(range(n))
        assert all(len(b) and not set(values[a]) & set(values[b]) for a, b in folds)
    if len(set(values)) < n:
        assert set(values[hold_out(n, 0.9, values, seed)[0]]) == set(values)


@pytest.mark.parametrize(
    ("settings", "groups", "message"),
    [
        ({"effort": "max"}, None, "'effort' parameter"),
        ({"cv": 1}, None, "'cv' parameter"),
        ({"cv": [([0, 1], [1, 2])]}, None, "tests on rows that it trains on"),
        ({"cv": [([0, 1], [300])]}, None, "Fold 1 of cv"),
        ({}, np.zeros(300), "one group"),
        ({}, np.zeros(3), "groups has shape"),
        ({"target_bounds": (0, None)}, None, "outside target_bounds"),
        ({"target_bounds": (1, 0)}, None, "'target_bounds' parameter"),
    ],
)
def test_bad_settings_are_named(settings, groups, message):
    with pytest.raises(ValueError, match=message):
        fast(**settings).fit(X, Y, groups=groups)
