"""What a mask hides of y is missing, wherever y is taken."""

from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import is_classifier

import nnstat
from nnstat import explain, plot
from nnstat._errors import InputError

X = np.random.default_rng(0).normal(size=(60, 2))
HIDDEN = np.arange(60) % 10 == 3
NETWORK = {"hidden_layer_sizes": 2, "alpha": 1}
SETTINGS = {
    **dict.fromkeys(["MLPRegressor", "MLPClassifier"], NETWORK),
    "MDNRegressor": NETWORK | {"n_components": 1},
    **{name: {"effort": "fast", "cv": 2} for name in ["TabularRegressor", "TabularClassifier"]},
    **{name: {} for name in ["SVC", "SVR", "LinearSVC", "Perceptron"]},
}


def fitted(name):
    model = getattr(nnstat, name)(**SETTINGS[name])
    y = 1 * (X[:, 0] > 0) if is_classifier(model) else X[:, 0] + X[:, 1] ** 2
    with suppress(ValueError):
        model.set_params(random_state=0)
    return model.fit(X, y), y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SETTINGS)
def test_a_masked_target_is_refused_as_missing(name, tmp_path):
    model, y = fitted(name)
    calls = [model.score, partial(explain.importance, model)]
    calls.append(partial(nnstat.report, model, path=tmp_path / "r.html"))
    calls.append(lambda rows, t: nnstat.report(model, X, y, tmp_path / "r", X_test=rows, y_test=t))
    figures = [plot.importance, plot.boundary if is_classifier(model) else plot.residuals]
    if name.startswith(("MLP", "Tabular")):
        calls += [model.conformalize, partial(nnstat.infer, model)]
        figures += [plot.calibration] + [plot.density] * (not is_classifier(model))
    if name.startswith("M"):
        calls.append(lambda rows, t: model.fit(X, y, X_val=rows, y_val=t))
    for call in calls + [partial(draw, model, ax=Figure().subplots()) for draw in figures]:
        with pytest.raises(InputError) as caught:
            call(X, np.ma.array(y, mask=HIDDEN))
        assert (caught.value.kind, caught.value.count) == ("missing_target", 6)
    assert model.score(X, np.ma.array(y, mask=False)) == model.score(X, y)
    with pytest.raises(InputError, match="weight in row 4"):
        model.score(X, y, np.ma.array(np.ones(60), mask=HIDDEN))


def test_a_missing_label_is_named_by_score():
    model = nnstat.SVC().fit(X, words := np.where(X[:, 0] > 0, "yes", "no"))
    with pytest.raises(InputError, match="missing"):
        model.score(X, np.where(HIDDEN, None, words))


@pytest.mark.parametrize("method", ["logpdf", "cdf", "crps"])
def test_a_distribution_has_no_answer_for_a_masked_value(method):
    model, y = fitted("MLPRegressor")
    answer = getattr(model.predict_distribution(X), method)
    expected = np.where(HIDDEN, np.nan, answer(y))
    np.testing.assert_array_equal(answer(np.ma.array(y, mask=HIDDEN)), expected)
