"""One battery over every family. `test_gradients.py` adds each one's gradient and weights."""

import pickle

import numpy as np
import onnxruntime
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import nnstat
from nnstat._estimators.base import fitted
from nnstat._families import FAMILIES, ExponentialFamily, HeadShape
from nnstat._families.mixture import MixtureFamily
from nnstat._network.architecture import Architecture
from nnstat._network.problem import Penalties, Problem, Sample
from nnstat._table.coding import NUMBERS, Targets

EVERY = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
EXPONENTIAL = {name: f for name, f in FAMILIES.items() if isinstance(f, ExponentialFamily)}


def shape_of(family):
    if isinstance(family, MixtureFamily):
        return family.shape_for(2, (0.1,))
    return HeadShape(1 if isinstance(family, ExponentialFamily) else 3)


def distribution_of(family, a):
    return family.distribution(a, shape_of(family), np.ones(1), Targets(NUMBERS))


def draw(family, a, rng):
    """One y for each row of outputs, as a column."""
    if not family.classifies:
        return distribution_of(family, a).rvs(random_state=rng)[:, None]
    chances = family.mean(a, shape_of(family))
    chances = np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances
    return rng.multinomial(1, chances).argmax(axis=1)[:, None].astype(float)


def scores(family, y, a):
    """The log-likelihood's gradient in each row's outputs, by differences."""

    def shifted(step):
        return family.log_likelihood(y, a + step, shape_of(family))

    return oracle.differences(shifted, np.zeros(a.shape[1])).T


def outputs_for(family, rng, rows):
    return rng.normal(0.3, 0.7, (rows, shape_of(family).n_outputs))


@EVERY
def test_the_compiled_loss_is_the_negative_log_likelihood_up_to_a_constant(family, rng):
    one, other = outputs_for(family, rng, 2)
    y, shape = draw(family, np.tile(one, (50, 1)), rng), shape_of(family)
    sample = Sample.of(np.zeros((50, 1)), y, np.ones(50))
    problem = Problem(Architecture.outline(1, family, shape), sample, Penalties((0.0,)))

    def excess(a):
        loss = oracle.by_engine(problem, np.concatenate([0 * a, a]))[0]
        return loss + family.log_likelihood(y, np.tile(a, (50, 1)), shape).sum()

    assert excess(one) == pytest.approx(excess(other), abs=1e-8)


@EVERY
def test_a_pickled_network_has_the_very_same_family(family):
    shape = Architecture.outline(1, family, shape_of(family))
    assert shape.family is pickle.loads(pickle.dumps(shape)).family is family


@EVERY
def test_the_mean_is_that_of_the_draws(family, rng):
    a = np.tile(outputs_for(family, rng, 1), (40_000, 1))
    y, mean = draw(family, a, rng), family.mean(a, shape_of(family))[0]
    y = y == np.arange(len(mean)) if len(mean) > 1 else y
    assert (np.abs(y.mean(axis=0) - mean) < 4 * y.std(axis=0) / 200).all()


@EVERY
def test_the_curvature_is_the_variance_of_the_score(family, rng):
    """A mixture's is that with the component known, which can only be greater."""
    a = np.tile(outputs_for(family, rng, 1), (200_000, 1))
    found, root = scores(family, draw(family, a, rng), a), family.root(a[:1], shape_of(family))[0]
    excess = np.linalg.eigvalsh(root @ root.T - found.T @ found / len(a)) / (root**2).sum()
    assert excess.min() > -0.02
    assert isinstance(family, MixtureFamily) or excess.max() < 0.02


@EVERY
def test_the_resting_outputs_are_the_best_constant(family, rng):
    """A mixture's come from a few steps of EM, so they are only near it."""
    truth, shape = np.tile(outputs_for(family, rng, 1), (800, 1)), shape_of(family)
    y, weights = draw(family, truth, rng), rng.uniform(0.5, 2, 800)
    resting = np.tile(family.resting(y, weights, shape), (800, 1))
    slope = np.average(scores(family, y, resting), 0, weights)
    assert np.abs(slope).max() < (0.05 if isinstance(family, MixtureFamily) else 1e-6)


@pytest.mark.parametrize("family", [f for f in FAMILIES.values() if not f.classifies])
def test_the_distribution_has_the_likelihood_and_the_mean(family, rng):
    a, shape = outputs_for(family, rng, 30), shape_of(family)
    y, distribution = draw(family, a, rng), distribution_of(family, a)
    assert_allclose(distribution.logpdf(y[:, 0]), family.log_likelihood(y, a, shape))
    assert_allclose(distribution.mean(), family.mean(a, shape)[:, 0])


@pytest.mark.parametrize("family", EXPONENTIAL.values(), ids=EXPONENTIAL)
def test_the_link_the_variance_and_the_score_agree(family, rng):
    a, link = outputs_for(family, rng, 30), family.link
    mean, y = link.mean(a), draw(family, a, rng)
    assert_allclose(link.inverse(mean), a)
    assert_allclose(link.slope(mean), (link.mean(a + 1e-6) - link.mean(a - 1e-6)) / 2e-6, 1e-6)
    assert_allclose(family.score(y, mean), scores(family, y, a), atol=1e-6)
    variance = stats.bernoulli(mean[:, 0]) if family.classifies else distribution_of(family, a)
    assert_allclose(family.variance(mean)[:, 0], variance.var())


@EVERY
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_of_the_family_learns_and_is_saved_and_exported(family, rng, tmp_path):
    X = rng.normal(size=(400, 1))
    truth = outputs_for(family, rng, 1) + X * np.linspace(0.8, 0.1, shape_of(family).n_outputs)
    y, small = draw(family, truth, rng)[:, 0], {"alpha": 0.1, "random_state": 0}
    if family.classifies:
        model = nnstat.MLPClassifier((), **small)
    elif isinstance(family, MixtureFamily):
        model = nnstat.MDNRegressor((), n_components=2, covariance=family.name, **small)
    else:
        model = nnstat.MLPRegressor((), loss=family.option, **small)
    assert fitted(model.fit(X, y)).predictor.network.architecture.head == family.name
    method = "predict_proba" if family.classifies else "predict"
    said, wanted = getattr(model, method)(X), family.mean(truth, shape_of(family))
    assert np.corrcoef(said.reshape(400, -1)[:, -1], wanted[:, -1])[0, 1] > 0.9

    nnstat.save(model, tmp_path / "m")
    assert_array_equal(getattr(nnstat.load(tmp_path / "m"), method)(X), said)
    nnstat.to_onnx(model, tmp_path / "m.onnx")
    exported = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"x0": X})[-1]
    assert_allclose(exported, said, rtol=1e-6, atol=1e-9)
