"""Contributions of an ensemble against its own summary, where its members share out the work."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nnstat import TabularClassifier, TabularRegressor, explain
from nnstat._estimators.base import fitted
from nnstat.explain._contributions import shapley_values
from nnstat.explain._subject import Subject
from nnstat.explain._thinning import adding_up, thinned

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(500, 8))
X = pl.DataFrame(NUMBERS).with_columns(shop=RANDOM.choice(list("abc"), 500), constant=1.0)
SIGNAL = NUMBERS[:, 0] + np.sin(NUMBERS[:, 1]) + NUMBERS[:, 2] * NUMBERS[:, 3] / 2
SIGNAL += (X["shop"] == "a").to_numpy() + RANDOM.normal(0, 0.3, 500)
KINDS = {
    "numbers": (TabularRegressor(kernel_machine=True), SIGNAL, None),
    "counts": (TabularRegressor(loss="poisson"), RANDOM.poisson(np.exp(SIGNAL / 2)), None),
    "two classes": (TabularClassifier(kernel_machine=True), SIGNAL > 0, True),
    "three classes": (TabularClassifier(kernel_machine=True), np.digitize(SIGNAL, [0, 1]), 2),
}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    model, y, output = KINDS[request.param]
    model.set_params(effort="fast", random_state=0).fit(X, y)
    return model, output, Subject(fitted(model), output)


def test_the_estimates_are_close_to_the_exact_values(case):
    *_, subject = case
    rows, summary = subject.read(X[:10]), subject.model.encoding.typical_rows()
    _, close = shapley_values(subject, rows, summary.take(np.arange(320) % 16))
    _, found = shapley_values(subject, rows)
    assert 0 < np.linalg.norm(found - close) < 0.2 * np.linalg.norm(close)


def test_rows_add_up_whatever_comes_with_them(case):
    model, output, subject = case
    found = explain.contributions(model, X[:40], output=output)
    assert_allclose(found.sum_horizontal(), subject.score(subject.read(X[:40])), atol=1e-9)
    assert_allclose(explain.contributions(model, X[7:8], output=output), found[7:8], atol=1e-9)
    assert not found["constant"].to_numpy().any()


def test_the_parts_hold_every_member_and_each_group_at_its_weight(case):
    whole = case[2].model
    totals, networks = np.zeros(len(whole.predictor.groups)), set()
    for weight, part in thinned(whole, 16):
        places = [0, *map(whole.predictor.groups.index, part.predictor.machines)]
        totals[places] += weight * np.array(part.predictor.weights)
        networks |= set(part.predictor.networks.members)
    assert_allclose(totals, whole.predictor.weights)
    assert networks == set(whole.predictor.networks.members)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=6), st.integers(-9, 9))
def test_what_a_row_lacks_goes_to_the_variables_that_count(values, total):
    values = np.array([values], float)
    found = adding_up(values, np.array([total]))
    assert found.sum() == pytest.approx(total, abs=1e-9)
    assert not values.any() or not found[values == 0].any()
