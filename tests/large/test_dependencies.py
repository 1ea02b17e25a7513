"""Nothing rests on what polars and Dask may change: hashes, unstable calls and private names."""

import asyncio
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import nnstat
from nnstat._cluster.connection import require_workers
from nnstat._cluster.executors import Call, Cluster
from nnstat._streaming.hashing import row_hashes

pytestmark = pytest.mark.filterwarnings("ignore:The fit stopped")

LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "dashboard_address": None,
}


def splitmix(word):
    word = word * 0x9E3779B97F4A7C15 % 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


@pytest.mark.parametrize(
    ("cells", "word"),
    [
        (pl.Series(["é", None]), zlib.crc32("é".encode())),
        (pl.Series([1.0, None], dtype=pl.Float32), 0x3FF0 << 48),
        (pl.Series([-1, None]), 2**64 - 1),
        (pl.Series([2**64 - 2, None], dtype=pl.UInt64), 2**64 - 2),
        (pl.Series([True, None]), 1),
        (pl.Series([datetime(1970, 1, 1, 0, 0, 1), None]), 10**6),
    ],
)
def test_a_hash_follows_from_the_values_alone(cells, word):
    expected = [splitmix(splitmix(7 ^ word)), splitmix(splitmix(7) + 1)]
    assert row_hashes([cells], np.full(2, 7, np.uint64)).tolist() == expected


@pytest.mark.usefixtures("miniature")
def test_a_checkpoint_resumes_under_another_polars(sales, tmp_path, monkeypatch, capsys):
    frame = sales(5000).with_columns(shop=pl.int_range(5000) % 50).lazy()
    large = {"memory_limit": "1MB", "checkpoint": tmp_path}
    model = nnstat.MLPRegressor((3,), alpha=0.01, max_iter=2, random_state=0, **large)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        expected = clone(model).fit(frame, "amount").predict(frame)
        monkeypatch.delattr(pl.LazyFrame, "collect_batches")
        monkeypatch.delattr(pl.DataFrame, "hash_rows")
        found = clone(model).fit(frame, "amount").predict(frame)
        assert "Resuming" in capsys.readouterr().err
        clone(model).fit(frame.with_columns(pl.col("region").str.to_uppercase()), "amount")
    np.testing.assert_array_equal(found, expected)
    assert [getattr(w.message, "kind", "") for w in caught].count("other_checkpoint") == 1


@pytest.mark.usefixtures("miniature")
def test_groups_are_dealt_without_the_hash_of_polars(cli, sales, monkeypatch):
    sales(5000).with_columns(shop=pl.int_range(5000) % 50).write_csv("shops.csv")
    monkeypatch.setattr(pl.Series, "hash", None)
    small = "--model mlp --set hidden_layer_sizes=3 --set alpha=0.01 --set max_iter=2"
    result = cli(f"fit shops.csv --target amount --group shop --memory-limit 1MB --json {small}")
    assert result.json["held_out"]["method"].endswith("by group, on a sample")


def test_an_empty_cluster_is_refused_unless_it_adapts(monkeypatch):
    distributed = pytest.importorskip("distributed")

    class Slow(distributed.Worker):
        async def start_unsafe(self):
            await asyncio.sleep(1.5)
            return await super().start_unsafe()

    monkeypatch.setattr("nnstat._cluster.connection.WORKER_SECONDS", 1)
    settings = {"n_workers": 0, "threads_per_worker": 1, "processes": False, **LOOPBACK}
    with (
        distributed.LocalCluster(worker_class=Slow, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        with pytest.raises(ValueError, match="has no workers"):
            require_workers(client)
        cluster.adapt(minimum=0, maximum=1, interval="20ms", wait_count=1000)
        assert Cluster(client).run([Call(abs, -1), Call(abs, -2)], 1) == [1, 2]


def test_large_calls_spread_quietly_and_leave_the_filters_alone():
    distributed = pytest.importorskip("distributed")
    table = np.zeros(2_000_000)
    calls = [Call(lambda _: distributed.get_worker().address, table)] * 2
    settings = {"n_workers": 2, "threads_per_worker": 1, "processes": False, **LOOPBACK}
    with (
        distributed.LocalCluster(**settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        ThreadPoolExecutor(4) as pool,
        warnings.catch_warnings(action="error", category=UserWarning),
    ):
        assert set(Cluster(client).run(calls, 1)) == set(client.nthreads())
        before = list(warnings.filters)
        list(pool.map(lambda _: Cluster(client).run(calls, 1), range(8)))
        assert warnings.filters == before
