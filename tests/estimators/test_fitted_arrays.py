"""No edit of a fitted attribute crashes the process, or parts a model from its file."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone

from nnstat import SVC, SVR, MLPClassifier, Perceptron, TableEncoder, load, save
from nnstat._model.planes import PlanePredictor

X = np.random.default_rng(0).normal(size=(90, 3))
LABELS = np.digitize(X[:, 0], [-0.5, 0.5])


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("kind", [SVC, SVR])
def test_a_kernel_machines_arrays_are_read_only(tmp_path, kind, form):
    model = kind(kernel="linear").fit(form(X), LABELS)
    expected = model.predict(X)
    save(model, tmp_path / "model.nnstat")
    copies = (
        load(tmp_path / "model.nnstat"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
    )
    for each in (model, *copies):
        for name in ("n_support_", "support_", "support_vectors_", "dual_coef_", "coef_"):
            value = getattr(each, name)
            is_sparse = scipy.sparse.issparse(value)
            for array in (value.data, value.indices, value.indptr) if is_sparse else [value]:
                with pytest.raises(ValueError, match="read-only"):
                    array[:] *= 100_000
            if is_sparse:
                value.indices = value.indices + 100_000
        np.testing.assert_array_equal(each.predict(X), expected)


def test_a_kernel_machines_intercept_may_be_shifted(tmp_path):
    model = SVR().fit(X, LABELS)
    expected = model.predict(X) + 1
    model.intercept_[:] += 1
    save(model, tmp_path / "model.nnstat")
    for each in (model, load(tmp_path / "model.nnstat")):
        np.testing.assert_allclose(each.predict(X), expected)


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: setattr(model, "classes_", np.arange(-5000, 3)),
        lambda model: setattr(model, "classes_", [0, 1]),
        lambda model: setattr(model, "encoder_", TableEncoder().fit(X[:, :2])),
        lambda model: model.encoder_.fit(np.tile(X, 500)),
    ],
    ids=["more classes", "fewer classes", "narrower encoder", "wider encoder"],
)
@pytest.mark.parametrize("model", [MLPClassifier((2,), solver="adam"), Perceptron()], ids=repr)
def test_attributes_of_other_shapes_are_refused(model, edit):
    edit(model := clone(model).partial_fit(X, LABELS, classes=[0, 1, 2]))
    with pytest.raises(ValueError, match="assigned"):
        model.predict(X)
    with pytest.raises(ValueError, match="assigned"):
        model.partial_fit(X, LABELS)


@pytest.mark.parametrize(
    ("name", "shape"), [("coef_", (9, 3)), ("coef_", (3, 1)), ("intercept_", 9)]
)
def test_planes_of_other_shapes_are_refused(name, shape):
    model = Perceptron().partial_fit(X, LABELS, classes=[0, 1, 2])
    setattr(model, name, np.ones(shape))
    with pytest.raises(ValueError, match="assigned"):
        model.partial_fit(X, LABELS)


def test_assigned_attributes_are_checked_once_for_each_shape(monkeypatch):
    model, checks, check = Perceptron().partial_fit(X, LABELS, [0, 1, 2]), [], PlanePredictor.check
    monkeypatch.setattr(PlanePredictor, "check", lambda *given: checks.append(check(*given)))
    model.classes_, model.coef_, model.intercept_ = ["a", "b", "c"], np.eye(3, dtype="f4"), 0
    assert model.predict(np.eye(3)).tolist() == ["a", "b", "c"]
    model.classes_[0], model.coef_[1:] = "z", model.coef_[[2, 1]]
    assert model.predict(np.eye(3)).tolist() == ["z", "c", "b"]
    assert len(checks) == 1
    model.classes_.append("d")
    for _ in range(2):
        with pytest.raises(ValueError, match="assigned"):
            model.predict(X)
