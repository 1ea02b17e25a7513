"""Against a real cluster of two worker processes on loopback."""

import os
import socket
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from rates.policies import policies
from sklearn.base import clone
from store.specimens import every_machine

import nnstat

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("ignore:The fit stopped")

NETWORK = nnstat.MLPRegressor((8,), solver="adam", alpha=0.01, max_iter=2, n_init=2, random_state=0)
STEPS = "--model mlp --set hidden_layer_sizes=8 --set alpha=0.01 --set solver=adam --set max_iter=2"


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def on(client):
    return joblib.parallel_config(backend="dask", client=client)


@pytest.fixture
def no_training_here(monkeypatch):
    """Call it, and any training in this process fails the test."""

    def fail(*arguments, **keywords):
        raise AssertionError("This ran on the client.")

    names = ("stochastic.Descent.run", "quasi_newton.QuasiNewton.run")
    return lambda: [monkeypatch.setattr(f"nnstat._network.{name}", fail) for name in names]


@pytest.mark.parametrize(
    "model",
    [
        nnstat.TabularRegressor(effort="fast", cv=2, random_state=0),
        nnstat.MDNRegressor((3,), n_init=2, max_iter=30, random_state=0),
    ],
)
def test_the_clusters_model_is_the_local_one(client, sales, no_training_here, model):
    table = sales(44)
    expected = clone(model).fit(table, "amount").predict(table)
    no_training_here()
    with on(client):
        np.testing.assert_array_equal(model.fit(table, "amount").predict(table), expected)


@pytest.mark.parametrize(
    "model",
    [nnstat.TabularRegressor(effort="fast", cv=2), nnstat.MLPRegressor(3, n_init=2, alpha=1)],
)
def test_the_workers_heed_a_family_an_exposure_and_a_constraint(client, no_training_here, model):
    X, y, _ = policies("negative_binomial", 80)
    roles = {"exposure": "years", "monotonic_cst": {"age": -1}}
    model = clone(model).set_params(loss="negative_binomial", random_state=0, **roles)
    expected = clone(model).fit(X, y).predict(X)
    no_training_here()
    with on(client):
        np.testing.assert_array_equal(model.fit(X, y).predict(X), expected)


def test_the_workers_train_the_kernel_machines(client, sales, monkeypatch):
    table, model = sales(70), nnstat.TabularRegressor(effort="fast", cv=2, random_state=0)
    with every_machine(leaf_rows=40):
        expected = clone(model).fit(table, "amount")
        for job in ("learn_metric", "solve"):
            monkeypatch.delattr(f"nnstat._ensemble.machines.{job}")
        with on(client):
            model.fit(table, "amount")
    assert len(model.members_) == 3
    np.testing.assert_array_equal(model.predict_interval(table), expected.predict_interval(table))


def test_the_workers_compare_an_svms_candidates(client, sales, monkeypatch):
    table, model = sales(60), nnstat.SVR(C="cv", gamma="cv", standardize=True, random_state=0)
    expected = clone(model).fit(table, "amount")
    monkeypatch.delattr("nnstat._margin.search.held_out_decisions")
    with on(client):
        model.fit(table, "amount")
    assert (model.C_, model.gamma_) == (expected.C_, expected.gamma_)


def test_a_folder_is_read_trained_on_and_scored_by_the_workers(
    client, cli, sales, no_training_here, monkeypatch
):
    os.mkdir("parts")
    for number in range(3):
        sales(35_000, number).write_parquet(f"parts/{number}.parquet")
    lines = [
        f"fit parts --target amount --json {STEPS} --set n_init=2",
        "evaluate parts.nnstat parts --json",
        "predict parts.nnstat parts",
    ]
    expected = [cli(line) for line in lines]
    no_training_here()
    monkeypatch.delattr("nnstat._reading.sources.parquet.ParquetRows.pieces")
    found = [cli(f"{line} --scheduler {client.scheduler.address}") for line in lines]
    assert [found[0].out, found[2].out] == [expected[0].out, expected[2].out]
    assert found[1].json["metrics"] == pytest.approx(expected[1].json["metrics"])


def test_a_dask_frame_stays_with_the_workers(client, sales, no_training_here):
    import dask.dataframe as dd

    tables, here = [sales(35_000, number).to_pandas() for number in range(3)], os.getpid()
    local = dd.from_map(lambda number: tables[number], range(3), meta=tables[0].head(0))
    expected = clone(NETWORK).fit(local, "amount")

    def partition(number):
        assert os.getpid() != here
        return tables[number]

    frame = dd.from_map(partition, range(3), meta=tables[0].head(0))
    no_training_here()
    with on(client):
        model = clone(NETWORK).fit(frame.drop(columns="amount"), frame["amount"])
        score = model.score(frame, "amount")
    truth = np.concatenate([table["amount"] for table in tables])
    answers = np.concatenate([expected.predict(table) for table in tables])
    np.testing.assert_array_equal(model.predict(frame).compute(scheduler=client), answers)
    assert score == pytest.approx(1 - np.var(truth) ** -1 * np.mean((truth - answers) ** 2))
    with pytest.raises(ValueError, match="SVR needs all these rows in memory"):
        nnstat.SVR().fit(frame, "amount")


def test_killing_a_worker_in_mid_fit_changes_nothing(client, sales):
    table, killed = sales(20_000), []
    model = clone(NETWORK).set_params(hidden_layer_sizes=(32, 32), max_iter=50, tol=0, n_init=3)
    expected = clone(model).fit(table, "amount")
    pids, ended = client.run(os.getpid), threading.Event()

    def kill_a_busy_one():
        while not killed and not ended.is_set():
            for address, keys in client.processing().items():
                if not killed and any("nnstat-work" in str(key) for key in keys):
                    killed.append(os.kill(pids[address], 9))
            time.sleep(0.01)

    killer = threading.Thread(target=kill_a_busy_one)
    killer.start()
    try:
        with on(client):
            model.fit(table, "amount")
    finally:
        ended.set()
        killer.join()
    assert killed
    np.testing.assert_array_equal(model.init_objectives_, expected.init_objectives_)
    np.testing.assert_array_equal(model.predict(table), expected.predict(table))


def test_an_unreachable_scheduler_and_a_missing_extra_are_explained(cli, monkeypatch):
    monkeypatch.setattr("nnstat._cluster.connection.CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        line = f"fit flats.csv --target rent --scheduler tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert "Cannot reach a Dask scheduler at 'tcp://127.0.0.1" in cli(line, status=2).err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "nnstat[dask]" in cli(line, status=2).err
