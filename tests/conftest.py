import os

os.environ.setdefault("MPLBACKEND", "Agg")

import pytest
from hypothesis import settings

import nnstat

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def weighed_penguins():
    return nnstat.datasets.load_penguins().drop_nulls("body_mass_g")
