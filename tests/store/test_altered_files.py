"""Files whose content was changed and signed again: each gives a working model or our own error."""

import copy
import functools
import itertools
import json
import operator
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from store.specimens import AMOUNT, KIND, SAVED, TABLE, answers

import nnstat
from nnstat._errors import InputError
from nnstat._estimators import MODULES
from nnstat._files.container import read_container, write_container
from nnstat._store import FORMAT_VERSION

pytestmark = pytest.mark.filterwarnings("ignore")

VALUES = [
    None,
    True,
    -1,
    0,
    1,
    3,
    10**6,
    2**70,
    0.5,
    {"float": "nan"},
    "",
    "date",
    [],
    {"array": "0"},
]
EDITS = [
    lambda parent, key: parent.pop(key),
    lambda parent, key: parent[key].append(parent[key][-1]),
    lambda parent, key: parent[key].reverse(),
    lambda parent, key: operator.setitem(parent, key, parent[key] + 1),
    *(
        functools.partial(lambda new, parent, key: operator.setitem(parent, key, new), v)
        for v in VALUES
    ),
]
SHAPE_EDITS = [
    lambda a: a[1:],
    lambda a: a[..., 1:],
    lambda a: a[:0],
    lambda a: np.concatenate([a, a]),
    lambda a: a[None],
    lambda a: a.sum(),
]
VALUE_EDITS = [lambda a: a[::-1], lambda a: a + 10**6, lambda a: -1 - a]
ARRAY_EDITS = [
    *SHAPE_EDITS,
    lambda a: a.T,
    *VALUE_EDITS,
    *(operator.methodcaller("astype", kind) for kind in "efdiqB?"),
]


def originals(folder):
    models = [
        nnstat.Perceptron(average=True, max_iter=2, standardize=True).fit(TABLE, KIND),
        nnstat.SVC(probability=True, standardize=True).fit(TABLE, KIND),
        nnstat.LinearSVC(probability=True, standardize=True).fit(TABLE, AMOUNT > 10),
        nnstat.SVR(kernel="poly", standardize=True).fit(TABLE, AMOUNT),
        nnstat.MLPRegressor(2, masks=[None, np.ones((2, 1))]).partial_fit(TABLE, AMOUNT),
    ]
    for model in models:
        nnstat.save(model, folder / f"{type(model).__name__}.nnstat")
    paths = sorted([*SAVED.glob("*.nnstat"), *folder.glob("*.nnstat")], key=lambda path: path.name)
    return [read_container(path, FORMAT_VERSION) for path in paths]


def places(node, path=()):
    """The path to each value in a tree, but only to the ends of long lists."""
    keys = (
        list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []
    )
    for key in keys if isinstance(node, dict) or len(keys) < 7 else (0, len(keys) - 1):
        yield (*path, key)
        yield from places(node[key], (*path, key))


def edited(content, path, edit):
    content = copy.deepcopy(content)
    try:
        edit(functools.reduce(operator.getitem, path[:-1], content), path[-1])
    except (AttributeError, TypeError, IndexError):  # The edit does not suit this kind of value.
        return None
    return content


def load_and_use(version, content, arrays, path):
    """Whether the file gave a model. It is signed as of its own version, or it would never."""
    write_container(path, version, content, arrays)
    try:
        model = nnstat.load(path)
        said = answers(model)
        if hasattr(model, "partial_fit"):
            y = np.resize(model.classes_, len(KIND)) if hasattr(model, "classes_") else AMOUNT
            model.partial_fit(TABLE, np.c_[y, y] if isinstance(model, nnstat.MDNRegressor) else y)
    except InputError:
        return False
    assert all(len(values) % 12 == 0 for values in said.values())
    return True


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("altered")


@pytest.fixture(scope="module")
def files(folder):
    return originals(folder)


def test_a_file_that_is_only_signed_again_gives_a_model(files, folder):
    assert {version for version, *_ in files} == set(range(1, FORMAT_VERSION + 1))
    assert all(load_and_use(*file, folder / "signed") for file in files)


@settings(max_examples=400)
@given(data=st.data())
def test_an_altered_tree_gives_a_model_or_our_error(data, files, folder):
    version, content, arrays = data.draw(st.sampled_from(files))
    path = data.draw(st.sampled_from(list(places(content))))
    if altered := edited(content, path, data.draw(st.sampled_from(EDITS))):
        load_and_use(version, altered, arrays, folder / "altered")


@settings(max_examples=200)
@given(data=st.data())
def test_an_altered_array_gives_a_model_or_our_error(data, files, folder):
    version, content, arrays = data.draw(st.sampled_from(files))
    key, edit = data.draw(st.sampled_from(sorted(arrays))), data.draw(st.sampled_from(ARRAY_EDITS))
    load_and_use(
        version, content, arrays | {key: np.array(edit(arrays[key]), order="C")}, folder / "altered"
    )


@pytest.mark.parametrize("name", ["TabularRegressor", "TabularClassifier"])
def test_a_kernel_member_is_refused_if_any_array_changes_its_shape_or_type(name, folder):
    version, content, arrays = read_container(SAVED / f"{name}.kernel.v3.nnstat", FORMAT_VERSION)
    groups = content["model"]["record"][1]["predictor"]["record"][1]["groups"]["tuple"]
    keys = re.findall(r'"array": "(\d+)"', json.dumps(groups[1]))
    assert len(keys) >= 10
    for key, edit in itertools.product(keys, [*SHAPE_EDITS, lambda a: a.astype("e")]):
        altered = arrays | {key: np.array(edit(arrays[key]), order="C")}
        assert not load_and_use(version, content, altered, folder / "altered"), key
    for key, edit in itertools.product(keys, VALUE_EDITS):
        altered = arrays | {key: np.array(edit(arrays[key]), order="C")}
        load_and_use(version, content, altered, folder / "altered")


@pytest.mark.parametrize("name", ["predict", "_check_loaded", "_needed", "coefs_"])
def test_a_file_cannot_replace_a_method_or_a_check(name, tmp_path):
    version, content, arrays = read_container(SAVED / "MLPRegressor.v1.nnstat", FORMAT_VERSION)
    content["model"]["estimator"][1][name] = []
    write_container(tmp_path / "m", version, content, arrays)
    with pytest.raises(InputError, match=name):
        nnstat.load(tmp_path / "m")


@pytest.mark.parametrize("part", ["parameters", "attributes"])
@pytest.mark.parametrize("name", ["predict", "_could_have_fitted", "_rules", "coefs_"])
def test_nor_can_a_file_of_the_present_format(part, name, tmp_path):
    version, content, arrays = read_container(SAVED / "MLPRegressor.v3.nnstat", FORMAT_VERSION)
    content[part][name] = []
    write_container(tmp_path / "m", version, content, arrays)
    with pytest.raises(InputError, match=name):
        nnstat.load(tmp_path / "m")


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.v3.nnstat")), ids=lambda path: path.stem)
def test_a_record_opens_only_in_the_class_that_fitted_it(path, tmp_path):
    version, content, arrays = read_container(path, FORMAT_VERSION)
    for name in MODULES.keys() - {content["estimator"]}:
        write_container(
            tmp_path / "m", version, content | {"estimator": name, "parameters": {}}, arrays
        )
        with pytest.raises(InputError, match="kind of model"):
            nnstat.load(tmp_path / "m")
