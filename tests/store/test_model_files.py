import errno
import json
import os
import pickle

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.pipeline import make_pipeline
from store import specimens
from store.specimens import AMOUNT, KIND, SAVED, TABLE, answers

import nnstat
from nnstat._errors import InputError
from nnstat._files.codec import Codec
from nnstat._files.container import read_container, write_container
from nnstat._store import FORMAT_VERSION

pytestmark = pytest.mark.filterwarnings("ignore::nnstat.NnstatWarning")

FILES = sorted(SAVED.glob("*.nnstat"))
SMALL = SAVED / "MLPClassifier.v1.nnstat"


def assert_answers(found, expected):
    for method, values in expected.items():
        if isinstance(values[0], float):
            assert_allclose(found[method], values, rtol=1e-4, atol=1e-5)
        else:
            assert found[method] == values


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_released_file_opens_and_says_what_it_said(path):
    assert_answers(answers(nnstat.load(path)), json.loads(path.with_suffix(".json").read_text()))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_released_files_with_special_parts_open_whole_and_can_be_saved_again(version, tmp_path):
    for name, (_, X) in specimens.special().items():
        path = SAVED / "special" / f"{name}.v{version}.nnstat"
        expected = json.loads(path.with_suffix(".json").read_text())
        nnstat.save(model := nnstat.load(path), tmp_path / "m")
        for each in (model, nnstat.load(tmp_path / "m")):
            assert_answers(answers(each, X), expected["answers"])
            found = specimens.attributes(each)
            assert found.keys() == expected["attributes"].keys()
            for key, value in expected["attributes"].items():
                check = assert_allclose if np.asarray(value).dtype == float else assert_array_equal
                check(found[key], value)


def test_a_released_file_keeps_its_masks():
    model = nnstat.load(SAVED / "special" / "masked_counts.v2.nnstat")
    assert nnstat.theory.capacity(model).n_parameters == model.masks[0].sum() + 2 + 2 + 1


def test_each_estimator_round_trips_and_has_a_file_of_the_present_format(tmp_path):
    for model in [*specimens.fitted(), *specimens.blended()]:
        assert SAVED / f"{type(model).__name__}.v{FORMAT_VERSION}.nnstat" in FILES
        nnstat.save(model, tmp_path / "m")
        for copy in (nnstat.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
            assert answers(copy) == answers(model)
            assert copy.get_params() == model.get_params()
            assert copy.columns_.equals(model.columns_)
            assert vars(copy).keys() == vars(model).keys()


def test_a_released_file_goes_on_learning():
    model = nnstat.load(SMALL).partial_fit(TABLE, KIND)
    assert model.n_iter_ == 2 and model.loss_curve_[1] < model.loss_curve_[0]


@pytest.mark.parametrize(
    "y", [KIND, KIND.astype(object), AMOUNT > 10, (AMOUNT > 10) * -3, (AMOUNT > 10) * 2.0]
)
def test_classes_keep_their_type(y, tmp_path):
    model = nnstat.MLPClassifier((), alpha=1.0, class_weight={y[0]: 2}).fit(TABLE, y)
    nnstat.save(model, tmp_path / "m")
    assert_array_equal(
        nnstat.load(tmp_path / "m").predict(TABLE), model.predict(TABLE), strict=True
    )


@pytest.mark.parametrize(
    "cv",
    [
        KFold(2, shuffle=True, random_state=1),
        RepeatedKFold(n_splits=2, n_repeats=1, random_state=1),
        list(KFold(2).split(AMOUNT)),
    ],
)
def test_folds_and_generators_among_the_parameters_survive(cv, tmp_path):
    model = nnstat.TabularRegressor(effort="fast", cv=cv, random_state=np.random.RandomState(0))
    nnstat.save(model.fit(TABLE, AMOUNT), tmp_path / "m")
    assert answers(clone(nnstat.load(tmp_path / "m")).fit(TABLE, AMOUNT)) == answers(
        model.fit(TABLE, AMOUNT)
    )


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text()


@given(
    st.recursive(
        leaves,
        lambda v: st.lists(v) | st.tuples(v, v) | st.dictionaries(st.text() | st.integers(), v),
        max_leaves=8,
    )
)
def test_plain_values_round_trip(value):
    assert repr(
        Codec().unpack(json.loads(json.dumps(Codec().pack(value), allow_nan=False)))
    ) == repr(value)


@given(at=st.integers(0, 10**6), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(at, byte, cut, tmp_path_factory):
    data, path = bytearray(SMALL.read_bytes()), tmp_path_factory.getbasetemp() / "damaged"
    at %= len(data)
    data[at] = byte
    path.write_bytes(data[:at] if cut else data)
    try:
        model = nnstat.load(path)
    except InputError as error:
        assert ("truncated" if cut and at > 30 else "model") in str(error)
    else:
        assert not cut and answers(model) == answers(nnstat.load(SMALL))


def test_each_kind_of_wrong_file_is_told_apart(tmp_path):
    path, data = tmp_path / "m", SMALL.read_bytes()

    def refused(message):
        with pytest.raises(ValueError, match=message):
            nnstat.load(path)

    refused("no model file")
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    refused("altered")
    path.write_bytes(pickle.dumps([1]))
    refused("not an nnstat model")
    safetensors.numpy.save_file({"w": np.ones(2)}, path, {"format": "pt"})
    refused("not an nnstat model")
    write_container(path, FORMAT_VERSION + 1, {}, {})
    refused("Upgrade nnstat")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('"hidden": {"tuple": [3]}', '"hidden": {"tuple": [300]}'),
        ('"activation": "relu"', '"activation": "eval"'),
        ('["MLPClassifier"', '["read_table"'),
        ('"_multilabel"', '"_other"'),
        ('"kind": "boolean"', '"kind": "text"'),
    ],
)
def test_parts_that_do_not_fit_are_refused_even_with_a_right_checksum(before, after, tmp_path):
    version, content, arrays = read_container(SMALL, FORMAT_VERSION)
    assert before in json.dumps(content)
    write_container(
        tmp_path / "m", version, json.loads(json.dumps(content).replace(before, after)), arrays
    )
    with pytest.raises(ValueError, match="no model that this nnstat can use"):
        nnstat.load(tmp_path / "m")


def test_a_failed_save_leaves_the_earlier_file_whole_and_no_other(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "m").write_text("earlier")
    with pytest.raises(NotFittedError):
        nnstat.save(nnstat.MLPRegressor(), path)
    with pytest.raises(ValueError, match="not a Pipeline"):
        nnstat.save(make_pipeline(nnstat.load(SMALL)), path)
    with pytest.raises(ValueError, match="no folder"):
        nnstat.save(nnstat.load(SMALL), tmp_path / "absent" / "m")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        nnstat.save(nnstat.load(SMALL), path)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("m", "earlier")]
