"""No call changes what the whole process shares, even from several threads at once."""

import os
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import matplotlib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from nnstat import MLPRegressor, NnstatWarning, _errors, explain
from nnstat._errors import ProcessLock, all_silenced, collecting, filters_lock, silenced, warn
from nnstat._report.pictures import picture
from nnstat._schedule import cached_property, one_blas_thread, run_jobs


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def overlap(context, meanwhile):
    """Enter on one thread and then on another, and leave in the same order."""
    with held_by_another_thread(context()) as let_go, context():
        let_go()
        return meanwhile()


@pytest.mark.parametrize("context", [silenced, all_silenced])
def test_silence_is_for_one_thread(context):
    def complain(who):
        warn(f"{who}: ours")
        warnings.warn(f"{who}: theirs", RuntimeWarning, stacklevel=1)

    def both():
        complain("silenced")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(complain, "other").result()

    with warnings.catch_warnings(record=True, action="always") as caught:
        before = list(warnings.filters)
        overlap(context, both)
        assert warnings.filters == before
    heard = {str(each.message) for each in caught}
    unsilenced = {"silenced: theirs"} if context is silenced else set()
    assert heard == {"other: ours", "other: theirs"} | unsilenced


def test_warnings_are_collected_from_jobs_on_other_threads():
    together = threading.Barrier(3)

    def job(row):
        together.wait()
        warn("Odd.", kind="odd", row=row)
        yield 1.0

    with warnings.catch_warnings(action="error"), collecting() as caught:
        run_jobs([job(row) for row in (1, 2, 3)], 3)
    assert sorted(each.row for each in caught) == [1, 2, 3]
    with pytest.warns(NnstatWarning):
        warn("Odd.")


@pytest.fixture
def two_blas_threads():
    """Set from a thread that ends, since threadpoolctl lets only one living thread set them."""

    def on_a_thread(do):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(do).result()

    limit = on_a_thread(lambda: threadpool_limits(2, "blas"))
    yield blas_threads()
    on_a_thread(limit.restore_original_limits)


def test_blas_has_one_thread_until_the_last_caller_leaves(two_blas_threads):
    assert overlap(one_blas_thread, blas_threads) <= {1}
    assert blas_threads() == two_blas_threads


@pytest.mark.filterwarnings("ignore:The fit stopped")
@pytest.mark.parametrize("constraint", [{"monotonic_cst": {0: 1}}, {"output_bound": 2}])
def test_a_constrained_fit_does_not_depend_on_the_threads_of_blas(two_blas_threads, constraint):
    X = np.random.default_rng(0).normal(size=(80, 4))
    y = X[:, 0] + X[:, 1] ** 2
    model = MLPRegressor(3, alpha=1, solver="lbfgs", dtype="float64", random_state=0, **constraint)
    with one_blas_thread():
        expected = model.fit(X, y).predict(X)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), expected)


forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")


def holds_in_a_fork(claim):
    with warnings.catch_warnings(action="ignore"):  # Python 3.12 warns of the other threads.
        child = os.fork()
    if not child:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            os._exit(not claim())
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


@contextmanager
def held_by_another_thread(context):
    entered, may_leave = threading.Event(), threading.Event()

    def hold():
        with context:
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=hold)
    thread.start()
    entered.wait()

    def let_go():
        may_leave.set()
        thread.join()

    try:
        yield let_go
    finally:
        let_go()


@forks
def test_a_fork_is_not_bound_by_the_blas_limit_of_a_thread_that_it_lacks(two_blas_threads):
    def is_free():
        before = blas_threads()
        with one_blas_thread():
            within = blas_threads()
        return within <= {1} and before == blas_threads() == two_blas_threads

    with held_by_another_thread(one_blas_thread()):
        assert holds_in_a_fork(is_free)
        with ExitStack() as own:
            own.enter_context(one_blas_thread())
            assert holds_in_a_fork(lambda: blas_threads() <= {1} and not own.close() and is_free())
    assert blas_threads() == two_blas_threads


@forks
def test_a_fork_waits_until_what_a_lock_guards_is_whole():
    done = []

    @contextmanager
    def work():
        with filters_lock():
            yield
            done.append(True)

    with held_by_another_thread(work()) as let_go:
        threading.Timer(0.2, let_go).start()
        assert holds_in_a_fork(lambda: done)


@forks
def test_a_fork_that_gives_up_waiting_finds_the_lock_free(monkeypatch):
    def can_take():
        with lock:
            return True

    lock = ProcessLock()
    monkeypatch.setattr(_errors, "_FORK_PATIENCE", 0.01)
    with held_by_another_thread(lock):
        assert holds_in_a_fork(can_take)
    assert can_take()


@forks
def test_a_fork_computes_a_cached_value_that_another_thread_had_begun():
    parent, begun, may_end = os.getpid(), threading.Event(), threading.Event()

    class Slow:
        @cached_property
        def value(self):
            begun.set()
            return [os.getpid() != parent or may_end.wait()]

    slow = Slow()
    threading.Thread(target=lambda: slow.value, daemon=True).start()
    begun.wait()
    answered = holds_in_a_fork(lambda: slow.value is slow.value)
    may_end.set()
    assert answered


def test_fits_scores_and_explanations_from_four_threads_change_nothing(two_blas_threads, rng):
    X = rng.normal(size=(100, 2))
    y = X[:, 0] + rng.normal(size=100)

    def work(_):
        model = MLPRegressor((3,), alpha="auto", random_state=0).fit(X, y)
        explain.contributions(model, X[:5])
        return [model.score(X, y) for _ in range(20)]

    expected, filters = work(0), list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [expected] * 8
    assert warnings.filters == filters
    assert blas_threads() == two_blas_threads


def test_pictures_from_four_threads_are_alike_and_leave_the_style():
    def work(_):
        return picture(lambda ax: ax.plot([0, 1]), "A line")

    with matplotlib.rc_context({"font.size": 31}):
        expected, style, filters = work(0), matplotlib.rcParams.copy(), list(warnings.filters)
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(8))) == [expected] * 8
        assert matplotlib.rcParams.copy() == style
        assert warnings.filters == filters


FORK_WHILE_DRAWING = """
import os, signal, threading
from nnstat import _errors
from nnstat._report.pictures import picture

_errors._FORK_PATIENCE = 0.1
drawing, may_end = threading.Event(), threading.Event()
thread = threading.Thread(target=picture, args=(lambda ax: (drawing.set(), may_end.wait()), ""))
thread.start()
drawing.wait()
if not (child := os.fork()):
    signal.alarm(60)
    picture(lambda ax: ax.plot([0, 1]), "A line")
    os._exit(0)
may_end.set()
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_a_process_forked_while_another_thread_draws_can_draw():
    subprocess.run([sys.executable, "-c", FORK_WHILE_DRAWING], check=True)
