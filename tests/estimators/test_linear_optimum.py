"""A linear model reaches its optimum, whichever solver "auto" begins with."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from nnstat import MLPClassifier, MLPRegressor


def panel(rng, n_people, n_each):
    person = np.repeat(np.arange(n_people), n_each)
    own = rng.normal(size=n_people)[person]
    X = pd.DataFrame({"x": own + rng.normal(size=len(own)), "who": [f"p{k}" for k in person]})
    return X, X["x"].to_numpy() + 3 * own


@pytest.mark.parametrize("alpha", [0, "auto"])
def test_fixed_effects_give_the_within_slope(rng, alpha):
    X, signal = panel(rng, 1200, 4)
    both = X.assign(y=signal + 0.3 * rng.normal(size=len(X)))
    within = both[["x", "y"]] - both.groupby("who").transform("mean")
    model = MLPRegressor((), alpha=alpha, random_state=0).fit(both, "y")
    slope = np.mean(model.predict(X.assign(x=1.0)) - model.predict(X.assign(x=0.0)))
    assert slope == pytest.approx(within.x @ within.y / (within.x @ within.x), abs=0.02)


def test_fixed_effects_of_classes_are_those_of_the_penalised_optimum(rng):
    X, signal = panel(rng, 1200, 4)
    y = signal + rng.logistic(size=len(X)) > 0
    auto, exact = (
        MLPClassifier((), alpha=0.01, solver=solver, random_state=0).fit(X, y).predict_proba(X)
        for solver in ("auto", "lbfgs")
    )
    np.testing.assert_allclose(auto, exact, atol=0.01)


def test_collinear_columns_get_their_least_squares_slopes(rng):
    X = rng.normal(size=(4000, 1)) + 0.01 * rng.normal(size=(4000, 2))
    y = 100 * (X[:, 0] - X[:, 1]) + 0.1 * rng.normal(size=4000)
    model = MLPRegressor((), random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(np.eye(2)), [100, -100], rtol=0.02)


@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier])
def test_steps_that_reached_the_optimum_are_kept(rng, kind):
    X = rng.normal(size=(4000, 5))
    y = X.sum(axis=1) + rng.logistic(size=4000) > 0
    assert kind((), random_state=0).fit(X, y).solver_ == "adam"


def test_a_shortfall_is_told_if_there_is_no_memory_to_mend_it(rng, monkeypatch):
    monkeypatch.setattr("nnstat._fitting.network_plans.has_room_to_search", lambda *_: False)
    with pytest.warns(ConvergenceWarning, match="stopped short"):
        MLPRegressor((), alpha=0, random_state=0).fit(*panel(rng, 1200, 4))
