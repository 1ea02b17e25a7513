import io
import json
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from nnstat._cli.app import run

QUICK = "--model mlp --set hidden_layer_sizes=4 --set max_iter=60 --set solver=lbfgs --set alpha=1"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def table(self):
        return pl.read_csv(io.StringIO(self.out))


def flats(rows=120, seed=0):
    """Rent is 10 per square metre, 200 more in the north, with noise of 20."""
    random = np.random.default_rng(seed)
    area, side = random.uniform(20, 120, rows).round(1), random.choice(["north", "south"], rows)
    rent = (10 * area + 200 * (side == "north") + random.normal(0, 20, rows)).round(1)
    dear = np.where(rent > 800, "yes", "no")
    return pl.DataFrame({"area": area, "side": side, "rent": rent, "dear": dear})


@pytest.fixture
def table():
    return flats()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that has flats.csv and new.csv. QUICK is a small model."""
    monkeypatch.chdir(tmp_path)
    flats().write_csv("flats.csv")
    flats(30, seed=1).write_csv("new.csv")

    def command(line, *more, status=0):
        outcome = Outcome(run([*line.replace("QUICK", QUICK).split(), *more]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return command
