"""The kernels are also right when compiled for other processors.

`make test` checks the kernels whose layout depends on the vector width, at 2 and at 16 lanes, since
the host's own two dtypes lie between. `make processors` checks every kernel in both dtypes.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from nnstat._kernels import processor

TARGETS = {
    "avx2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"},
    "generic": {"NUMBA_CPU_NAME": "generic"},
    "512-bit tiles": {"_NNSTAT_VECTOR_BYTES": "64"},
}
BYTES = {"avx2": 32, "generic": 16, "512-bit tiles": 64}
LAYOUTS = (
    "(matrix_products or gathered or embeddings or (wide_layers and softmax) or few_rows or"
    " (whole_range and gaussian) or products_and_blocks or dual_solver or laplace)"
)
OTHER_DTYPE = {"avx2": "float64", "generic": "float32", "512-bit tiles": "float64"}
TESTS = Path(__file__).parents[1]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("file", ["kernels/test_against_numpy.py", "margin/test_kernels.py"])
def test_kernels_for(target, file):
    is_native = BYTES[target] == processor.VECTOR_BYTES and processor.IS_X86
    if is_native and target != "generic" and not os.environ.get("ALL_KERNELS"):
        pytest.skip("the other tests compile these very tiles for this processor")
    if target == "avx2" and "+avx2" not in processor.FEATURES.split(","):
        pytest.skip("this processor cannot run AVX2")
    arguments = ["-q", "-x", "-p", "no:cacheprovider", str(TESTS / file)]
    if not os.environ.get("ALL_KERNELS"):
        arguments += ["-k", f"{LAYOUTS} and not {OTHER_DTYPE[target]}"]
    program = (
        "import sys, pytest; from nnstat._kernels.processor import VECTOR_BYTES;"
        f"assert VECTOR_BYTES == {BYTES[target]};"
        f"sys.exit(pytest.main({arguments!r}))"
    )
    result = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | TARGETS[target],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
