"""Many dual problems on one kernel matrix, shared among threads and one cache."""

from collections.abc import Callable, Iterator, Sequence

from nnstat._margin.dual import WHOLE, DualProblem, Settings, Solution, Solver
from nnstat._margin.gram import DOUBLE, Gram, Scratch
from nnstat._margin.nu import NuSolver
from nnstat._margin.threads import SpareThreads
from nnstat._schedule import Job, holding, run_jobs


def solve_all(
    gram: Gram,
    sizes: Sequence[int],
    problem_at: Callable[[int], DualProblem],
    deliver: Callable[[int, DualProblem, Solution], None],
    settings: Settings,
    starts: Sequence[Solution | None] | None = None,
    task: str | None = None,
) -> None:
    """Solve numbered problems of the given sizes, each made when its turn comes.

    Threads take whole problems, as many at once as `cache_size` has room for, and those left over
    share in the products. A problem's part of the cache never depends on the number of threads.
    """
    threads = settings.threads if gram.allows_threads else 1
    cache = int(settings.cache_size * 2**20)
    total, done = sum(size * size for size in sizes), 0

    def work(pending: Iterator[int], allowance: int, spares: SpareThreads) -> Job:
        nonlocal done
        scratch = Scratch(allowance, spares)
        for k in pending:
            problem = problem_at(k)
            solver = (NuSolver if problem.nu else Solver)(gram, problem, settings, scratch)
            solution = yield from holding(done / total, solver.solve(starts[k] if starts else None))
            deliver(k, problem, solution)
            done += sizes[k] ** 2
            yield done / total
        spares.free += 1

    order = sorted(range(len(sizes)), key=sizes.__getitem__)
    large, small = [k for k in order if sizes[k] > WHOLE], [k for k in order if sizes[k] <= WHOLE]
    for queue in filter(None, (large, small)):
        whole_matrix = max(sizes[queue[-1]], 64) ** 2 * DOUBLE.itemsize
        allowance = min(cache // min(len(queue), 2), whole_matrix)
        pending = reversed(queue)  # shared by the workers, the largest first
        workers = max(1, min(threads, len(queue), cache // max(allowance, 1)))
        with SpareThreads(threads) as spares:
            spares.free = threads - workers
            run_jobs([work(pending, allowance, spares) for _ in range(workers)], workers, task)
