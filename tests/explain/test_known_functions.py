"""Each explanation, on models whose answer can be worked out by hand."""

import doctest
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nnstat import SVC, LinearSVC, MLPClassifier, MLPRegressor, explain

X = np.random.default_rng(0).normal(size=(1500, 3))


def line(*slopes, intercept=0.0):
    return MLPRegressor.from_weights([np.c_[list(slopes)]], [[intercept]], activation="identity")


def network(n_inputs, seed=0):
    random = np.random.default_rng(seed)
    layers = [random.normal(size=(n_inputs, 6)) / n_inputs**0.5, random.normal(size=(6, 1))]
    return MLPRegressor.from_weights(layers, [random.normal(size=6), [1]], activation="tanh")


# |x0 + x1| + 2·x2
FOLD = MLPRegressor.from_weights(
    [[[1, -1, 0, 0], [1, -1, 0, 0], [0, 0, 1, -1]], [[1], [1], [2], [-2]]],
    [[0, 0, 0, 0], [0]],
    activation="relu",
)


def test_importance_of_a_line_is_twice_the_variance_that_each_term_explains(rng):
    y = X @ [1, 3, 0] + rng.normal(size=len(X))
    found = explain.importance(line(1, 3, 0), X, y)
    assert found["variable"].to_list() == ["x1", "x0", "x2"]
    assert (np.abs(found["importance"] - np.array([18, 2, 0])) <= 3 * found["std_error"]).all()
    assert found.row(2)[1:] == (0, 0)


def test_the_standard_error_of_importance_is_its_spread_over_samples():
    random, model, results = np.random.default_rng(1), line(1, 0.3), []
    for _ in range(200):
        rows = random.normal(size=(150, 2))
        y = rows @ [1, 0.3] + random.normal(size=150)
        results.append(explain.importance(model, rows, y).sort("variable")[:, 1:].to_numpy())
    estimates, errors = np.array(results).transpose(2, 0, 1)
    assert_allclose(errors.mean(axis=0), estimates.std(axis=0), rtol=0.15)
    assert (np.abs(estimates - [2, 0.18]) < 1.96 * errors).mean() > 0.9


def test_importance_counts_a_weight_as_that_many_rows(rng):
    rows, counts = X[:400], np.where(X[:400, 0] > 0.5, 6, rng.integers(0, 2, 400))
    y = rows @ [2, 1, 0]
    weighted = explain.importance(line(2, 1, 0), rows, y, sample_weight=counts)
    repeated = explain.importance(line(2, 1, 0), rows.repeat(counts, 0), y.repeat(counts))
    assert_allclose(weighted["importance"], repeated["importance"], rtol=0.05)
    assert_allclose(weighted["std_error"], repeated["std_error"], rtol=0.2)


def test_importance_of_a_classifier_is_the_rise_in_log_loss(rng):
    model = MLPClassifier.from_weights([[[2], [0], [0]]], [[0]], activation="identity")
    y = (rng.random(len(X)) < model.predict_proba(X)[:, 1]).astype(int)
    signs = 1 - 2 * y
    every_pair = np.logaddexp(0, 2 * signs[:, None] * X[:, 0]).mean()
    expected = every_pair - np.logaddexp(0, 2 * signs * X[:, 0]).mean()
    assert explain.importance(model, X, y)["importance"][0] == pytest.approx(expected, rel=0.05)


def test_the_effect_of_a_line_is_its_slope_times_the_distance_from_the_mean():
    skewed = np.exp(X)
    found = explain.effect(line(1, -4, 2), skewed, "x1")
    assert_allclose(found["effect"], -4 * (found["value"] - skewed[:, 1].mean()), atol=1e-9)
    assert (found["value"][0], found["value"][-1]) == (skewed[:, 1].min(), skewed[:, 1].max())
    assert found["lower"].null_count() == found["upper"].null_count() == len(found)


def test_an_effect_is_measured_where_the_rows_are():
    """With x1 near x0, the local slope of |x0 + x1| in x0 is the sign of x0."""
    together = X + np.outer(X[:, 0], [0, 1, 0]) - np.outer(0.99 * X[:, 1], [0, 1, 0])
    found = explain.effect(FOLD, together, 0)
    assert_allclose(found["effect"], found["value"].abs() - np.abs(X[:, 0]).mean(), atol=0.05)


def test_interactions_find_the_one_pair_and_its_share_of_the_variance():
    found = explain.interactions(FOLD, X)
    folded = np.abs(X[:, 0, None] + X[:, 1])
    pure = folded - folded.mean(0) - folded.mean(1, keepdims=True) + folded.mean()
    assert found.row(0)[:2] == ("x0", "x1")
    assert found["strength"][0] == pytest.approx(pure.std() / FOLD.predict(X).std(), rel=0.06)
    assert found["strength"][1:].max() < 1e-12


