"""Beyond the last time in training, a trend goes on as far as the data support it."""

import numpy as np
import pandas as pd
import pytest
from ensemble.tables import quick
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import TimeSeriesSplit

import nnstat
from nnstat._ensemble.trend import Series

AHEAD = 120


def sales(days, slope=0.1, seed=0):
    """Daily, with a weekly cycle and noise of 3."""
    random, t = np.random.default_rng(seed), np.arange(days + AHEAD)
    X = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=len(t)), "ad": t % 11 == 0})
    y = 100 + slope * t + 8 * np.sin(2 * np.pi * t / 7) + 10 * X["ad"] + random.normal(0, 3, len(t))
    return X[:days], y[:days].to_numpy(), X[days:], y[days:].to_numpy()


def coverage(model, X, y):
    lower, upper = model.predict_interval(X, level=0.9).T
    return np.mean((lower <= y) & (y <= upper))


@pytest.mark.parametrize(
    ("days", "slope", "settings"),
    [
        (730, 0.1, {}),
        (400, -0.1, {}),
        (300, 0.2, {}),
        (730, 0, {}),
        (730, 0.1, {"target_bounds": (0, None)}),
        (730, 0.1, {"cv": TimeSeriesSplit(4)}),
    ],
)
def test_the_next_months_are_predicted_and_covered(days, slope, settings):
    X, y, later, truth = sales(days, slope)
    model = quick(**{"cv": 5, **settings}).fit(X, y)
    assert abs(np.mean(model.predict(later) - truth)) < 2
    assert coverage(model, later, truth) > 0.8


@pytest.mark.parametrize("first", [1950, 0])
def test_years_and_counters_are_times_too(first, rng):
    t = np.repeat(np.arange(50), 8)
    X = pd.DataFrame({"when": first + t, "x": rng.normal(size=len(t))})
    y = 0.5 * t + X["x"] + rng.normal(0, 0.5, len(t))
    order = rng.permutation(320) if first else np.arange(320)
    model = quick(cv=5).fit(X.iloc[order], y[order])
    assert abs(np.mean(model.predict(X[320:]) - y[320:])) < 0.8


def test_intervals_widen_with_the_distance_and_a_file_keeps_the_trend(tmp_path):
    X, y, later, _ = sales(200)
    model = quick().fit(X, y)
    far = (
        later[:1]
        .iloc[[0] * 4]
        .assign(day=later["day"].iloc[0] + pd.to_timedelta([0, 70, 350, 3500], "D"))
    )
    widths = np.diff(model.predict_interval(far))[:, 0]
    assert (np.diff(widths) > 0).all()
    assert widths[-1] > 3 * widths[0]
    nnstat.save(model, tmp_path / "model.nnstat")
    loaded = nnstat.load(tmp_path / "model.nnstat")
    assert_array_equal(loaded.predict_interval(far), model.predict_interval(far))
    assert_array_equal(model.predict(pd.concat([X[:1], far]))[:1], model.predict(X[:1]))


def test_a_random_walk_has_no_slope_to_speak_of_and_its_spread_is_known(rng):
    """Of 40 walks of 400 steps, after 100 more."""
    t, walks = np.arange(400.0)[:, None], rng.normal(size=(500, 40)).cumsum(axis=0)
    series = Series(t, 0, None, t[:, :0], walks[:400], np.ones(400))
    trend = series.trend(np.arange(400), np.zeros(40))
    errors = walks[499] - walks[399] - 100 * trend.slope
    assert np.sqrt(np.mean(errors**2)) < 13
    assert_allclose(np.mean(errors**2 / (100.0 ** np.arange(4) @ trend.variance)), 1, atol=0.5)
