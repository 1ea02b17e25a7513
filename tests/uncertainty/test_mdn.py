import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import argrelmax

from nnstat import MDNRegressor, TabularRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_both_branches_of_an_inverse_problem_are_recovered():
    rng = np.random.default_rng(0)
    y = rng.uniform(0.5, 2, 800) * rng.choice([-1, 1], 800, p=[0.35, 0.65])
    model = MDNRegressor(random_state=0).fit((y**2 + rng.normal(0, 0.05, 800))[:, None], y)
    x = np.linspace(0.6, 3.5, 9)[:, None]
    mixture, root = model.predict_distribution(x), np.sqrt(x[:, 0])
    assert model.n_components_ == 2
    assert_allclose(np.sort(mixture.means), np.column_stack([-root, root]), atol=0.05)
    assert mixture.cdf(0).mean() == pytest.approx(0.35, abs=0.05)
    assert (np.abs(np.abs(model.predict(x)) - root) > 0.3).all()
    for point in ("component", "mode", "median"):
        assert_allclose(model.set_params(point=point).predict(x), root, atol=0.08)


@pytest.mark.parametrize("n_rows", [300, 4000])
def test_plain_noise_needs_one_component(n_rows):
    X, noise = np.random.default_rng(0).normal(size=(2, n_rows, 2))
    assert MDNRegressor(random_state=0).fit(X, X[:, 0] + noise[:, 0]).n_components_ == 1


@pytest.mark.parametrize("kind", [MDNRegressor, TabularRegressor])
def test_heaped_values_give_two_modes_and_no_spikes(kind):
    """Two humps, of which a quarter of the rows were recorded as exactly 2 or 4."""
    rng = np.random.default_rng(0)
    long = rng.random(300) < 0.6
    y = np.round(60 * np.where(long, rng.normal(4.1, 0.45, 300), rng.normal(2, 0.3, 300))) / 60
    y = np.where(rng.random(300) < 0.25, np.where(long, 4.0, 2.0), y)
    one = kind(random_state=0).fit(rng.normal(size=(300, 1)), y).predict_distribution([[0.0]])
    grid = np.linspace(1, 5.5, 451)
    density = one.pdf(grid)
    assert_allclose(grid[argrelmax(density, order=30)], [2, 4], atol=0.15)
    assert density.max() < 1.2
    assert one.cdf(3.5) - one.cdf(2.5) == pytest.approx(np.mean((y > 2.5) & (y < 3.5)), abs=0.04)


def test_whole_numbers_keep_the_scale_above_half_a_unit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    model = MDNRegressor(4, n_components=5, random_state=0).fit(
        X, np.round(5 + X[:, 0] + rng.normal(size=400))
    )
    assert model.min_scale_ == pytest.approx(0.5)
    assert model.predict_distribution(X).scales.min() >= 0.5
    assert (
        model.set_params(min_scale=3.0).fit(X, X[:, 0]).predict_distribution(X).scales.min()
        >= 3 - 1e-12
    )


def test_diagonal_components_have_a_scale_for_each_target_and_isotropic_ones_share_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    Y = 3 * X + rng.normal(size=(1500, 2)) * [0.2, 2.0]
    model = MDNRegressor(
        (), n_components=1, covariance="diagonal", standardize=False, random_state=0
    )
    assert_allclose(
        model.fit(X, Y).predict_distribution(X).std().mean(axis=0), [0.2, 2.0], rtol=0.06
    )
    shared = model.set_params(covariance="isotropic").fit(X, Y).predict_distribution(X).std()
    assert_allclose(shared.mean(axis=0), np.sqrt((0.2**2 + 2**2) / 2), rtol=0.06)
