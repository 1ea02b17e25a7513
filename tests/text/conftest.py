import numpy as np
import polars as pl
import pytest
from cli.conftest import cli  # noqa: F401
from large.conftest import miniature  # noqa: F401
from report.conftest import page_at  # noqa: F401

import nnstat

FILLERS = ["flat", "near", "the", "park", "station", "with", "a", "balcony", "kitchen", "view"]


def adverts(rows, seed=0):
    """Rent is 5 per square metre, 300 more if renovated and 200 less if noisy, with noise of 20."""
    random = np.random.default_rng(seed)
    area, (renovated, noisy) = (
        random.uniform(20, 120, rows).round(1),
        random.random((2, rows)) < 0.5,
    )
    notes = [
        " ".join(random.permutation([*random.choice(FILLERS, 4), "renovated" * a, "noisy" * b]))
        for a, b in zip(renovated.tolist(), noisy.tolist(), strict=True)
    ]
    rent = 5 * area + 300 * renovated - 200 * noisy + random.normal(0, 20, rows)
    return pl.DataFrame({"area": area, "note": notes, "rent": rent.round(1)})


def quick(kind=nnstat.TabularRegressor, **settings):
    usual = {"effort": "fast", "cv": 2, "n_jobs": 1, "random_state": 0, "text_features": ["note"]}
    return kind(**usual | settings)


@pytest.fixture(scope="session")
def model():
    return quick().fit(adverts(300), "rent")
