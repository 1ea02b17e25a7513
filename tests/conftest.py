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


def pytest_collection_modifyitems(items):
    """Spread the few very long tests, so that no worker is left alone with them at the end."""
    long = [item for item in items if item.path.name == "test_processors.py"]
    rest = [item for item in items if item not in long]
    halves = [long[0::2] + rest[: len(rest) // 2], long[1::2] + rest[len(rest) // 2 :]]
    items[:] = halves[0] + halves[1]
