"""`save` writes nothing that `load` refuses."""

import numpy as np
import polars as pl
import pytest

from nnstat import SVC, LinearSVC, MLPClassifier, Perceptron, load, save
from nnstat._files import container

X = np.random.default_rng(0).normal(size=(100, 2))
LABELS = (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize(
    ("model", "name", "value", "words"),
    [
        (SVC(), "C", -1, "'C' parameter"),
        (MLPClassifier((2,)), "solver", "newton", "'solver' parameter"),
        (LinearSVC(), "coef_", np.ones((1, 3)), "coef"),
        (SVC(), "classes_", ["a", "b", "c"], "class|support"),
        (SVC(), "predict", 3, "predict"),
        (SVC(), "spare", SVC().fit(X, LABELS).set_params(tol=0), "'tol' parameter"),
    ],
)
def test_a_model_that_would_not_load_leaves_the_old_file(tmp_path, model, name, value, words):
    save(model.fit(X, LABELS), path := tmp_path / "model.nnstat")
    before = path.read_bytes()
    setattr(model, name, value)
    with pytest.raises(ValueError, match=words):
        save(model, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize("dtype", [">i4", ">u2", ">f8"])
def test_big_endian_arrays_come_back(tmp_path, dtype):
    model = SVC().fit(X, LABELS.astype(dtype))
    model.spare = np.arange(3).astype(dtype)
    save(model, tmp_path / "model.nnstat")
    loaded = load(tmp_path / "model.nnstat")
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    assert loaded.spare.tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", [LinearSVC, Perceptron])
def test_assigned_attributes_come_back(tmp_path, kind):
    model = kind().fit(X, LABELS)
    model.coef_, model.classes_ = model.coef_.astype("f4"), ["no", "yes"]
    save(model, tmp_path / "model.nnstat")
    assert load(tmp_path / "model.nnstat").predict(X).tolist() == model.predict(X).tolist()


def test_too_much_text_is_refused_with_its_place(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "_MOST_HEADER_BYTES", 100_000)
    short, long = ["a", "b"] * 2, ["a" * 51_000, "b" * 51_000] * 2
    model = LinearSVC().fit(pl.DataFrame({"f": short, "g": long}), short)
    with pytest.raises(ValueError, match=r"limit .* 100,000\. Column 'g'") as refusal:
        save(model, tmp_path / "model.nnstat")
    assert refusal.value.column == "g"
    with pytest.raises(ValueError, match="classes"):
        save(LinearSVC().fit(pl.DataFrame({"f": short}), long), tmp_path / "model.nnstat")
    assert not list(tmp_path.iterdir())
