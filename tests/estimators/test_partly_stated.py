"""A small seeded run of benchmarks/partly_stated.py, and the warning of too brief a fit."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import nnstat
from benchmarks.partly_stated import NOTICEABLE, errors, table


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("iris", {"solver": "adam", "max_iter": 200}),
        ("iris", {"batch_size": 200}),
        ("made-up line", {"solver": "adam", "max_iter": 200, "batch_size": 200}),
        ("made-up line", {"solver": "sgd", "alpha": 1e-4, "max_iter": 100}),
        ("diabetes", {"hidden_layer_sizes": (100,), "alpha": 1e-4, "max_iter": 200}),
    ],
)
def test_the_auto_settings_fit_around_those_that_are_stated(name, settings):
    ours, theirs, _ = np.mean([errors(*table(name, None), settings, seed) for seed in range(2)], 0)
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


@pytest.mark.parametrize("max_iter", [500, "auto"])
def test_a_fit_whose_rate_runs_out_first_says_so(max_iter):
    model = nnstat.MLPRegressor(
        (), solver="adam", batch_size=200, max_iter=max_iter, random_state=0
    )
    with pytest.warns(ConvergenceWarning, match="still falling"):
        model.set_params(learning_rate_init=3e-4).fit(*table("made-up line", None))
