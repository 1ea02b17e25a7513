"""Past a limit, or without the memory, a job is refused in words before it starts."""

import gzip
import io
import zipfile

import numpy as np
import polars as pl
import pytest
import scipy.sparse

import nnstat
from nnstat import _memory

X = np.random.default_rng(0).normal(size=(6000, 2))
SIGNS = X[:, 0] > 0


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 50 * 2**20)


def workbook_with(row):
    plain, edited = io.BytesIO(), io.BytesIO()
    pl.DataFrame({"a": [1, 2], "b": ["u", "v"]}).write_excel(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(edited, "w") as book:
        for name in source.namelist():
            book.writestr(name, source.read(name).replace(b"</sheetData>", row + b"</sheetData>"))
    return edited.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(b"1,2\n" * 2**20, 1),
        lambda: b"1 1:1 40000:1\n" * 1000,
        lambda: workbook_with(b'<row r="9000"><c r="XFD9000"><v>1</v></c></row>'),
        lambda: workbook_with(b"<row><c><v>1</v></c></row>" * 600_000),
    ],
)
def test_a_file_that_would_not_fit_is_refused(make, little_memory):
    with pytest.raises(ValueError, match="this process has 50 MiB left"):
        nnstat.read_table(make())


def test_a_far_cell_that_is_only_formatted_takes_no_room(little_memory):
    book = workbook_with(b'<row r="9000"><c r="XFD9000" s="0"/></row>')
    assert nnstat.read_table(book).rows() == [(1, "u"), (2, "v")]


@pytest.mark.parametrize(
    ("model", "inputs", "y", "remedy"),
    [
        (nnstat.MLPClassifier((2000, 2000)), X, SIGNS, "Lower hidden_layer_sizes"),
        (nnstat.SVC(cache_size=1000), X, SIGNS, "Lower cache_size"),
        (nnstat.SVC(), X, np.arange(6000) % 1000, "Use LinearSVC"),
        (nnstat.SVC(), X, np.arange(6000) % 3000, "limit is 2,000 classes"),
        (nnstat.LinearSVC(), scipy.sparse.eye(6000, 10**9).tocsr(), SIGNS, "Drop the columns"),
        (nnstat.Perceptron(), scipy.sparse.eye(6000, 10**4), np.arange(6000) % 900, "900 planes"),
    ],
)
def test_a_fit_that_would_not_fit_is_refused(model, inputs, y, remedy, little_memory):
    with pytest.raises(ValueError, match=remedy):
        model.fit(inputs, y)


def test_classes_and_levels_have_limits(monkeypatch):
    with pytest.raises(ValueError, match="12,000 classes, and the limit is 10,000"):
        nnstat.TabularClassifier().fit(np.vstack([X, X]), np.arange(12_000))
    monkeypatch.setattr("nnstat._table.schema.MAX_LEVELS", 100)
    with pytest.raises(ValueError, match="'x0' has 6,000 levels"):
        nnstat.TableEncoder(categorical_features=[0]).fit(X)


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "usage", "prefix"),
    [
        ("0::/jobs/ours", "jobs", "memory.max", "memory.current", ""),
        ("4:memory:/ours", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    ],
)
def test_a_limit_on_any_enclosing_cgroup_counts(
    membership, folder, limit, usage, prefix, tmp_path, monkeypatch
):
    (group := tmp_path / folder).mkdir()
    (tmp_path / "membership").write_text(f"9:cpu:/\n{membership}\n")
    (group / limit).write_text("9000\n")
    (group / usage).write_text("5000\n")
    (group / "memory.stat").write_text(f"{prefix}active_file 200\n{prefix}inactive_file 30\n")
    monkeypatch.setattr(_memory, "_MEMBERSHIPS", tmp_path / "membership")
    monkeypatch.setattr(_memory, "_CGROUPS", tmp_path)
    assert _memory.available_bytes() == 4230
