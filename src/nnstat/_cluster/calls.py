"""Running calls, which unlike started jobs can travel to another machine."""

import contextlib
import functools
import inspect
import pickle
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, TypeVar

from nnstat._cluster.connection import active_client, require_workers
from nnstat._errors import InputError
from nnstat._notices import listener
from nnstat._schedule import finish, one_blas_thread, run_for_results

T = TypeVar("T")

Call = functools.partial
"""A module's function with its arguments. It returns its result, or a job that does."""

_FAN_IN = 8
_POLL_SECONDS = 0.2


def run_calls(
    calls: Sequence[Call[Any]],
    n_jobs: int | None,
    task: str | None = None,
    on_result: Callable[[int, Any], None] = lambda number, result: None,
) -> list[Any]:
    """Each call's result, from the active cluster or else from `n_jobs` threads."""
    if not calls or (client := active_client()) is None:

        def job(number: int) -> Generator[float, None, Any]:
            result = yield from _as_job(calls[number])
            on_result(number, result)
            return result

        return run_for_results([job(number) for number in range(len(calls))], n_jobs, task)
    require_workers(client)
    with _explained(client):
        # One pickle holds a table once, however many calls use it. As part of a task, and unlike
        # scattered data, it outlives any worker.
        bundle = client.submit(pickle.loads, pickle.dumps(list(calls)), key=_key("nnstat-data"))
        if len(calls) > 1:
            next(_as_finished([bundle], None))
            client.replicate([bundle], n=len(calls))  # or the calls would crowd where it lies
        futures = [
            client.submit(_perform, bundle, number, key=_key("nnstat-work"))
            for number in range(len(calls))
        ]
        results = {}
        for number in _as_finished(futures, task):
            results[number] = futures[number].result()
            on_result(number, results[number])
    return [results[number] for number in range(len(calls))]


def at_once(count: int) -> float:
    """The share of `count` calls that are under way at one time. Threads take turns at all."""
    if not count or (client := active_client()) is None:
        return 1.0
    return 1 / -(-count // require_workers(client))


def summarise(
    summary_of: Callable[[Any, int], T], parts: Sequence[Any], join: Callable[..., T], task: str
) -> T:
    """Join the summaries of numbered parts, in order. On a cluster only the last one travels."""
    if (client := active_client()) is None:
        total = summary_of(parts[0], 0)
        for number, part in enumerate(parts[1:], 1):
            listener().progress(task, number / len(parts))
            total = join(total, summary_of(part, number))
        return total
    require_workers(client)
    with _explained(client):
        level = [
            client.submit(summary_of, part, number, key=_key("nnstat-part"))
            for number, part in enumerate(parts)
        ]
        while len(level) > 1:
            level = [
                client.submit(join, *level[start : start + _FAN_IN], key=_key("nnstat-join"))
                for start in range(0, len(level), _FAN_IN)
            ]
        return level[next(_as_finished(level, task))].result()


def _as_job(call: Call[Any]) -> Generator[float, None, Any]:
    result = call()
    return (yield from result) if inspect.isgenerator(result) else result


def _perform(calls: Sequence[Call[Any]], number: int) -> Any:
    with one_blas_thread():
        return finish(_as_job(calls[number]))


def _key(kind: str) -> str:
    return f"{kind}-{uuid.uuid4().hex}"


def _as_finished(futures: Sequence[Any], task: str | None) -> Iterator[int]:
    """The position of each future as it ends. A failure is raised, and cancels the rest."""
    import distributed

    waiting = {future: number for number, future in enumerate(futures)}
    try:
        while waiting:
            if task is not None:
                listener().progress(task, 1 - len(waiting) / len(futures))
            with contextlib.suppress(TimeoutError):
                distributed.wait(list(waiting), _POLL_SECONDS, "FIRST_COMPLETED")
            for future in [future for future in waiting if future.done()]:
                if future.status in ("error", "cancelled"):
                    future.result()
                yield waiting.pop(future)
    finally:
        for future in waiting:
            future.release()


@contextlib.contextmanager
def _explained(client: Any) -> Iterator[None]:
    from concurrent.futures import CancelledError

    import distributed
    from distributed.comm import CommClosedError

    try:
        with client.as_current(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    except distributed.KilledWorker as error:
        raise InputError(
            "One task has outlived several workers, which usually means that they run out of "
            "memory. Give them more (`dask worker --memory-limit`), or stream the table."
        ) from error
    except (CancelledError, CommClosedError, distributed.client.ClosedClientError) as error:
        raise InputError(
            "The Dask scheduler was lost, or it cancelled the work. Start it again; a fit with a "
            "checkpoint goes on from the members that had finished."
        ) from error
    except ImportError as error:
        raise InputError(
            f"A worker cannot run this ({error}). Install the same nnstat, with its dask extra, "
            "on the scheduler and on every worker."
        ) from error
