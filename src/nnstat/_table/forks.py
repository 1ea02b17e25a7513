"""Never waiting for polars' threads in a forked process, which does not inherit them.

A series' casts, comparisons and indexing need no threads. Its expressions may.
"""

import os
import threading

import polars as pl

from nnstat._errors import InputError

_PATIENCE = 3.0  # seconds

_has_threads: bool | None = True
"""None after a fork, until that is found out: it depends on whether the parent had started them."""


def may_lack_threads() -> bool:
    """Whether to go the slower way round an expression, where there is one."""
    return not _has_threads


def require_polars_threads() -> None:
    """Call this before work on a series that polars may hand to its threads."""
    global _has_threads
    if _has_threads is None:
        # A frame hands its columns to the pool even if that has one thread, and a series does not.
        probe = threading.Thread(target=pl.DataFrame({"a": [0], "b": [0]}).reverse, daemon=True)
        probe.start()
        probe.join(_PATIENCE)
        _has_threads = not probe.is_alive()
    if not _has_threads:
        raise InputError(
            "This process was forked from one that had used polars, which would now hang on "
            "this table. Start workers with multiprocessing.get_context('spawn'), or load the "
            "model after the fork and leave polars unused before it.",
            kind="forked_process",
        )


def _forget() -> None:
    global _has_threads
    _has_threads = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
