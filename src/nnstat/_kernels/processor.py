"""What the processor that Numba compiles for can do."""

import os
import platform

import llvmlite.binding as llvm
from numba.core import codegen, config

NAME: str = config.CPU_NAME or llvm.get_host_cpu_name()
FEATURES: str = (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def _vector_bytes() -> int:
    # LLVM splits vectors that are too wide, so tests can run AVX-512's tiles on any processor.
    if forced := os.environ.get("_NNSTAT_VECTOR_BYTES"):
        return int(forced)
    features = FEATURES.split(",")
    return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


VECTOR_BYTES = _vector_bytes()
REGISTERS = 16 if IS_X86 and VECTOR_BYTES < 64 else 32
