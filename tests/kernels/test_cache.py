import os
import subprocess
import sys

import pytest

from nnstat._kernels import cache

PROGRAM = """
import numpy as np
from nnstat._kernels.compiling import kernel
from nnstat._kernels.table.columns import summarize
out = np.zeros((7, 1))
kernel(summarize.__wrapped__)(np.array([[1], [3]], "{dtype}"), np.ones(2), out)
print(out[3, 0])
"""


def start(dtype, **environment):
    command = [sys.executable, "-c", PROGRAM.format(dtype=dtype)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | environment, text=True, **pipes)


def test_two_first_runs_at_once_fill_one_cache_and_say_so_only_then(tmp_path):
    for first in (True, False):
        for process in [start(dtype, NUMBA_CACHE_DIR=str(tmp_path)) for dtype in "fd"]:
            out, err = process.communicate()
            assert out == "2.0\n"
            assert ("compiling" in err) == first


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX owners and permissions")
def test_without_a_usable_home_the_cache_goes_to_a_private_temporary_folder(tmp_path):
    (blocked := tmp_path / "a file").touch()
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))
    assert start("d", TMPDIR=str(tmp_path), **places).communicate()[0] == "2.0\n"
    assert list(tmp_path.glob("nnstat-*/**/*.nbc"))


def test_an_edit_to_any_source_of_a_subpackage_changes_its_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_CHOSEN_BY_USER", str(tmp_path))
    folders = set()
    for text in ("x = 1", "x = 2"):
        (tmp_path / "callee.py").write_text(text)
        folders.add(cache.folder_for.__wrapped__(tmp_path))
    assert len(folders) == 2


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ("*.nb[ic]", lambda data: data[:40]),
        ("*.nbc", lambda data: b""),
        ("*.nbc", lambda data: data[:200] + bytes(2000) + data[2200:]),
    ],
    ids=["cut short", "empty", "zeros inside"],
)
def test_damaged_files_are_compiled_again_once(tmp_path, files, damage):
    start("d", NUMBA_CACHE_DIR=str(tmp_path)).communicate()
    for path in tmp_path.rglob(files):
        path.write_bytes(damage(path.read_bytes()))
    for first in (True, False):
        out, err = start("d", NUMBA_CACHE_DIR=str(tmp_path)).communicate()
        assert out == "2.0\n"
        assert ("compiling" in err) == first
