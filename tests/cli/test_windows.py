"""What Windows does in its own way: broken pipes, the null device, and files that are open."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import nnstat

FIT = "fit flats.csv --target rent QUICK"


def program(line, stdout):
    command = [sys.executable, "-m", "nnstat", *line.split()]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=300)


def test_a_reader_that_has_gone_is_no_error(cli):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as unread:
        fit = "fit flats.csv --target rent --model mlp --set hidden_layer_sizes=2"
        for line in (fit, "predict flats.nnstat new.csv"):
            done = program(line, unread)
            assert done.returncode == 0, done.stderr
    assert isinstance(nnstat.load("flats.nnstat"), nnstat.MLPRegressor)


def test_the_null_device_is_not_taken_for_standard_output(cli):
    cli(FIT)
    done = program(f"predict flats.nnstat new.csv --output {os.devnull}", subprocess.PIPE)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to replace an open file")
def test_an_output_that_another_program_has_open_is_named(cli):
    cli(FIT)
    Path("p.csv").write_text("earlier")
    with open("p.csv"):
        error = cli("predict flats.nnstat new.csv --output p.csv", status=2).err
    assert "Cannot write 'p.csv'" in error and "has it open" in error
    assert Path("p.csv").read_text() == "earlier" and not list(Path().glob("*.part"))
