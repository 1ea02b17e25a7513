"""An absurd value is the column's mean to everything that reads the model."""

import numpy as np
import onnxruntime
import polars as pl
import pytest

import nnstat

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module", params=["ensemble", "network"])
def fit(request):
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 2))
    y = 2 * values[:, 0] + np.sin(2 * values[:, 1]) + 0.3 * random.normal(size=300)
    values[7, 0] = 9.97e36
    X, model = pl.DataFrame(values, ["flux", "wind"]), nnstat.MLPRegressor(8, random_state=0)
    if request.param == "ensemble":
        model = nnstat.TabularRegressor(effort="fast", random_state=0)
    return model.fit(X, y), X, y


def test_explanations_are_of_the_other_values(fit):
    model, X, y = fit
    assert nnstat.explain.effect(model, X, "flux")["value"].max() < 5
    baseline = nnstat.explain.contributions(model, X[:1])["baseline"][0]
    assert baseline == pytest.approx(y.mean(), abs=0.3)


def test_the_slope_is_that_of_the_other_values(fit):
    assert nnstat.infer(*fit).average_effects()["estimate"][0] == pytest.approx(2, abs=0.15)


def test_onnx_reads_it_alike(fit, tmp_path):
    model, X, _ = fit
    nnstat.to_onnx(model, tmp_path / "m.onnx")
    feed = {name: X[name].to_numpy()[:, None] for name in X.columns}
    answer = onnxruntime.InferenceSession(str(tmp_path / "m.onnx")).run(None, feed)[0]
    np.testing.assert_allclose(answer.ravel(), model.predict(X), atol=1e-3)
