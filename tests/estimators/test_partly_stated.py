"""A small seeded run of benchmarks/partly_stated.py, and the warning of too brief a fit."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import nnstat
from benchmarks.partly_stated import NOTICEABLE, errors, table
from nnstat._ensemble import selection


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("iris", {"solver": "adam", "max_iter": 200}),
        ("iris", {"batch_size": 200}),
        ("made-up line", {"solver": "adam", "max_iter": 200, "batch_size": 200}),
        ("made-up line", {"solver": "sgd", "alpha": 1e-4, "max_iter": 100}),
        ("diabetes", {"hidden_layer_sizes": (100,), "alpha": 1e-4, "max_iter": 200}),
        ("diabetes", {"hidden_layer_sizes": (10,), "solver": "lbfgs", "alpha": 0.01}),
        ("diabetes", {"batch_size": 200}),
    ],
)
def test_the_auto_settings_fit_around_those_that_are_stated(name, settings):
    ours, theirs, *_ = np.mean([errors(*table(name, None), settings, s) for s in range(2)], 0)
    assert ours <= theirs + max(NOTICEABLE, theirs / 10)


def test_a_rival_that_wins_is_among_the_candidates_and_leaves_the_parameters_alone():
    model = nnstat.MLPRegressor(solver="adam", max_iter=100, batch_size=200, random_state=0)
    before = model.get_params()
    chosen = model.fit(*table("made-up line", None)).candidates_.filter("chosen").row(0, named=True)
    assert chosen["criterion"] == "cross-validated loss" and model.get_params() == before
    assert tuple(chosen["hidden_layer_sizes"]) == model.hidden_layer_sizes_ == (256,)


def test_a_small_network_with_a_stated_decay_is_still_brought_to_its_optimum():
    model = nnstat.MLPRegressor(4, alpha=0.1, random_state=0).fit(*table("diabetes", None))
    assert (model.solver_, model.activation_, len(model.candidates_)) == ("lbfgs", "tanh", 0)


@pytest.mark.parametrize(("max_iter", "rate"), [(500, 3e-4), ("auto", 6e-5)])
def test_a_fit_whose_rate_runs_out_first_says_so(max_iter, rate):
    model = nnstat.MLPRegressor(
        (), batch_size=200, max_iter=max_iter, learning_rate="cosine", tol=1e-5, random_state=0
    )
    with pytest.warns(ConvergenceWarning, match="still falling"):
        model.set_params(learning_rate_init=rate).fit(*table("made-up line", None))


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize(
    "pace", [{"learning_rate_init": 1e-8}, {"solver": "sgd", "learning_rate": "invscaling"}]
)
def test_steps_that_stall_say_so(pace, early_stopping):
    X = np.random.default_rng(0).normal(size=(3000, 4))
    model = nnstat.MLPRegressor(20, alpha=0.1, batch_size=200, tol=1e-3, random_state=0, **pace)
    with pytest.warns(ConvergenceWarning, match="stalled"):
        model.set_params(early_stopping=early_stopping).fit(X, X[:, 0] * X[:, 1] + X[:, 2])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_short_budget_holds_the_rate_unless_the_cosine_is_stated():
    stated = {"activation": "tanh", "solver": "adam", "alpha": 0.1, "batch_size": 200}
    model = nnstat.MLPRegressor(10, **stated, max_iter=100, random_state=0)
    auto, constant, cosine = (
        model.set_params(learning_rate=name).fit(*table("made-up line", None)).loss_curve_
        for name in ("auto", "constant", "cosine")
    )
    np.testing.assert_allclose(auto[:80], constant[:80], rtol=1e-6)
    assert constant[-1] < auto[-1] < cosine[-1]


def test_lbfgs_that_a_loose_tol_stops_on_a_plateau_says_so():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = X[:, 0] + X[:, 1] ** 2 > 1
    model = nnstat.MLPClassifier(256, activation="tanh", alpha=0.1, solver="lbfgs", random_state=0)
    with pytest.warns(ConvergenceWarning, match="Lower tol"):
        assert model.set_params(tol=0.01).fit(X, y).score(X, y) < 0.9
    assert model.set_params(tol=1e-4).fit(X, y).score(X, y) > 0.99


@pytest.fixture
def races(monkeypatch):
    seen, by_folds = [], selection.by_folds
    monkeypatch.setattr(selection, "by_folds", lambda *a: seen.append(by_folds(*a)) or seen[-1])
    return seen


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_weak_decay_meets_twice_the_units_and_confident_mistakes_count_little(races):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 3))
    y = X[:, 0] * X[:, 1] + random.normal(0, 0.3, 400) > 0
    nnstat.MLPClassifier(solver="lbfgs", alpha=1e-4, random_state=0).fit(X, y)
    chosen, wide, _, wider = races[0].candidates
    assert (wide.hidden, wider.hidden) == ((256,), (2 * chosen.hidden[0],))
    assert wide.score < (2 + np.log(2)) / 3  # It interpolates, and is wrong in under a third.


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_limit_on_a_mistake_does_not_hide_a_rare_class(races):
    X, y = np.random.default_rng(0).normal(size=(1000, 2)), np.arange(1000) % 50 == 0
    nnstat.MLPClassifier(solver="adam", random_state=0).fit(X, y)
    entropy = -0.02 * np.log(0.02) - 0.98 * np.log(0.98)
    assert min(each.score for each in races[0].candidates) > 0.95 * entropy
