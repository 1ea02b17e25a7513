"""The summary of its training table that a model keeps."""

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nnstat import TableEncoder


def table_of(n_rows, seed):
    random = np.random.default_rng(seed)
    size = random.normal(size=n_rows)
    return pl.DataFrame(
        {
            "size": size,
            "twin": 1e6 + size + 0.2 * random.normal(size=n_rows),
            "rare": random.exponential(size=n_rows) * (np.arange(n_rows) % 7 == 0),
            "gappy": np.where(np.arange(n_rows) % 4 == 3, np.nan, random.random(n_rows)),
            "side": np.where(size > np.median(size), "up", "down"),
        }
    )


def typical(table, weights=None):
    return TableEncoder().fit(table, sample_weight=weights)._kept_record.typical_rows()


@given(st.sampled_from([4, 9, 50, 700, 12_000]), st.integers(0, 99))
def test_it_has_the_weighted_means_stays_in_range_and_copies_no_row(n_rows, seed):
    table = table_of(n_rows, seed)
    weights = np.random.default_rng(seed).integers(1, 4, n_rows)
    values, summary = table[:, :4].to_numpy(), typical(table, weights).numbers
    means = np.ma.average(np.ma.masked_invalid(values), 0, weights)
    assert_allclose(np.nanmean(summary, axis=0), means, rtol=1e-12, atol=1e-12)
    assert not (summary < np.nanmin(values, 0) - 1e-9).any()
    assert not (summary > np.nanmax(values, 0) + 1e-9).any()
    assert not np.isin(summary[:, 0], values[:, 0]).any()


@given(st.integers(0, 99))
def test_it_is_the_same_for_any_order_and_for_weights_as_for_repeats(seed):
    table, random = table_of(200, seed), np.random.default_rng(seed)
    counts = random.integers(0, 4, 200)
    repeated = table[random.permutation(np.arange(200).repeat(counts))]
    for ours, theirs in zip(typical(table, counts), typical(repeated), strict=True):
        assert_allclose(ours, theirs, atol=1e-8)


def test_it_keeps_spreads_shares_gaps_zeros_and_what_goes_together():
    numbers, codes = typical(table_of(5000, 0))
    assert 0.85 < numbers[:, 0].std() < 1.1
    assert np.corrcoef(numbers[:, 0], numbers[:, 1])[0, 1] > 0.9
    assert numbers[codes[:, 0] == 1, 0].mean() > 0.5 and codes.mean() == 0.5
    assert np.isnan(numbers[:, 3]).mean() == 0.25 and (numbers[:, 2] == 0).mean() > 0.7
