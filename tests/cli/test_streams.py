"""Closed streams, broken pipes, terminals, full disks and names that are not UTF-8."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from cli.conftest import QUICK, flats
from polars.testing import assert_frame_equal

import nnstat

FIT = f"fit flats.csv --target rent {QUICK}"

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell and devices")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full or names of any bytes")


def shell(line, **streams):
    command = ["sh", "-c", f'exec "$0" -m nnstat {line}', sys.executable]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(command, text=True, timeout=300, **streams)


@pytest.fixture
def unread():
    """A pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture
def in_pieces(monkeypatch):
    monkeypatch.setattr("nnstat._workflow.piecewise.SMALL_BYTES", 0)
    monkeypatch.setattr("nnstat._workflow.piecewise._MOST_ROWS", 2000)


def test_a_model_is_saved_though_nobody_reads(cli, unread):
    assert shell(FIT, stdout=unread, stderr=unread).returncode == 0
    assert shell(f"{FIT} --output closed.nnstat <&- >&- 2>&-").returncode == 0
    for name in ("flats.nnstat", "closed.nnstat"):
        assert nnstat.load(name).score(flats(seed=2), "rent") > 0.9


def test_closed_output_is_an_error_only_for_a_result_that_goes_there(cli):
    cli(FIT)
    for line in ("--version", "predict flats.nnstat new.csv"):
        done = shell(f"{line} >&-")
        assert done.returncode == 2
        assert done.stderr.startswith("Error: Standard output is closed")
    assert shell("predict flats.nnstat new.csv --output p.csv >&-").returncode == 0
    assert pl.read_csv("p.csv").height == 30


def test_a_mistake_keeps_its_status_without_standard_error(cli, unread):
    done = shell("inspect - <&- 2>&-")
    assert (done.returncode, done.stdout) == (2, "")
    assert shell("--no-such-flag", stderr=unread).returncode == 2


def test_a_model_that_a_pipe_did_not_take_is_a_failure(cli, unread):
    assert "Broken pipe" in cli(f"{FIT} --output /dev/fd/{unread}", status=2).err


def test_control_characters_are_escaped_on_a_terminal_only(cli, table):
    import pty

    red = "\x1b[31m"
    table.with_columns(dear=red + pl.col("dear"), note=pl.lit("a\x9bb")).write_csv("flats.csv")
    cli("fit flats.csv --target dear QUICK")
    pl.read_csv("flats.csv").head(4).write_csv("few.csv")
    line = "predict flats.nnstat few.csv --keep note"
    piped = cli(line).out
    assert all(text in piped for text in (f"p_{red}no", f",{red}yes,", "a\x9bb"))
    expected = piped.replace("\x1b", r"\x1b").replace("\x9b", r"\x9b").splitlines()
    screen, terminal = pty.openpty()
    with open(screen, encoding="utf-8") as shown, open(terminal, "wb"):
        assert shell(line, stdout=terminal).returncode == 0
        cli(line, "--output", os.ttyname(terminal))
        lines = [shown.readline().rstrip() for _ in 2 * expected]
    assert lines == 2 * expected


@linux
@pytest.mark.usefixtures("in_pieces")
def test_a_full_disk_is_named_for_every_kind_of_file(cli):
    cli(FIT)
    flats(9000).write_parquet("long.parquet")
    predict = "predict flats.nnstat long.parquet --output"
    lines = dict.fromkeys(("parquet", "csv", "csv.gz", "xlsx"), predict)
    for suffix, line in (lines | {"nnstat": f"{FIT} --output"}).items():
        os.symlink("/dev/full", name := f"full.{suffix}")
        assert f"Cannot write '{name}': No space left" in cli(line, name, status=2).err


@pytest.mark.usefixtures("in_pieces")
def test_parquet_is_written_in_pieces_without_the_unstable_call(cli, monkeypatch):
    cli(FIT)
    flats(5000).write_parquet("long.parquet")
    line = "predict flats.nnstat long.parquet --keep side --output"
    cli(line, "with.parquet")
    monkeypatch.delattr("polars.io.plugins.register_io_source")
    cli(line, "without.parquet")
    assert_frame_equal(pl.read_parquet("without.parquet"), pl.read_parquet("with.parquet"))
    assert pl.read_parquet("with.parquet")["side"].equals(flats(5000)["side"])


@linux
def test_parquet_is_read_under_a_name_that_is_not_utf8(cli):
    cli(FIT)
    (folder := Path(os.fsdecode(b"caf\xe9"))).mkdir()
    with open(folder / "part.parquet", "wb") as stream:
        flats(30, seed=1).write_parquet(stream)
    expected = cli("predict flats.nnstat new.csv").out
    assert cli("predict flats.nnstat", str(folder)).out == expected
    os.renames(folder, f"keyed/shop={folder}")
    assert "is not UTF-8. Rename it." in cli("predict flats.nnstat keyed", status=2).err
