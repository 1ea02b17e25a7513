"""The loops that Python runs on small tables give the bits of their compiled forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from nnstat._kernels import compiling
from nnstat._kernels.table import columns, screens
from nnstat._kernels.table.columns import read_only

LOOPS = (
    *(columns.summarize, columns.hash_rows, screens.mark_far_ends),
    *(screens.add_keys, screens.find_equal, screens.are_near),
)
COMPILED = {loop: compiling.kernel(loop.__wrapped__) for loop in LOOPS}


def agree(loop, *arguments):
    """Returns the arguments as the loop leaves them."""
    results = []
    for form in (COMPILED[loop], loop.__wrapped__):
        own = [a.copy() if getattr(a, "flags", 0) and a.flags.writeable else a for a in arguments]
        with np.errstate(all="ignore"):
            results.append([form(*own) or 0, *own])
    np.testing.assert_equal(*results)
    return own


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@given(data=st.data(), n_rows=st.sampled_from([3, 45]))
def test_python_and_the_compiled_loops_agree(dtype, data, n_rows):
    cells = st.floats(width=32) | st.floats(-2, 2, width=32) | st.sampled_from([0.0, 1.0])
    matrix = data.draw(arrays(dtype, (n_rows, 3), elements=cells))
    random = np.random.default_rng(n_rows)
    matrix[:, 1] += random.normal(size=n_rows)
    matrix, weights = read_only(matrix), read_only(random.integers(3, size=n_rows) * 0.7)
    low, high = agree(columns.summarize, matrix, weights, np.zeros((7, 3)))[2][:2]
    agree(screens.mark_far_ends, matrix, weights, low, high, *np.zeros((2, 3), bool), np.zeros(11))
    words = read_only(matrix[:, ::2].astype(float)).view(np.uint32)
    agree(columns.hash_rows, words, words)
    factors = random.integers(2**64, size=4, dtype=np.uint64)
    keys = agree(screens.add_keys, words, factors, np.zeros(n_rows, np.uint64))[2]
    agree(screens.find_equal, keys, np.zeros(n_rows, np.int64))
    agree(screens.are_near, words, factors, np.arange(2), n_rows // 2)


def test_a_loop_is_compiled_once_it_has_had_enough_work(monkeypatch):
    monkeypatch.setattr(compiling, "kernel", lambda _: lambda cells: "compiled")
    loop = compiling.patient_kernel(lambda cells: "interpreted")
    found = [loop(np.zeros((900, width))) for width in (10, 10, 10, 1)]
    assert found == ["interpreted", "interpreted", "compiled", "compiled"]
    assert compiling.patient_kernel(lambda cells: "interpreted")(np.zeros(1001)) == "compiled"
