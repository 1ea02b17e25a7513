"""Finding the cluster that joblib points to, and connecting to one by its address."""

import contextlib
import itertools
import logging
import sys
from collections.abc import Iterator
from typing import Any

from nnstat._errors import InputError
from nnstat._progress import listener

CONNECT_SECONDS = 4
WORKER_SECONDS = 10


def active_client() -> Any:
    """The client of `joblib.parallel_config(backend="dask")`, or None.

    Work that is on a worker already, as a fit inside a grid search is, stays there.
    """
    if "distributed" not in sys.modules or present_worker() is not None:
        return None
    import joblib

    return getattr(joblib.parallel.get_active_backend()[0], "client", None)


def present_worker() -> Any:
    """The worker whose task this thread runs, or None."""
    if "distributed" in sys.modules:
        with contextlib.suppress(ValueError):
            return sys.modules["distributed"].get_worker()
    return None


def default_cluster() -> contextlib.AbstractContextManager[Any]:
    """Within this, work goes where a Dask collection's would: to the default client, if any."""
    if "distributed" in sys.modules and active_client() is None and present_worker() is None:
        import joblib

        with contextlib.suppress(ValueError):
            client = sys.modules["distributed"].default_client()
            return joblib.parallel_config(backend="dask", client=client)
    return contextlib.nullcontext()


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Within this, work goes to the cluster whose scheduler is at `address`, if one is given."""
    if address is None:
        yield
        return
    import joblib

    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask, which is not installed. Install nnstat with its dask extra, "
            'as in pip install "nnstat[dask]", here and on every worker.',
            kind="missing_extra",
        ) from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures reach us as errors
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at '{address}' ({error}). Start one with `dask "
            "scheduler`, and give the address that it prints, such as tcp://10.0.0.5:8786.",
            kind="unreachable_cluster",
        ) from error
    with contextlib.closing(client), joblib.parallel_config(backend="dask", client=client):
        require_workers(client)
        yield


def require_workers(client: Any) -> int:
    """The number of threads in the cluster, once it has a worker."""
    if not client.nthreads():
        demand = client.submit(int, pure=False)  # An adaptive cluster grows only for a task.
        try:
            _await_a_worker(client)
        finally:
            demand.release()
    return max(1, sum(client.nthreads().values()))


def _await_a_worker(client: Any) -> None:
    """A cluster that has asked for workers, as of a batch queue, is given its time."""
    for attempt in itertools.count():
        with contextlib.suppress(TimeoutError):
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
            return
        if not getattr(client.cluster, "plan", None):
            address = client.scheduler.address
            raise InputError(
                f"The Dask scheduler at '{address}' has no workers. Start some with `dask worker "
                f"{address}`, or give an adaptive cluster a minimum of 1.",
                kind="no_workers",
            )
        if not attempt:
            listener().note("nnstat is waiting for the Dask cluster's workers to start.")
