"""Outputs come back as they were written, cannot run as formulas, and are whole."""

import errno
import gzip
import os
import zipfile
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nnstat import read_table
from nnstat._files.atomic import check_destination
from nnstat._reading.writing import write_table

TABLE = pl.DataFrame(
    {"zip": ["01234", None], "x": [-1.5, 2e-9], "ok": [True, False], "day": [date(2024, 1, 2)] * 2}
)
FORMULAS = pl.DataFrame({"=name": ["=1+1", "@SUM(A1)", "-2+3", "-4.5", "a=b"], "n": [-1] * 5})


@pytest.mark.parametrize("packing", ["", ".gz", ".bz2", ".XZ"])
@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.parquet", "T.XLSX"])
@pytest.mark.parametrize("step", [1, 2])
def test_tables_round_trip(name, packing, step, tmp_path):
    write_table(TABLE.iter_slices(step), path := tmp_path / (name + packing))
    assert_frame_equal(read_table(path), TABLE)


@pytest.mark.parametrize(("name", "start"), [("t.tsv.gz", b"zip\tx"), ("t.2024.gz", b"zip,x")])
def test_a_compressed_file_has_the_format_that_its_name_gives(name, start, tmp_path):
    write_table([TABLE], tmp_path / name)
    assert gzip.decompress((tmp_path / name).read_bytes()).startswith(start)


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    write_table([FORMULAS], tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=name,n", "'=1+1,-1", "'@SUM(A1),-1", "'-2+3,-1", "-4.5,-1", "a=b,-1"]
    write_table([FORMULAS], tmp_path / "t.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")
    assert_frame_equal(read_table(tmp_path / "t.xlsx"), FORMULAS)


def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "t.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ValueError, match="No space left"):
        write_table([TABLE], tmp_path / "t.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(os.name != "posix", reason="a symbolic link needs a privilege on Windows")
def test_an_output_never_replaces_an_input(tmp_path):
    (tmp_path / "in.csv").write_text("x")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(ValueError, match="also an input"):
        check_destination(tmp_path / "link.csv", [tmp_path / "in.csv"])


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"\.parquet"):
        write_table([TABLE], tmp_path / "t.pdf")
