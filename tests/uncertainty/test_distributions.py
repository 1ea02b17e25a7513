"""The distribution objects against SciPy and numerical integration."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from nnstat.distributions._counts import Poisson
from nnstat.distributions._gaussian import UNBOUNDED, GaussianMixture, OpenMixture
from nnstat.distributions._internal import conformal_interval, nonconformity

rng = np.random.default_rng(0)
W = rng.dirichlet(np.ones(3), 5)
M, S = rng.normal(0.5, 2, (5, 3, 2)), rng.uniform(0.2, 1.5, (5, 3, 2))
del rng
Y = np.array([0.3, 1.9, 0.0, 1.2, 0.7])
bounded_or_not = pytest.mark.parametrize("bounds", [UNBOUNDED, (0, np.inf), (0, 2)])


def single(bounds=UNBOUNDED):
    return OpenMixture(W, M[..., :1], S[..., :1], bounds)


def integral(function, *cuts):
    cuts = sorted({-30, 30, *(cut for cut in cuts if np.isfinite(cut))})
    return sum(integrate.quad(function, a, b, limit=200)[0] for a, b in pairwise(cuts))


@pytest.mark.parametrize("row", range(5))
def test_a_mixture_is_scipys(row):
    parts = [stats.Normal(mu=m, sigma=s) for m, s in zip(M[row, :, 0], S[row, :, 0], strict=True)]
    peer, ours, grid = stats.Mixture(parts, weights=W[row]), single()[row], np.linspace(-6, 6, 41)
    levels = np.array([1e-9, 0.01, 0.3, 0.5, 0.77, 1 - 1e-6])
    assert_allclose(ours.pdf(grid), peer.pdf(grid), rtol=1e-12)
    assert_allclose(ours.cdf(grid), peer.cdf(grid), rtol=1e-12)
    assert_allclose(ours.ppf(levels), peer.icdf(levels), atol=1e-8)
    assert_allclose(
        [ours.mean(), ours.var(), ours.median()],
        [[peer.mean()], [peer.variance()], [peer.median()]],
    )
    fine = np.linspace(-8, 8, 160_001)
    assert ours.mode() == pytest.approx(fine[peer.pdf(fine).argmax()], abs=2e-4)


@bounded_or_not
@pytest.mark.parametrize("row", range(5))
def test_crps_and_moments_are_the_integrals_of_the_cdf(bounds, row):
    one = single(bounds)[row]

    def cdf(x):
        return one.cdf(x)[0]

    for y in (Y[row], -1.0):
        expected = integral(lambda x, y=y: (cdf(x) - (x >= y)) ** 2, y, *bounds)
        assert one.crps(y) == pytest.approx(expected, abs=1e-7 if bounds == UNBOUNDED else 2e-3)
    mean = integral(lambda x: (x >= 0) - cdf(x), 0, *bounds)
    assert one.mean() == pytest.approx(mean, abs=1e-7)
    assert one.var() == pytest.approx(
        integral(lambda x: 2 * x * ((x >= 0) - cdf(x)), 0, *bounds) - mean**2, abs=1e-6
    )


def test_mass_beyond_a_bound_sits_on_it():
    free, held = single(), single((0, np.inf))
    assert_allclose(held.pdf(0), free.cdf(0))
    assert_allclose(held.pdf(1), free.pdf(1))
    assert (held.pdf(-1e-9) == 0).all() and (held.ppf(0) == 0).all() and held.rvs(99, 0).min() == 0


def test_the_log_density_is_finite_far_into_the_tails():
    one = GaussianMixture(np.ones((1, 1)), np.zeros((1, 1, 1)), np.ones((1, 1, 1)))
    assert one.logpdf(1e5) == pytest.approx(stats.norm.logpdf(1e5))
    assert np.isfinite(single().logpdf(np.array([[-1e300], [1e9]]))).all()


@given(
    st.lists(
        st.tuples(st.floats(1e-9, 1), st.floats(-1e4, 1e4), st.floats(1e-4, 1e3)),
        min_size=1,
        max_size=6,
    ),
    st.lists(st.floats(1e-12, 1 - 1e-12), min_size=1, max_size=5),
)
def test_quantiles_are_in_order_and_invert_the_cdf(parts, levels):
    w, m, s = np.array(parts).T
    mixture, levels = (
        GaussianMixture(w[None] / w.sum(), m[None, :, None], s[None, :, None]),
        np.unique(np.round(levels, 10)),
    )
    quantiles = mixture.ppf(levels)
    assert (quantiles[1:] >= quantiles[:-1]).all()
    assert_allclose(mixture.cdf(quantiles), levels, atol=1e-7)


@bounded_or_not
@given(y=st.floats(-1e3, 1e3))
def test_a_band_holds_a_value_exactly_from_its_score_on(bounds, y):
    y = np.clip(y, *bounds)
    for one in single(bounds):
        reach = nonconformity(one, np.array([[y]]))[0]
        lower, upper = conformal_interval(one, reach + 1e-6)
        assert lower <= y <= upper
        lower, upper = conformal_interval(one, np.maximum(reach - 1e-3, 0))
        assert reach < 1e-3 or not lower <= y <= upper


def test_draws_follow_the_cdf_and_the_seed():
    draws = single().rvs(3000, random_state=1)
    assert draws.shape == (3000, 5) and single().rvs().shape == (5,)
    assert_array_equal(draws, single().rvs((3000, 5), random_state=1))
    assert stats.kstest(single().cdf(draws).ravel(), "uniform").pvalue > 0.001


def test_with_several_targets_the_density_is_joint_and_the_rest_per_target():
    both, y = OpenMixture(W, M, S), np.column_stack([Y, -Y])
    joint = W * stats.norm.pdf(y[:, None], M, S).prod(axis=2)
    assert_allclose(both.pdf(y), joint.sum(axis=1))
    assert_allclose(both.responsibilities(y), joint / joint.sum(axis=1, keepdims=True))
    for method, value in (("cdf", y), ("crps", y), ("ppf", 0.2)):
        assert_allclose(
            getattr(both, method)(value)[:, 0],
            getattr(single(), method)(Y if value is y else value),
        )
    assert both.mode().shape == both.std().shape == both.interval(0.5)[0].shape == (5, 2)
    assert both.rvs(7).shape == (7, 5, 2)


def test_rows_are_picked_as_in_numpy():
    means = single().mean()
    for rows in (slice(1, 4), [4, 0], Y > 1):
        assert_array_equal(single()[rows].mean(), means[rows])
    assert single()[-1].mean() == means[-1] and len(single()) == 5
    with pytest.raises(ValueError, match="one for each row"):
        single().cdf([1, 2])
    with pytest.raises(ValueError, match="from 0 to 1"):
        single().ppf(95)


def test_poisson_crps_is_the_sum_over_counts():
    rates, counts = np.array([0.1, 3.0, 40.0]), np.arange(200)[:, None]
    for y in (0, 2, 45):
        expected = ((stats.poisson.cdf(counts, rates) - (counts >= y)) ** 2).sum(axis=0)
        assert_allclose(Poisson(rates[:, None]).crps(y), expected)
