"""The record of a fit, and the attributes through which scripts read and change it."""

import dataclasses

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score
from store.specimens import AMOUNT, KIND, TABLE

import nnstat
from nnstat._estimators.base import fitted
from nnstat._sums import SquaredErrors

pytestmark = pytest.mark.filterwarnings("ignore")

CLASSIFIERS = [
    nnstat.Perceptron(max_iter=5),
    nnstat.LinearSVC(standardize=True),
    nnstat.SVC(standardize=True),
    nnstat.MLPClassifier(2, alpha=1.0),
    nnstat.TabularClassifier(effort="fast", cv=2),
]


def test_a_record_is_frozen_and_a_later_fit_leaves_it_alone():
    model = nnstat.MLPRegressor(2, random_state=0).partial_fit(TABLE, AMOUNT)
    record, before = fitted(model), model.predict(TABLE)
    with pytest.raises(dataclasses.FrozenInstanceError):
        record.conformal = None
    model.partial_fit(TABLE, AMOUNT).conformalize(TABLE, AMOUNT)
    assert_array_equal(record.predict(TABLE), before)
    assert record.conformal is None and (model.predict(TABLE) != before).all()


@pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)
def test_assigned_classes_are_predicted_and_saved(model, tmp_path):
    before = model.fit(TABLE, KIND).predict(TABLE)
    model.classes_ = ["A", "B", "C"]
    nnstat.save(model, tmp_path / "m")
    assert_array_equal(nnstat.load(tmp_path / "m").predict(TABLE), np.char.upper(before))


def test_a_perceptron_goes_on_from_assigned_weights():
    X, y = np.array([[1.0, 0.0], [0.0, 1.0]]), [0, 1]
    model = nnstat.Perceptron().fit(X, y)
    model.coef_, model.intercept_ = np.array([[-5, 7]], np.float32), 0.5
    assert model.decision_function(X).tolist() == [-4.5, 7.5]
    assert model.partial_fit(X, y).coef_.tolist() == [[-5, 7]]


def test_an_assigned_encoder_is_used():
    X = np.arange(20.0).reshape(10, 2) ** 2
    model = nnstat.MLPRegressor((), alpha=0).fit(X, X[:, 0])
    before, model.encoder_ = model.predict(X), nnstat.TableEncoder().fit(X + 100)
    assert_allclose(model.predict(X + 100), before, atol=1e-9)


def test_a_subclass_is_explained_and_scored_by_its_own_predictions(rng):
    class Doubled(nnstat.MLPRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    X = pl.DataFrame({"x": rng.normal(size=50)})
    model = Doubled((), alpha=0).fit(X, X["x"])
    assert_allclose(nnstat.explain.contributions(model, X, X * 0)["x"], 2 * X["x"], atol=1e-3)
    assert model.score(X.with_columns(y=2 * pl.col("x")).lazy(), "y") == pytest.approx(1)


@pytest.mark.parametrize("model", CLASSIFIERS[3:], ids=lambda model: type(model).__name__)
def test_a_subclass_gets_sets_for_its_own_probabilities(model):
    class Reversed(type(model)):
        def predict_proba(self, X):
            assert X is TABLE
            return super().predict_proba(X)[:, ::-1]

    own = Reversed(**model.get_params()).fit(TABLE, KIND)
    assert_array_equal(own.predict_set(TABLE, 0.01).argmax(1), own.predict_proba(TABLE).argmax(1))


def test_edited_and_removed_attributes_stay_so_in_a_file(tmp_path):
    model = nnstat.TabularRegressor(effort="fast", cv=2).fit(TABLE, AMOUNT)
    model.stopped_by_time_, model.intercept_, model._model = "no", 2, "mine"
    model.beside = [nnstat.SVR().fit(TABLE, AMOUNT)]
    del model.oof_prediction_
    nnstat.save(model.conformalize(TABLE, AMOUNT), tmp_path / "m")
    loaded = nnstat.load(tmp_path / "m")
    assert (loaded.stopped_by_time_, loaded.intercept_, loaded._model) == ("no", 2, "mine")
    assert_array_equal(loaded.beside[0].predict(TABLE), model.beside[0].predict(TABLE))
    assert not hasattr(loaded, "oof_prediction_") and fitted(loaded).predictor.held_out is None


def test_a_users_own_attributes_and_output_setting_are_saved(tmp_path):
    encoder = nnstat.TableEncoder().set_output(transform="polars").fit(TABLE)
    encoder.note = {"made": "today"}
    nnstat.save(encoder, tmp_path / "m")
    loaded = nnstat.load(tmp_path / "m")
    assert loaded.note == encoder.note and loaded.transform(TABLE).equals(encoder.transform(TABLE))


@pytest.mark.parametrize(
    "change", [{"loss": "squared_error"}, {"masks": [np.zeros((2, 1))]}, {"hidden_layer_sizes": 4}]
)
def test_inference_is_of_the_fit_and_not_of_parameters_set_later(change, rng):
    X = rng.normal(size=(200, 2))
    y = rng.poisson(np.exp(1 + 0.5 * X[:, 0]))
    model = nnstat.MLPRegressor((), alpha=0, loss="poisson").fit(X, y)
    before = nnstat.infer(model, X, y).average_effects(scale="link")
    assert (
        nnstat.infer(model.set_params(**change), X, y).average_effects(scale="link").equals(before)
    )
    assert before["estimate"][0] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("scale", [1.0, 1e200])
def test_squared_errors_add_up_over_pieces_to_scikit_learns_r2(scale, rng):
    truth, weights = rng.normal(50, 1, (90, 2)), rng.uniform(0, 2, 90)
    predicted = truth + rng.normal(0, 0.5, truth.shape)
    first, *rest = (
        SquaredErrors.of(scale * truth[s], scale * predicted[s], weights[s])
        for s in (slice(1), slice(1, 30), slice(30, None))
    )
    assert_allclose(sum(rest, first).score(), r2_score(truth, predicted, sample_weight=weights))


@pytest.mark.parametrize("predicted", [0.1, 0.2])
def test_a_constant_target_scores_as_in_scikit_learn_and_has_no_r2(predicted):
    truth = np.full((7, 1), 0.1)
    sums = SquaredErrors.of(truth, np.full((7, 1), predicted), np.ones(7))
    assert (sums + sums).score() == (predicted == 0.1)
    assert np.isnan(sums.r_squared()).all()
