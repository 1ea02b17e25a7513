"""No call changes what the whole process shares, even from several threads at once."""

import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from nnstat import MLPRegressor, NnstatWarning, explain
from nnstat._errors import all_silenced, collecting, silenced, warn
from nnstat._report.pictures import picture
from nnstat._schedule import one_blas_thread, run_jobs


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def overlap(context, meanwhile):
    """Enter on one thread and then on another, and leave in the same order."""
    entered, may_leave = threading.Event(), threading.Event()

    def first():
        with context():
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=first)
    thread.start()
    entered.wait()
    with context():
        may_leave.set()
        thread.join()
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
from nnstat._report.pictures import picture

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
