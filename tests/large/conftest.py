import numpy as np
import polars as pl
import pytest
from cli.conftest import cli  # noqa: F401

from nnstat._reading.sources import pieces, text
from nnstat._streaming import feed, row_cache, survey


def sales(rows, seed=0):
    """The amount is 2·price − size² + 1.5 in the east, with noise of 0.3."""
    random = np.random.default_rng(seed)
    price, size = random.normal(size=(2, rows)).round(4)
    region = random.choice(["east", "north", "west"], rows)
    amount = 2 * price - size**2 + 1.5 * (region == "east") + random.normal(0, 0.3, rows)
    return pl.DataFrame({"price": price, "size": size, "region": region, "amount": amount.round(4)})


@pytest.fixture(scope="session", name="sales")
def sales_fixture():
    return sales


@pytest.fixture
def miniature(monkeypatch):
    """Every bound of streaming shrunk, so that some thousand rows make a large table."""
    monkeypatch.setattr(survey, "MOST_ROWS", 2000)
    monkeypatch.setattr(pieces, "PIECE_CELLS", 8 * 1500)
    monkeypatch.setattr(text, "BLOCK_BYTES", 2**15)
    monkeypatch.setattr(row_cache, "_BLOCK_BYTES", 2**9)
    monkeypatch.setattr(row_cache, "_WINDOW_BYTES", 2**14)
    monkeypatch.setattr(feed, "_LEAST_BATCHES", 4)
    monkeypatch.setattr("nnstat._workflow.piecewise.SMALL_BYTES", 0)
    monkeypatch.setattr("nnstat._workflow.piecewise._MOST_ROWS", 600)
