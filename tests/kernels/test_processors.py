"""The kernels are also right when compiled for other processors."""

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
TESTS = Path(__file__).parents[1]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("file", ["kernels/test_against_numpy.py", "margin/test_kernels.py"])
def test_kernels_for(target, file):
    if BYTES[target] == processor.VECTOR_BYTES and processor.IS_X86 and target != "generic":
        pytest.skip("the other tests compile these very tiles for this processor")
    if target == "avx2" and "+avx2" not in processor.FEATURES.split(","):
        pytest.skip("this processor cannot run AVX2")
    program = (
        "import sys, pytest; from nnstat._kernels.processor import VECTOR_BYTES;"
        f"assert VECTOR_BYTES == {BYTES[target]};"
        f"sys.exit(pytest.main(['-q', '-x', '-p', 'no:cacheprovider', {str(TESTS / file)!r}]))"
    )
    result = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | TARGETS[target],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
