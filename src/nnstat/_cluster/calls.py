"""Running calls, which unlike started jobs can travel to another machine."""

import contextlib
import functools
import inspect
import pickle
import uuid
import warnings
import weakref
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class _Bundle:
    """Dask would send a list item by item, each with its own copy of the table."""

    calls: Sequence[Call[Any]]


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
    import cloudpickle

    require_workers(client)
    with _submitting(client) as submit:
        # One pickle holds a table once, however many calls use it. As part of a task, and unlike
        # scattered data, it outlives any worker.
        bundle = submit("data", pickle.loads, cloudpickle.dumps(_Bundle(calls)))
        if len(calls) > 1:
            next(_as_finished([bundle], None))
            # The calls would crowd where it lies. A worker may die meanwhile, and that is no harm.
            with contextlib.suppress(Exception):
                client.replicate([bundle], n=len(calls))
        futures = [submit("work", _perform, bundle, number) for number in range(len(calls))]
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
    with _submitting(client) as submit:
        level = [submit("part", summary_of, part, number) for number, part in enumerate(parts)]
        while len(level) > 1:
            starts = range(0, len(level), _FAN_IN)
            level = [submit("join", join, *level[start : start + _FAN_IN]) for start in starts]
        return level[next(_as_finished(level, task))].result()


def _as_job(call: Call[Any]) -> Generator[float, None, Any]:
    result = call()
    return (yield from result) if inspect.isgenerator(result) else result


def _perform(bundle: _Bundle, number: int) -> Any:
    with one_blas_thread():
        return finish(_as_job(bundle.calls[number]))


def _as_finished(futures: Sequence[Any], task: str | None) -> Iterator[int]:
    """The position of each future as it ends. A failure is raised."""
    import distributed

    waiting = {future: number for number, future in enumerate(futures)}
    while waiting:
        if task is not None:
            listener().progress(task, 1 - len(waiting) / len(futures))
        with contextlib.suppress(TimeoutError):
            distributed.wait(list(waiting), _POLL_SECONDS, "FIRST_COMPLETED")
        for future in [future for future in waiting if future.done()]:
            if future.status in ("error", "cancelled"):
                future.result()
            yield waiting.pop(future)


@contextlib.contextmanager
def _submitting(client: Any) -> Iterator[Callable[..., Any]]:
    """A way to submit tasks, none of which outlasts the context. Failures come out in words."""
    from concurrent.futures import CancelledError

    import distributed
    from distributed.comm import CommClosedError

    futures: weakref.WeakSet[Any] = weakref.WeakSet()

    def submit(kind: str, *call: Any) -> Any:
        futures.add(future := client.submit(*call, key=f"nnstat-{kind}-{uuid.uuid4().hex}"))
        return future

    try:
        with client.as_current(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield submit
    except distributed.KilledWorker as error:
        raise InputError(
            "Several workers have died on one task, which usually means that they run out of "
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
    finally:
        for future in list(futures):
            future.release()
