"""Runs jobs on threads in short slices, so that cores stay even and Ctrl-C acts at once."""

import contextvars
import functools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Generic, TypeVar, cast

from threadpoolctl import ThreadpoolController

from nnstat._errors import InputError, ProcessLock
from nnstat._progress import listener

T = TypeVar("T")

Job = Iterator[float]
"""Does a fraction of a second's work at each step, and yields the share of it that is done."""

_TURN_SECONDS = 0.03


class cached_property(Generic[T]):
    """As functools', without the lock that a fork can leave held in Python 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return cast(T, self)
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for. Negative values count back from all cores."""
    if n_jobs == 0:
        raise InputError("n_jobs=0 leaves no thread to work on. Pass None to use all cores.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    import joblib

    cores = joblib.cpu_count()
    if n_jobs is not None:
        return max(1, cores + 1 + n_jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(limit)) if limit.isdigit() and int(limit) > 0 else cores


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context in which BLAS does not compete with our threads, nor round by its thread count."""
    with _shared_limit, _limit_blas():
        yield


class _SharedLimit:
    """For a BLAS with one count for the process: the first caller sets it, and the last resets it.

    Both do so from a passing thread, which leaves alone a BLAS that has a count for each thread.
    """

    def __init__(self) -> None:
        self._lock, self._limit = ProcessLock(self._forget_other_threads), ExitStack()
        self._callers: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                _on_a_new_thread(lambda: self._limit.enter_context(_limit_blas()))
            self._callers.append(threading.get_ident())

    def __exit__(self, *error: object) -> None:
        self._dismiss(threading.get_ident())

    def _dismiss(self, caller: int) -> None:
        with self._lock:
            self._callers.remove(caller)
            if not self._callers:
                _on_a_new_thread(self._limit.close)

    def _forget_other_threads(self) -> None:
        """A forked child has only the thread that forked."""
        for caller in [each for each in self._callers if each != threading.get_ident()]:
            self._dismiss(caller)


_shared_limit = _SharedLimit()


def _limit_blas() -> Any:
    return _blas().limit(limits=1)


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _on_a_new_thread(do: Callable[[], object]) -> None:
    thread = threading.Thread(target=do)
    thread.start()
    thread.join()


def run_jobs(jobs: Sequence[Job], n_jobs: int | None, task: str | None = None) -> list[Any]:
    """What the jobs return, run in turns. The first error stops the rest and is raised here."""
    threads = min(thread_count(n_jobs), len(jobs)) if len(jobs) > 1 else 1
    waiting = deque(enumerate(jobs))
    done, results = [0.0] * len(jobs), [None] * len(jobs)
    errors: list[BaseException] = []
    halted = False

    def report() -> None:
        if task is not None and jobs:
            listener().progress(task, sum(done) / len(jobs))

    def take_turn() -> bool:
        try:
            number, job = waiting.popleft()
        except IndexError:
            return False
        until = time.perf_counter() + _TURN_SECONDS
        try:
            done[number] = next(job)
            while time.perf_counter() < until:
                done[number] = next(job)
        except StopIteration as end:
            done[number], results[number] = 1.0, end.value
        else:
            waiting.append((number, job))
        return True

    def assist() -> None:
        try:
            while not (halted or errors) and take_turn():
                pass
        except BaseException as error:
            errors.append(error)

    others = [
        threading.Thread(target=contextvars.copy_context().run, args=(assist,), daemon=True)
        for _ in range(threads - 1)
    ]
    try:
        for thread in others:
            thread.start()
        while not errors and take_turn():
            report()
        for thread in others:
            while thread.is_alive():
                thread.join(0.1)
                report()
    finally:
        halted = True
        for thread in others:
            if thread.is_alive():
                thread.join(0.5)  # so that none is still in a kernel when the program ends
    if errors:
        raise errors[0]
    return results


def holding(done: float, job: Generator[float, None, T]) -> Generator[float, None, T]:
    """Run a job as part of another, whose progress stays at `done` meanwhile."""
    return spanning(done, done, job)


def spanning(
    start: float, stop: float, job: Generator[float, None, T]
) -> Generator[float, None, T]:
    """Run a job as the part of another that takes its progress from `start` to `stop`."""
    while True:
        try:
            share = next(job)
        except StopIteration as end:
            return end.value
        yield start + (stop - start) * share


def finish(job: Generator[float, None, T]) -> T:
    """Run one job to its end, here and now."""
    return run_jobs([job], 1)[0]
