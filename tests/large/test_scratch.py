import os
import tempfile
from types import SimpleNamespace

import psutil
import pytest

from nnstat._files import scratch


@pytest.mark.parametrize(
    ("fstype", "is_chosen", "has_other", "expected"),
    [
        ("tmpfs", False, True, "/var/tmp"),
        ("ext4", False, True, "/tmp"),
        ("tmpfs", True, True, "/tmp"),
        ("tmpfs", False, False, "/tmp"),
    ],
)
def test_a_folder_in_memory_gives_way_to_one_on_a_disk(
    monkeypatch, fstype, is_chosen, has_other, expected
):
    def mounts(all):
        assert has_other, "there is no choice to make, as on Windows"
        return [SimpleNamespace(mountpoint="/tmp", fstype=fstype)]

    monkeypatch.setattr(psutil, "disk_partitions", mounts)
    monkeypatch.setattr(tempfile, "gettempdir", lambda: "/tmp")
    monkeypatch.setattr(os, "access", lambda path, mode: has_other)
    monkeypatch.delenv("TMPDIR", raising=False)
    if is_chosen:
        monkeypatch.setenv("TMPDIR", "/tmp")
    assert scratch._folder() == expected
