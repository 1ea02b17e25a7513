"""Threads that help for a few milliseconds at a time, too briefly to start new ones."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Self


class SpareThreads:
    """`free` is how many threads are free to help. Whoever runs out of work may raise it."""

    def __init__(self, threads: int) -> None:
        self.free = threads - 1
        self._pool = ThreadPoolExecutor(self.free) if self.free else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def share(self, do: Callable[[int], None], pieces: Iterable[int]) -> None:
        """Do all pieces, on the calling thread and the spare ones. An error drops the rest."""
        left = deque(pieces)

        def work() -> None:
            while True:
                try:
                    piece = left.popleft()
                except IndexError:
                    return
                do(piece)

        pool, wanted = self._pool, min(self.free, len(left) - 1)
        helpers = [pool.submit(copy_context().run, work) for _ in range(wanted)] if pool else []
        try:
            work()
        finally:
            left.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()


ALONE = SpareThreads(1)
