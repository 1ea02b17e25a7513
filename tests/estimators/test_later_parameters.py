"""Parameters that are set after a fit wait for the next one."""

import pickle

import numpy as np
import pytest
from sklearn.model_selection import KFold

import nnstat

X = np.random.default_rng(0).normal(size=(80, 2))
Y = X[:, 0] + X[:, 1] ** 2 + np.random.default_rng(1).normal(size=80) > 1
LATER = {"alpha": 100, "max_iter": 2, "random_state": 5, "activation": "relu", "masks": [None]}


def network():
    return nnstat.MLPClassifier(3, alpha=1, random_state=0).fit(X, Y)


def effects(model):
    return nnstat.infer(model, X, Y).average_effects().rows()


def test_inference_is_of_the_fitted_model_even_from_a_file(tmp_path):
    expected = effects(model := network())
    nnstat.save(model.set_params(**LATER), tmp_path / "m.nnstat")
    loaded = nnstat.load(tmp_path / "m.nnstat")
    assert effects(model) == effects(loaded) == expected
    assert model.alpha == loaded.alpha == 100


def test_the_next_fit_takes_them_up():
    fresh = nnstat.MLPClassifier(3, alpha=2, random_state=0).fit(X, Y)
    assert effects(network().set_params(alpha=2).fit(X, Y)) == effects(fresh)


def test_a_generator_of_folds_can_be_taken_away_for_pickling():
    model = nnstat.TabularClassifier(effort="fast", cv=KFold(2).split(X)).fit(X, Y)
    assert pickle.loads(pickle.dumps(model.set_params(cv=2))).score(X, Y) == model.score(X, Y)


@pytest.mark.parametrize(
    ("make", "later"),
    [(network, LATER), (lambda: nnstat.SVC().fit(X, Y), {"C": 1e-3, "class_weight": "balanced"})],
)
def test_a_report_is_of_the_fitted_model(make, later, tmp_path):
    nnstat.report(model := make(), X, Y, path := tmp_path / "r.html")
    expected = path.read_bytes()
    nnstat.report(model.set_params(**later), X, Y, path)
    assert path.read_bytes() == expected
