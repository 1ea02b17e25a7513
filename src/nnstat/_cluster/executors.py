"""Running calls, which unlike started jobs can travel: on threads here, or on a Dask cluster."""

import contextlib
import functools
import inspect
import pickle
import uuid
import weakref
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from nnstat._cluster.connection import active_client, require_workers
from nnstat._errors import InputError, all_silenced
from nnstat._progress import listener
from nnstat._schedule import finish, one_blas_thread, run_jobs

T = TypeVar("T")

Call = functools.partial
"""A module's function with its arguments. It returns its result, or a job that does."""
Calls = Sequence[Call[Any]]
Keeper = Callable[[int, Any], None]

_FAN_IN = 8
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class _Bundle:
    """Dask would send a list item by item, each with its own copy of the table."""

    calls: Calls


def executor() -> "Threads | Cluster":
    """Where work runs at present. It is ambient, as joblib's back end is, so never store it."""
    client = active_client()
    return Threads() if client is None else Cluster(client)


def _ignore(number: int, result: Any) -> None:
    pass


class Threads:
    is_local = True
    client = None

    def slots(self) -> int:
        """How many calls run side by side outside this process, or 1 if they run inside it."""
        return 1

    def share_at_once(self, count: int) -> float:
        """The share of `count` calls that are under way at one time. Threads take turns at all."""
        return 1.0

    def run(
        self, calls: Calls, n_jobs: int | None, task: str | None = None, keep: Keeper = _ignore
    ) -> list[Any]:
        """Each call's result, in order. `keep` gets each, with its number, as it arrives."""

        def job(number: int) -> Generator[float, None, Any]:
            result = yield from _as_job(calls[number])
            keep(number, result)
            return result

        return run_jobs([job(number) for number in range(len(calls))], n_jobs, task)

    def summarise(
        self,
        of_part: Callable[[Any, int], T],
        parts: Sequence[Any],
        join: Callable[..., T],
        task: str,
    ) -> T:
        """Join the summaries of numbered parts, in order."""
        total = of_part(parts[0], 0)
        for number, part in enumerate(parts[1:], 1):
            listener().progress(task, number / len(parts))
            total = join(total, of_part(part, number))
        return total

    def on_each_worker(self, function: Callable[..., T], *arguments: Any) -> list[T]:
        """The results of tidying up in every process that may have run calls."""
        return [function(*arguments)]


@dataclass(frozen=True)
class Cluster:
    """As `Threads`, on the workers of a Dask client."""

    client: Any
    is_local = False

    def slots(self) -> int:
        return require_workers(self.client)

    def share_at_once(self, count: int) -> float:
        return 1 / -(-count // self.slots()) if count else 1.0

    def run(
        self, calls: Calls, n_jobs: int | None, task: str | None = None, keep: Keeper = _ignore
    ) -> list[Any]:
        if not calls:
            return []
        import cloudpickle

        require_workers(self.client)
        with _submitting(self.client) as submit:
            # One pickle holds a table once, however many calls use it. As part of a task, and
            # unlike scattered data, it outlives any worker.
            bundle = submit("data", pickle.loads, cloudpickle.dumps(_Bundle(calls)))
            # The calls would crowd where it lies, so two rounds of them are dealt to the threads.
            # Dask queues a longer list by itself.
            threads = self.client.nthreads() if len(calls) > 1 else {}
            turns = sorted((k, address) for address, n in threads.items() for k in range(n))
            workers = (address for _, address in 2 * turns)
            futures = [
                submit("work", _perform, bundle, number, prefer=next(workers, None))
                for number in range(len(calls))
            ]
            results = {}
            for number in _as_finished(futures, task):
                results[number] = futures[number].result()
                keep(number, results[number])
        return [results[number] for number in range(len(calls))]

    def summarise(
        self,
        of_part: Callable[[Any, int], T],
        parts: Sequence[Any],
        join: Callable[..., T],
        task: str,
    ) -> T:
        """Only the last summary travels back."""
        require_workers(self.client)
        with _submitting(self.client) as submit:
            level = [submit("part", of_part, part, number) for number, part in enumerate(parts)]
            while len(level) > 1:
                starts = range(0, len(level), _FAN_IN)
                level = [submit("join", join, *level[start : start + _FAN_IN]) for start in starts]
            return level[next(_as_finished(level, task))].result()

    def on_each_worker(self, function: Callable[..., T], *arguments: Any) -> list[T]:
        with contextlib.suppress(Exception):  # A lost cluster has raised its own error.
            return list(self.client.run(function, *arguments, on_error="ignore").values())
        return []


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

    def submit(kind: str, *call: Any, prefer: str | None = None) -> Any:
        key = f"nnstat-{kind}-{uuid.uuid4().hex}"
        with all_silenced():  # Dask advises against a table in a task.
            future = client.submit(*call, key=key, workers=prefer, allow_other_workers=bool(prefer))
        futures.add(future)
        return future

    try:
        with client.as_current():
            yield submit
    except distributed.KilledWorker as error:
        raise InputError(
            "Several workers have died on one task, which usually means that they run out of "
            "memory. Give them more (`dask worker --memory-limit`), or stream the table.",
            kind="killed_workers",
        ) from error
    except (CancelledError, CommClosedError, distributed.client.ClosedClientError) as error:
        raise InputError(
            "The Dask scheduler was lost, or it cancelled the work. Start it again; a fit with a "
            "checkpoint goes on from the members that had finished.",
            kind="lost_cluster",
        ) from error
    except ImportError as error:
        raise InputError(
            f"A worker cannot run this ({error}). Install the same nnstat, with its dask extra, "
            "on the scheduler and on every worker.",
            kind="missing_extra",
        ) from error
    finally:
        for future in list(futures):
            future.release()
