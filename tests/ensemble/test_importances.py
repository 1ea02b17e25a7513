import datetime as dt

import numpy as np
import polars as pl
import pytest
from ensemble.tables import quick, smooth
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectFromModel
from store.specimens import SAVED

import nnstat
from nnstat._estimators.base import fitted

pytestmark = pytest.mark.filterwarnings("ignore::nnstat.NnstatWarning")


def of_every_kind(rng, n_rows=400):
    """A table, and for some columns a signal that only they carry."""
    shop, side, day = (rng.integers(count, size=n_rows) for count in (12, 3, 700))
    size, is_missing, flag = rng.normal(size=n_rows), *(rng.random((2, n_rows)) < 0.4)
    table = {
        "id": np.arange(n_rows),
        "shop": [f"s{k}" for k in shop],
        "same": 1.0,
        "flag": flag,
        "day": [dt.date(2020, 1, 1) + dt.timedelta(int(k)) for k in day],
        "side": [f"s{k}" for k in side],
        "gaps": np.where(is_missing, np.nan, rng.normal(size=n_rows)),
        "size": size,
    }
    signals = {"shop": shop % 2, "flag": flag, "day": day % 7 < 3, "side": side == 2}
    return pl.DataFrame(table), signals | {"gaps": is_missing, "size": size > 0}


@pytest.mark.parametrize("name", ["shop", "flag", "day", "side", "gaps", "size"])
def test_a_column_of_any_kind_gets_the_credit_for_all_its_inputs(name, rng):
    table, signals = of_every_kind(rng)
    y = signals[name] + 0.2 * rng.normal(size=len(table))
    found = quick(kernel_machine=False).fit(table.with_columns(y=y), "y").feature_importances_
    shares = dict(zip(table.columns, found, strict=True))
    assert shares[name] > 0.9 and shares["id"] == shares["same"] == 0
    assert found.min() >= 0 and found.sum() == pytest.approx(1)


def test_the_shares_of_a_sum_are_those_of_its_variance_among_the_weighted_rows(rng):
    x, weights = rng.normal(size=(900, 3)), np.repeat([1, 1e-3], [600, 300])
    x[600:, 1] *= 4
    y = x @ [2, 1, 0] + 0.3 * rng.normal(size=900)
    assert_allclose(quick().fit(x, y, weights).feature_importances_, [0.8, 0.2, 0], atol=0.05)


def test_a_date_gets_the_credit_for_a_trend_that_the_networks_never_see(rng):
    days, x = rng.integers(2000, size=400), rng.normal(size=400)
    table = pl.DataFrame({"x": x, "day": pl.Series(days, dtype=pl.Int32).cast(pl.Date)})
    model = quick().fit(table, x + 2 * days / days.std() + 0.3 * rng.normal(size=400))
    assert fitted(model).predictor.trend.removed.all()
    assert_allclose(model.feature_importances_, [0.2, 0.8], atol=0.05)


def test_a_run_of_collinear_channels_shares_its_credit(rng):
    swing, x = rng.normal(size=(2, 400, 1))
    table = np.hstack([swing + 0.01 * rng.normal(size=(400, 12)), x])
    model = quick().fit(table, (swing + x).ravel() + 0.3 * rng.normal(size=400))
    assert_allclose(model.feature_importances_, [*[0.5 / 12] * 12, 0.5], rtol=0.2)


def test_noise_that_was_memorised_gets_little(rng):
    x = rng.normal(size=(200, 40))
    assert quick().fit(x, x[:, 7] + rng.normal(size=200)).feature_importances_[7] > 0.6


@pytest.mark.parametrize("cuts", [[0], [-0.5, 0.5]])
def test_select_from_model_keeps_the_columns_that_tell_the_classes(cuts):
    x, y = smooth(300)
    selector = SelectFromModel(quick(nnstat.TabularClassifier), threshold=0.05)
    assert_array_equal(selector.fit_transform(x, np.digitize(y, cuts)), x[:, :3])


def test_if_no_column_helps_the_used_ones_share_equally(rng):
    x = rng.normal(size=(40, 3)) * [1, 0, 1]
    assert quick().fit(x, np.ones(40)).feature_importances_.tolist() == [0.5, 0, 0.5]
    assert quick().fit(0 * x[:, 1:], x[:, 0]).feature_importances_.tolist() == [0.5, 0.5]


def test_they_are_the_same_for_any_threads_and_survive_a_file(tmp_path):
    one, three = (quick(n_jobs=n).fit(*smooth(100)) for n in (1, 3))
    one.feature_importances_[:] = 0
    nnstat.save(one, tmp_path / "m")
    assert_array_equal(nnstat.load(tmp_path / "m").feature_importances_, three.feature_importances_)


def test_a_model_without_them_says_what_to_do():
    assert not hasattr(quick(), "feature_importances_")
    with pytest.raises(AttributeError, match=r"Fit it again, or .*explain\.importance"):
        nnstat.load(SAVED / "TabularRegressor.v3.nnstat").feature_importances_  # noqa: B018
