"""The rules of the architecture that import-linter and ruff do not check."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import scipy.special
from store.specimens import SAVED

import nnstat
from nnstat._estimators import MODULES
from nnstat._files.records import RECORDS
from nnstat._model.record import Predictor
from nnstat._onnx.models import FORMS
from nnstat._store import PREDICTORS


@pytest.fixture(scope="module")
def nodes():
    paths = Path(nnstat.__file__).parent.rglob("*.py")
    return [(p, node) for p in paths for node in ast.walk(ast.parse(p.read_text("utf-8")))]


def test_no_two_classes_share_a_name(nodes):
    names = Counter(node.name for _, node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_warning_has_a_kind(nodes):
    """One that is passed on as a variable has been given its kind where it was made."""
    calls = [(p, n) for p, n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "warn"]
    worded = [(p, n) for p, n in calls if not isinstance(n.args[0], ast.Name)]
    assert len(worded) > 30
    assert [f"{p}:{n.lineno}" for p, n in worded if "kind=" not in ast.unparse(n)] == []


@pytest.mark.parametrize("name", MODULES)
def test_an_estimator_is_made_of_few_classes(name):
    assert sum(c.__module__.startswith("nnstat") for c in getattr(nnstat, name).__mro__) <= 5


def test_every_predictor_has_its_onnx_form():
    stored = {record for record in RECORDS.values() if issubclass(record, Predictor)}
    assert stored == set(FORMS) == set(PREDICTORS)


def test_a_record_is_read_and_predicts_without_scikit_learn():
    script = """
import sys
from nnstat._store import read_model

for path in sys.argv[1:]:
    model = read_model(path).record
    assert len(model.predict(model.encoding.typical_rows())) > 0
assert not {"sklearn", "matplotlib"} & sys.modules.keys()
"""
    paths = [path for path in SAVED.glob("*.nnstat") if "TableEncoder" not in path.name]
    subprocess.run([sys.executable, "-c", script, *paths], check=True)


def test_each_name_that_is_taken_from_scipy_on_first_use_exists(nodes):
    imports = [n for _, n in nodes if isinstance(n, ast.ImportFrom) and n.module == "nnstat._scipy"]
    names = {alias.name for node in imports for alias in node.names}
    assert names - set(dir(scipy.special)) == {"issparse"}
