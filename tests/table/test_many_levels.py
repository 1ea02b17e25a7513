"""Categories with more levels than usually get a feature each."""

import numpy as np
import polars as pl
import pytest

import nnstat

random = np.random.default_rng(0)
PERSON = np.arange(1200) // 4
ABILITY = random.normal(size=300)[PERSON]
x = ABILITY + random.normal(size=1200)
y = 0.5 * x + 2 * ABILITY + 0.3 * random.normal(size=1200)
PANEL = pl.DataFrame({"x": x, "person": [f"p{number}" for number in PERSON]})


@pytest.mark.filterwarnings("error:Column", "ignore:Intervals and p-values")
def test_a_linear_model_gives_the_within_estimate(tmp_path):
    within = [v - (np.bincount(PERSON, v) / 4)[PERSON] for v in (x, y)]
    nnstat.save(nnstat.MLPRegressor((), alpha=0).fit(PANEL, y), tmp_path / "m")
    effects = nnstat.infer(nnstat.load(tmp_path / "m"), PANEL, y).average_effects()
    assert effects["estimate"][0] == pytest.approx(np.polyfit(*within, 1)[0], abs=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model", [nnstat.LinearSVC(), nnstat.Perceptron(max_iter=2), nnstat.SVC(kernel="linear")]
)
def test_planes_have_a_feature_for_each_level(model):
    assert len(model.fit(PANEL, y > 0).encoder_.get_feature_names_out()) == 301


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", [nnstat.SVR(), nnstat.MLPRegressor((2,), alpha=1, max_iter=2)])
def test_other_models_say_that_levels_are_pooled(model):
    with pytest.warns(nnstat.NnstatWarning, match="'person' has 300 levels"):
        model.fit(PANEL, y)
