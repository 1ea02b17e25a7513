"""Runs jobs on threads in short slices, so that cores stay even and Ctrl-C is heard."""

import contextvars
import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence

import joblib

from nnstat._errors import InputError
from nnstat._notices import listener

Job = Iterator[float]
"""Does a fraction of a second's work at each step, and yields the share of it that is done."""


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for. Negative values count back from all cores."""
    if n_jobs == 0:
        raise InputError("n_jobs=0 leaves no thread to work on. Pass None to use all cores.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = joblib.cpu_count()
    if n_jobs is not None:
        return max(1, cores + 1 + n_jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(limit)) if limit.isdigit() and int(limit) > 0 else cores


def run_jobs(jobs: Sequence[Job], n_jobs: int | None, task: str | None = None) -> None:
    """Run all jobs to their end, in turns. The first error stops the rest and is raised here."""
    threads = min(thread_count(n_jobs), len(jobs)) if len(jobs) > 1 else 1
    waiting = deque(enumerate(jobs))
    done = [0.0] * len(jobs)
    errors: list[BaseException] = []
    halt = threading.Event()

    def report() -> None:
        if task is not None and jobs:
            listener().progress(task, sum(done) / len(jobs))

    def take_turn() -> bool:
        try:
            number, job = waiting.popleft()
        except IndexError:
            return False
        share = next(job, None)
        done[number] = 1.0 if share is None else share
        if share is not None:
            waiting.append((number, job))
        return True

    def assist() -> None:
        try:
            while not halt.is_set() and take_turn():
                pass
        except BaseException as error:
            errors.append(error)
            halt.set()

    others = [
        threading.Thread(target=contextvars.copy_context().run, args=(assist,), daemon=True)
        for _ in range(threads - 1)
    ]
    try:
        for thread in others:
            thread.start()
        while not halt.is_set() and take_turn():
            report()
        for thread in others:
            while thread.is_alive():
                thread.join(0.1)
                report()
    finally:
        halt.set()
    if errors:
        raise errors[0]
