"""New rows that are plainly in other units are told of once, and ordinary ones never."""

import warnings

import numpy as np
import polars as pl
import pytest

import nnstat

RNG = np.random.default_rng
MODELS = [
    nnstat.TabularRegressor(effort="fast", cv=2, random_state=0),
    nnstat.MLPRegressor((), alpha=1),
    nnstat.SVR(),
]


def table(flux):
    return pl.DataFrame({"wind": RNG(9).normal(size=len(flux)), "flux": flux})


def heard(call, rows):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(rows)
    return [each.message for each in caught]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("factor", [0.01, 1000])
def test_it_is_told_once_with_both_ranges(model, factor):
    train, new = table(RNG(0).normal(10, 1, 300)), table(RNG(1).normal(10, 1, 200) * factor)
    model.fit(train, train["wind"] + train["flux"])
    (warning,) = heard(model.predict, new)
    assert (warning.kind, warning.column, warning.count) == ("other_units", "flux", 200)
    for rows in (train, new):
        assert f"{rows['flux'].min():.3g} to {rows['flux'].max():.3g}" in str(warning)


@pytest.mark.parametrize(
    ("draw", "convert"),
    [
        (lambda rng: rng.uniform(0, 100, 300), lambda x: x / 100),
        (lambda rng: rng.uniform(0, 1, 300), lambda x: x * 100),
        (lambda rng: rng.normal(0, 1, 300), lambda x: x * 100),
        (lambda rng: rng.normal(0, 1, 300), lambda x: x / 1000),
        (lambda rng: rng.normal(15, 8, 300), lambda x: x + 273.15),
        (lambda rng: rng.normal(75, 10, 300), lambda x: x * 2.2),
        (lambda rng: rng.lognormal(8, 1, 300), lambda x: x / 1000),
        (lambda rng: rng.integers(1, 6, 300) * 20, lambda x: x / 100),
        (lambda rng: rng.normal(0, 50, 300).clip(0), lambda x: x / 1000),
        (lambda rng: rng.normal(0, 50, 300).clip(0), lambda x: x * 1000),
        (lambda rng: rng.normal(0, 1, 300), lambda x: x / 100),
        (lambda rng: rng.normal(160, 25, 300), lambda x: x / 2.2),
        (lambda rng: rng.normal(100, 10, 300), lambda x: x / 1.609),
        (lambda rng: rng.normal(60, 8, 300), lambda x: x * 1.609),
    ],
)
def test_usual_changes_of_units_are_found(draw, convert):
    encoder = nnstat.TableEncoder().fit(table(draw(RNG(0))))
    (warning,) = heard(encoder.transform, table(convert(draw(RNG(1)))))
    assert warning.kind == "other_units"


def test_ordinary_rows_are_quiet_in_any_number():
    def draw(rng, n):
        skewed = rng.lognormal(0, 2, n)
        columns = [rng.normal(size=n), skewed, skewed * (rng.random(n) < 0.3), rng.poisson(0.1, n)]
        return np.column_stack(columns)

    for seed in range(20):
        encoder = nnstat.TableEncoder().fit(draw(rng := RNG(seed), 100))
        for n_rows in (1, 5, 6, 30, 1000):
            assert "other_units" not in [
                w.kind for w in heard(encoder.transform, draw(rng, n_rows))
            ]


@pytest.mark.parametrize("seed", range(10))
def test_subsets_and_drifts_are_no_change_of_units(seed):
    rng = RNG(seed)
    size = rng.choice([0.05, 0.5, 1, 2], 3000, p=[0.1, 0.05, 0.8, 0.05])
    flux = size * rng.normal(100, 10, 3000)
    encoder = nnstat.TableEncoder().fit(table(flux[:2000]))
    for group in np.unique(size):
        assert not heard(encoder.transform, table(flux[2000:][size[2000:] == group]))
    encoder = nnstat.TableEncoder().fit(table(rng.normal(100, 10, 300)))
    assert not heard(encoder.transform, table(rng.normal(70, 10, 300)))


@pytest.mark.parametrize("first", [1, 1950])
def test_a_count_of_periods_may_go_on(first):
    encoder = nnstat.TableEncoder().fit(table(np.arange(50.0) + first))
    assert not heard(encoder.transform, table(np.arange(50.0, 150) + first))


def test_many_rows_for_one_later_day_are_quiet():
    encoder = nnstat.TableEncoder().fit(table(np.arange(200.0)))
    assert not heard(encoder.transform, table(np.full(30, 300.0)))
