import os
import signal

os.environ.setdefault("MPLBACKEND", "Agg")

import numpy as np
import pytest
from hypothesis import settings

import nnstat

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def weighed_penguins():
    return nnstat.datasets.load_penguins().drop_nulls("body_mass_g")


@pytest.fixture
def rng():
    """A generator of the test's own. Modules draw their tables from seed 0, so this is another."""
    return np.random.default_rng(1)


@pytest.fixture
def interruptible():
    """Ctrl-C raises KeyboardInterrupt, here and in any program that the test starts.

    A shell's background job ignores SIGINT, and its children inherit that. A signal that has a
    handler is instead reset to its default in a new program.
    """
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def pytest_collection_modifyitems(items):
    """Spread the few very long tests, so that no worker is left alone with them at the end."""
    long = [item for item in items if item.path.name == "test_processors.py"]
    rest = [item for item in items if item not in long]
    halves = [long[0::2] + rest[: len(rest) // 2], long[1::2] + rest[len(rest) // 2 :]]
    items[:] = halves[0] + halves[1]
