"""Model files: a round trip, files of the first release, and files whose parts do not fit."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.sparse

import nnstat
from nnstat import SVC, SVR, LinearSVC, Perceptron
from nnstat._estimators.base import fitted

SAVED = Path(__file__).parent / "saved"
ROWS = pl.DataFrame({"length": [0.5, None, -1.5], "colour": ["red", "blue", "red"]})


def table():
    random = np.random.default_rng(0)
    length, colour = random.normal(size=40), random.choice(["red", "blue"], 40)
    y = np.digitize(length + (colour == "red"), [0, 1])
    return pl.DataFrame({"length": [None, *length[1:].tolist()], "colour": colour}), y


def answers(model, X):
    return model.predict(X) if isinstance(model, SVR) else model.decision_function(X)


@pytest.mark.filterwarnings("ignore:No separating plane")
@pytest.mark.parametrize("layout", ["frame", "sparse"])
@pytest.mark.parametrize(
    "model",
    [
        Perceptron(average=True, max_iter=5),
        SVC(probability=True, standardize=True),
        SVC(kernel="linear"),
        LinearSVC(probability=True),
        SVR(standardize=True),
    ],
    ids=repr,
)
def test_a_loaded_model_answers_as_before(model, layout, tmp_path):
    X, y = table()
    X = X if layout == "frame" else scipy.sparse.csr_matrix(nnstat.TableEncoder().fit_transform(X))
    nnstat.save(model.fit(X, y), tmp_path / "model.nnstat")
    loaded = nnstat.load(tmp_path / "model.nnstat")
    np.testing.assert_array_equal(answers(loaded, X), answers(model, X))


@pytest.mark.parametrize("name", ["Perceptron", "SVC", "LinearSVC", "SVR"])
def test_files_of_the_first_release_still_load(name):
    wanted = json.loads((SAVED / "answers.json").read_text())[name]
    np.testing.assert_allclose(answers(nnstat.load(SAVED / f"{name}.nnstat"), ROWS), wanted)


@pytest.mark.parametrize("field", ["support", "vectors", "counts", "coef", "intercept"])
def test_a_file_with_a_short_array_is_refused(field, tmp_path, monkeypatch):
    model = SVC().fit(*table())
    object.__setattr__(
        fitted(model).predictor.expansion,
        field,
        getattr(fitted(model).predictor.expansion, field)[..., 1:].copy(),
    )
    with pytest.raises(ValueError, match="inconsistent"):
        nnstat.save(model, tmp_path / "model.nnstat")
    with monkeypatch.context() as unchecked:
        unchecked.setattr("nnstat._store.codec.FileCodec.unpack_file", lambda codec, content: None)
        nnstat.save(model, tmp_path / "model.nnstat")
    with pytest.raises(ValueError, match="inconsistent"):
        nnstat.load(tmp_path / "model.nnstat")


def test_a_kernel_matrix_can_be_saved_but_a_kernel_function_cannot(tmp_path):
    K, y = np.eye(6) + 1, np.arange(6) % 2
    nnstat.save(SVC(kernel="precomputed").fit(K, y), tmp_path / "model.nnstat")
    assert nnstat.load(tmp_path / "model.nnstat").score(K, y) == 1
    with pytest.raises(ValueError, match="Cannot save kernel"):
        nnstat.save(SVC(kernel=np.inner).fit(K, y), tmp_path / "model.nnstat")
