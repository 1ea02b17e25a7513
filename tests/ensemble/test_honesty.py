"""Where nothing can be learned, held-out scores show no skill and intervals hold their level.

The machines are kept whatever they earn, or a leak into one could hide behind its being dropped.
"""

import numpy as np
import polars as pl
import pytest
from ensemble.tables import quick
from sklearn.metrics import log_loss, r2_score
from store.specimens import every_machine

import nnstat

pytestmark = pytest.mark.filterwarnings("ignore::nnstat.NnstatWarning")


def wide(random, n_rows):
    return random.normal(size=(n_rows, 300)), random.normal(size=n_rows), None


def clustered(random, n_rows):
    groups = np.arange(n_rows) // 4
    x, y = random.normal(size=(n_rows, 8))[groups], random.normal(size=n_rows)[groups]
    return x + 0.05 * random.normal(size=x.shape), y + 0.1 * random.normal(size=n_rows), groups


def many_levels(random, n_rows):
    """The machines see each category through the target's means."""
    levels = np.char.add("level ", random.integers(60, size=(n_rows, 5)).astype(str))
    return pl.DataFrame(levels), random.normal(size=n_rows), None


@pytest.mark.parametrize("design", [wide, clustered, many_levels])
def test_a_regression_of_noise(design, rng):
    (x, y, groups), (new, truth, _) = design(rng, 300), design(rng, 2000)
    with every_machine():
        model = quick(cv=3).fit(x, y, groups=groups)
    assert r2_score(y, model.oof_prediction_) < 0.03
    lower, upper = model.predict_interval(new, 0.9).T
    assert 0.84 < np.mean((lower <= truth) & (truth <= upper)) < 0.97


@pytest.mark.parametrize("design", [wide, clustered])
def test_a_classification_of_noise(design, rng):
    x, y, groups = design(rng, 300)
    with every_machine():
        model = quick(nnstat.TabularClassifier).fit(x, y > 0, groups=groups)
    constant = log_loss(y > 0, np.full(300, np.mean(y > 0)))
    assert log_loss(y > 0, model.oof_prediction_) > constant - 0.02
