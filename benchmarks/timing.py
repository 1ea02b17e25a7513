"""Fair timing: contestants take turns in one process, on the same number of threads."""

import os
import platform
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_FORCED_KERNEL = () if "NUMBA_CPU_NAME" in os.environ else ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
"""BLAS gets the processor's best kernel, unless ours are held back too."""


def restart_on_one_core() -> None:
    """Libraries read their thread limits when imported, so start again with them set."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if any(os.environ.get(name) != "1" for name in _THREADS) or os.environ.keys() & _FORCED_KERNEL:
        environment = {key: value for key, value in os.environ.items() if key not in _FORCED_KERNEL}
        environment |= dict.fromkeys(_THREADS, "1")
        environment["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def interleaved(runs: dict[str, Callable[[], Any]], rounds: int) -> dict[str, tuple[float, Any]]:
    """Each contestant's median seconds over the rounds, and its last result."""
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    results = {}
    for _ in range(rounds):
        for name, run in runs.items():
            began = time.perf_counter()
            results[name] = run()
            seconds[name].append(time.perf_counter() - began)
    return {name: (statistics.median(seconds[name]), results[name]) for name in runs}


def machine() -> str:
    from threadpoolctl import threadpool_info

    from nnstat._kernels import processor

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((x.split(":")[1].strip() for x in lines if "model name" in x), platform.machine())
    kernels = {pool["architecture"] for pool in threadpool_info() if pool.get("architecture")}
    return (
        f"{name} ({processor.NAME}, {8 * processor.VECTOR_BYTES}-bit vectors), "
        f"BLAS kernel {', '.join(sorted(kernels)) or 'unknown'}"
    )


def print_table(titles: list[str], rows: list[list[Any]]) -> None:
    """As Markdown, ready for the manual."""
    print()
    for row in (titles, ["---"] * len(titles), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