def test_two_all_but_useless_columns_have_all_but_no_interaction():
    faint = X * [1e-4, 1e-4, 1]
    assert explain.interactions(FOLD, faint, ["x0", "x1"])["strength"].item() < 1e-3
    assert explain.interactions(line(0, 0, 0), X)["strength"].to_list() == [0, 0, 0]


def shapley(model, row, background):
    values = np.zeros(len(row))
    for order in itertools.permutations(range(len(row))):
        mixed = background.copy()
        for j in order:
            before, mixed[:, j] = model.predict(mixed).mean(), row[j]
            values[j] += model.predict(mixed).mean() - before
    return values / math.factorial(len(row))


def test_contributions_of_few_variables_are_the_shapley_values(rng):
    model, rows = network(4), rng.normal(size=(9, 4))
    found = explain.contributions(model, rows[:2], rows[2:]).to_numpy()
    assert_allclose(found[:, 0], model.predict(rows[2:]).mean())
    assert_allclose(found[:, 1:], [shapley(model, row, rows[2:]) for row in rows[:2]], atol=1e-12)


def test_sampled_contributions_are_close_to_the_exact_ones(rng):
    model, rows = network(4), rng.normal(size=(22, 20))
    padded = MLPRegressor.from_weights(
        [np.pad(model.coefs_[0], ((0, 16), (0, 0))), model.coefs_[1]],
        model.intercepts_,
        activation="tanh",
    )
    found = explain.contributions(padded, rows[:2], rows[2:]).to_numpy()
    exact = explain.contributions(model, rows[:2, :4], rows[2:, :4]).to_numpy()
    assert_allclose(found[:, :5], exact, atol=0.05 * np.abs(exact[:, 1:]).max())
    assert not found[:, 5:].any()


@given(st.integers(1, 24), st.integers(1, 5), st.integers(0, 99))
def test_contributions_add_up_and_do_not_depend_on_the_batch(width, n_origins, seed):
    model, random = network(width, seed), np.random.default_rng(seed)
    rows, background = random.normal(size=(3, width)), random.normal(size=(n_origins, width))
    together = explain.contributions(model, rows, background).to_numpy()
    assert_allclose(together.sum(axis=1), model.predict(rows), atol=1e-10)
    assert_allclose(explain.contributions(model, rows[2:], background), together[2:], atol=1e-12)


@pytest.mark.parametrize("width", [3, 15, 200])
@pytest.mark.parametrize("model", [SVC(kernel="linear", C=0.1), LinearSVC(C=0.1)], ids=str)
def test_a_plane_contributes_its_coefficient_times_the_distance_from_the_weighted_mean(
    model, width
):
    random = np.random.default_rng(width)
    rows, weights = random.exponential(size=(300, width)), random.integers(0, 4, 300)
    model.fit(rows, rows[:, 0] > rows[:, 1], sample_weight=weights)
    found, mean = explain.contributions(model, rows[:3]).to_numpy(), np.average(rows, 0, weights)
    assert_allclose(found[:, 1:], model.coef_ * (rows[:3] - mean), atol=1e-4)
    assert_allclose(found.sum(axis=1), model.decision_function(rows[:3]), atol=1e-4)
    other = explain.contributions(model, rows[:3], output=False).to_numpy()
    assert_allclose(other, -found)


def test_a_column_that_is_mostly_zero_still_gets_a_whole_curve():
    rows = X * [1, 0, 0] * (np.arange(len(X)) % 12 == 0)[:, None]
    found = explain.effect(FOLD, rows, 0)
    assert len(found) >= 20
    assert_allclose(found["effect"], found["value"].abs() - np.abs(rows[:, 0]).mean(), atol=0.01)


@pytest.mark.parametrize("function", [explain.importance, explain.effect, explain.contributions])
def test_a_docstrings_example_gives_what_it_shows(function):
    test = doctest.DocTestParser().get_doctest(function.__doc__, {}, function.__name__, None, 0)
    assert test.examples and doctest.DocTestRunner().run(test).failed == 0


def test_of_many_variables_those_that_move_the_prediction_are_paired():
    weights = np.zeros((40, 1))
    weights[38:] = 1
    model = MLPRegressor.from_weights([weights, [[1]]], [[0], [0]], activation="relu")
    with pytest.warns(UserWarning, match="only the 30"):
        found = explain.interactions(model, np.random.default_rng(0).normal(size=(200, 40)))
    assert found.row(0)[:2] == ("x38", "x39") and found["strength"][1] < 1e-9
