import contextlib
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from sklearn.base import clone
from store.specimens import every_machine

import nnstat
from nnstat._ensemble import machines
from nnstat._files import checkpoint
from nnstat._network.stochastic import Descent

pytestmark = pytest.mark.filterwarnings("ignore:A memory limit", "ignore:The fit stopped")

NETWORK = {"solver": "adam", "alpha": 0.01, "max_iter": 6, "random_state": 0, "n_jobs": 1}


class Killed(BaseException):
    pass


@contextlib.contextmanager
def epochs(monkeypatch, killed_after=None):
    """Lists the epochs that are begun. The fit dies as it writes one snapshot too many."""
    begun, written, begin, write = [], [], Descent._epoch, checkpoint.Record.write

    def dying(record, value):
        if len(written) == killed_after:
            raise Killed
        written.append(write(record, value))

    with monkeypatch.context() as patch:
        patch.setattr(Descent, "_epoch", lambda self, n: (begun.append(n), begin(self, n))[1])
        patch.setattr(checkpoint.Record, "write", dying)
        patch.setattr(checkpoint.Record, "is_due", lambda self: killed_after is not None)
        with pytest.raises(Killed) if killed_after else contextlib.nullcontext():
            yield begun


@pytest.mark.parametrize(
    ("model", "rows", "killed_after"),
    [
        (nnstat.MLPRegressor((8,), dropout=0.1, early_stopping=True, **NETWORK), 500, 4),
        (nnstat.MLPRegressor((8,), **{**NETWORK, "solver": "sgd"}, memory_limit="1MB"), 9000, 30),
        (nnstat.TabularRegressor(effort="fast", cv=2, random_state=0, n_jobs=1), 60, 100),
    ],
)
def test_a_killed_fit_goes_on_to_the_same_result(
    model, rows, killed_after, sales, miniature, monkeypatch, tmp_path
):
    table = sales(rows)
    with epochs(monkeypatch) as whole:
        expected = clone(model).fit(table.lazy(), "amount")
    model = clone(model).set_params(checkpoint=tmp_path / "kept")
    with epochs(monkeypatch, killed_after):
        model.fit(table.lazy(), "amount")
    for most in (len(whole) - 2, 0):
        with epochs(monkeypatch) as rest:
            model.set_params(n_jobs=2).fit(table.lazy(), "amount")
        assert len(rest) <= most
        np.testing.assert_array_equal(model.predict(table), expected.predict(table))
        assert getattr(model, "loss_curve_", None) == getattr(expected, "loss_curve_", None)
    nnstat.save(model, tmp_path / "model")


@pytest.mark.parametrize("job", ["learn_metric", "solve"])
def test_kernel_machines_that_were_finished_are_not_trained_again(
    job, sales, monkeypatch, tmp_path
):
    table, calls, work = sales(70), [], getattr(machines, job)
    model = nnstat.TabularRegressor(effort="fast", cv=2, random_state=0, n_jobs=1)

    def calls_in_a_fit(killed_at=None):
        calls.clear()

        def counted(*given):
            if len(calls) == killed_at:
                raise Killed
            calls.append(job)
            return work(*given)

        monkeypatch.setattr(machines, job, counted)
        with every_machine(), pytest.raises(Killed) if killed_at else contextlib.nullcontext():
            model.fit(table, "amount")
        return len(calls)

    whole, expected = calls_in_a_fit(), model.predict_interval(table)
    model.set_params(checkpoint=tmp_path)
    calls_in_a_fit(killed_at=whole - 1)
    for most in (whole - 2, 0):
        assert calls_in_a_fit() <= most
        np.testing.assert_array_equal(model.predict_interval(table), expected)


@pytest.mark.parametrize("limit", [None, "1MB"])
def test_a_checkpoint_of_other_data_or_settings_is_not_used(sales, miniature, tmp_path, limit):
    table, model = sales(6000), nnstat.MLPRegressor((4,), **NETWORK, memory_limit=limit)
    clone(model).set_params(checkpoint=tmp_path).fit(table.lazy(), "amount")
    changed = table.clone()
    changed[4321, "amount"] += 0.5
    for rows, settings in [(changed, {}), (table, {"alpha": 5.0}), (table.reverse(), {})]:
        fresh = clone(model).set_params(**settings)
        with pytest.warns(nnstat.NnstatWarning, match="other data or settings"):
            kept = clone(fresh).set_params(checkpoint=tmp_path).fit(rows.lazy(), "amount")
        expected = fresh.fit(rows.lazy(), "amount").predict(table)
        np.testing.assert_array_equal(kept.predict(table), expected)


def test_a_fit_without_a_seed_resumes_and_a_damaged_file_is_redone(sales, tmp_path):
    table = sales(200)
    model = nnstat.MLPRegressor((4,), **{**NETWORK, "random_state": None}, checkpoint=tmp_path)
    expected = model.fit(table, "amount").predict(table)
    for record in tmp_path.glob("*-*"):
        record.write_bytes(record.read_bytes()[:-9])
    with pytest.warns(nnstat.NnstatWarning, match="damaged"):
        np.testing.assert_array_equal(model.fit(table, "amount").predict(table), expected)


@pytest.mark.filterwarnings("ignore::nnstat.NnstatWarning")
def test_inference_that_refits_leaves_the_checkpoint_alone(sales, tmp_path):
    def kept():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    table = sales(80)
    model = nnstat.TabularRegressor(effort="fast", cv=2, random_state=0, checkpoint=tmp_path)
    model.fit(table, "amount")
    before = kept()
    nnstat.infer(model, table, "amount", groups=np.arange(80) // 2).average_effects()
    assert before and kept() == before


def test_the_copies_that_score_a_fit_resume_too(cli, sales, monkeypatch):
    sales(200).write_csv("sales.csv")
    line = (
        "fit sales.csv --target amount --json --model mlp --set alpha=0.01 --set solver=adam "
        "--set hidden_layer_sizes=4 --set max_iter=3 --checkpoint kept"
    )
    first = cli(line).json
    with epochs(monkeypatch) as begun:
        assert cli(line).json == first
    assert not begun


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_a_command_that_is_killed_outright_resumes(cli, sales, tmp_path):
    sales(3000).write_csv("sales.csv")
    line = (
        "fit sales.csv --target amount --test sales.csv --json --model mlp --set alpha=0.01 --set "
        "hidden_layer_sizes=64,64 --set solver=adam --set max_iter=400 --set n_iter_no_change=inf"
    )
    command = [sys.executable, "-m", "nnstat", *line.split(), "--checkpoint", "kept"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while not list(tmp_path.glob("kept/*.checkpoint")) and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(signal.SIGKILL)
    assert run.returncode == -signal.SIGKILL
    resumed = cli(f"{line} --checkpoint kept")
    assert "Resuming" in resumed.err and resumed.json == cli(line).json
