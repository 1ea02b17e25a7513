"""The distributions of counts and amounts, against SciPy's and against plain sums."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from nnstat.distributions._amounts import Gamma, Tweedie
from nnstat.distributions._counts import NegativeBinomial, Poisson
from nnstat.distributions._internal import conformal_interval, nonconformity

MEANS = np.array([0.002, 0.3, 4.0, 900.0])
LEVELS = np.array([1e-6, 0.05, 0.5, 0.95, 1 - 1e-6])[:, None]
MAKERS = {
    "poisson": Poisson,
    "negative_binomial": lambda means: NegativeBinomial(means, 0.8),
    "gamma": lambda means: Gamma(means, 0.8),
    "tweedie": lambda means: Tweedie(means, 0.8, 1.4),
}
EVERY = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("poisson", stats.poisson(MEANS)),
        ("negative_binomial", stats.nbinom(1.25, 1.25 / (1.25 + MEANS))),
        ("gamma", stats.gamma(1.25, scale=MEANS * 0.8)),
    ],
)
def test_it_is_scipys(name, theirs):
    ours, values = MAKERS[name](MEANS[:, None]), theirs.ppf(LEVELS)
    assert_allclose(ours.ppf(LEVELS), values, 1e-8)
    assert_allclose(ours.cdf(values), theirs.cdf(values), 1e-9)
    assert_allclose(ours.var(), theirs.var())
    density = theirs.logpdf if name == "gamma" else theirs.logpmf
    assert_allclose(ours.logpdf(values), density(values), 1e-9)


@pytest.mark.parametrize("power", [1.02, 1.5, 1.95])
@pytest.mark.parametrize("dispersion", [0.01, 1.0, 30.0])
def test_tweedie_is_the_sum_over_every_number_of_events(power, dispersion):
    ours, n = Tweedie(MEANS[:3, None], dispersion, power), np.arange(1, 4000)[:, None, None]
    rate = MEANS[:3] ** (2 - power) / dispersion / (2 - power)
    scale = dispersion * (power - 1) * MEANS[:3] ** (power - 1)
    amounts, chances = stats.gamma(n * (2 - power) / (power - 1), scale=scale), stats.poisson(rate)
    y = MEANS[:3] * np.array([[0.7], [1.0], [1.4]])
    below = np.exp(-rate) + (chances.pmf(n) * amounts.cdf(y)).sum(axis=0)
    assert_allclose(ours.cdf(y), below, 1e-7, 1e-12)
    assert_allclose(ours.pdf(y), (chances.pmf(n) * amounts.pdf(y)).sum(axis=0), 1e-7, 1e-200)
    assert_allclose(ours.pdf(0), np.exp(-rate))
    assert_allclose(ours.cdf(0), np.exp(-rate))
    assert_allclose(ours.cdf(ours.ppf(LEVELS[1:])), np.maximum(LEVELS[1:], np.exp(-rate)), 1e-7)


@EVERY
@pytest.mark.parametrize("mean", [0.05, 3.0, 40.0])
def test_crps_is_the_integral_of_the_squared_error_of_the_cdf(make, mean):
    one = make(np.array([[mean]]))
    for y in (0, 2, 55):
        if isinstance(one, Poisson | NegativeBinomial):
            counts = np.arange(3000.0)
            expected = ((one.cdf(counts) - (counts >= y)) ** 2).sum()
        else:
            left, right = (
                y * np.linspace(0, 1, 801) ** 3,
                y + 40 * (1 + mean) * np.linspace(0, 1, 1601) ** 3,
            )
            expected = integrate.simpson(one.cdf(left) ** 2, x=left) if y else 0
            expected += integrate.simpson((1 - one.cdf(right)) ** 2, x=right)
        assert one.crps(y)[0] == pytest.approx(expected, rel=1e-4)


@EVERY
def test_the_mode_has_the_highest_density(make):
    one, grid = make(np.array([[7.3]])), np.arange(1, 200) / 10
    assert one.pdf(one.mode())[0] >= one.pdf(grid).max() - 1e-12


@EVERY
def test_the_ends_of_the_support(make):
    some = make(np.array([[0.0], [2.0]]))
    assert_allclose(some.cdf(np.array([[-1], [np.inf]])), [[0, 0], [1, 1]])
    assert_allclose(some.ppf(np.array([[0], [0.9]]))[:, 0], 0, atol=1e-200)
    assert some.ppf(0)[1] == 0 and some.ppf(1)[1] == np.inf and some.pdf(-1)[1] == 0
    assert np.isfinite(some.crps(1)).all()


@EVERY
@given(mean=st.floats(1e-3, 1e5), count=st.integers(1, 10**6))
def test_an_interval_that_reaches_a_value_holds_it(make, mean, count):
    one = make(np.array([[mean]]))
    reach = nonconformity(one, np.array([[float(count)]]))[0] * (1 + 1e-6) + 1e-6
    lower, upper = conformal_interval(one, reach)
    assert lower[0] <= count <= upper[0]


@pytest.mark.parametrize("name", ["poisson", "negative_binomial"])
def test_a_counts_quantile_undoes_its_cdf(name):
    one, counts = MAKERS[name](np.array([[4.0]])), np.arange(15.0)
    assert_array_equal(one.ppf(one.cdf(counts)), counts)


@EVERY
def test_scores_of_its_own_draws_are_those_of_a_normal(make, rng):
    many = make(np.exp(rng.normal(-0.5, 1.5, (4000, 1))))
    scores = nonconformity(many, many.rvs(random_state=rng)[:, None])
    assert stats.kstest(scores[:, 0], stats.halfnorm.cdf).pvalue > 0.01
