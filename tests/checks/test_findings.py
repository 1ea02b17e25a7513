"""Each finding is told by every kind of fit, and healthy tables stay quiet."""

import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.base import is_classifier

import nnstat
from nnstat._ensemble.folds import make_folds
from nnstat._errors import InputError

KINDS = {
    "copied_rows",
    "target_leak",
    "missing_code",
    "extreme_value",
    "weight_scale",
    "continuous_category",
}
QUICK = {"alpha": 1.0, "max_iter": 5, "random_state": 0}
MODELS = {
    "TabularRegressor": {"effort": "fast", "cv": 2, "time_limit": 0.2},
    "TabularClassifier": {"effort": "fast", "cv": 2, "time_limit": 0.2},
    "MLPRegressor": {"hidden_layer_sizes": 2, **QUICK},
    "MLPClassifier": {"hidden_layer_sizes": 2, **QUICK},
    "MDNRegressor": {"hidden_layer_sizes": 2, "n_components": 1, **QUICK},
    "SVC": {"standardize": True},
    "SVR": {"standardize": True},
    "LinearSVC": {"max_iter": 5},
    "Perceptron": {"max_iter": 5},
}


def plain(n_rows=300, noise=0.3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3))
    y = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + noise * random.normal(size=n_rows)
    return pl.DataFrame(X, ["flux", "wind", "salt"], orient="row"), y


def with_value(X, name, rows, value):
    return X.with_columns(X[name].clone().scatter(rows, value))


def copied(seed=0):
    X, y = plain(150, 1.5)
    rows = np.random.default_rng(seed).permutation(600) % 150
    return X[rows], y[rows], rows


def quick(name="MLPRegressor", **more):
    return getattr(nnstat, name)(**MODELS[name], **more)


def found(model, *arguments, **keywords):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(*arguments, **keywords)
    return [w.message for w in caught if getattr(w.message, "kind", None) in KINDS]


def facts(*arguments, **keywords):
    return [(w.kind, w.column, w.row, w.count) for w in found(*arguments, **keywords)]


@pytest.mark.parametrize("name", MODELS)
def test_every_estimator_tells_of_each_finding_once(name):
    model, (X, y) = quick(name), plain(100)
    y = (y > 0).astype(int) if is_classifier(model) else y
    assert found(model, X, y) == []
    X = with_value(X, "wind", [4, 9], -999.0).with_columns(twin=3.0 * pl.Series(y) + 1)
    rows = np.tile(np.arange(100), 2)
    model.set_params(categorical_features=["salt"])
    assert facts(model, X[rows], y[rows], np.full(200, 0.005)) == [
        ("weight_scale", None, None, 200),
        ("missing_code", "wind", 5, 4),
        ("target_leak", "twin", None, None),
        ("continuous_category", "salt", None, None),
        ("copied_rows", None, 101, 100),
    ]


def test_the_encoder_tells_of_what_its_features_would_hide():
    X, _ = plain()
    assert found(nnstat.TableEncoder(), X, None, np.full(300, 1e-3)) == []
    encoder = nnstat.TableEncoder(categorical_features=["salt"])
    assert facts(encoder, with_value(X, "wind", [4, 9], -999.0)) == [
        ("missing_code", "wind", 5, 2),
        ("continuous_category", "salt", None, None),
    ]


def test_a_slip_is_found_in_a_column_of_flags():
    X, y = plain(60)
    X = with_value(X.with_columns(flag=1.0 * (np.arange(60) % 10 == 1)), "flag", [2, 8], 1e12)
    assert facts(quick(), X, y) == [("extreme_value", "flag", 3, 2)]


def test_a_row_without_weight_hides_no_code_in_the_target():
    X, y = plain()
    y = 100 * np.abs(y)
    y[[3, 5]] = -999, -1500
    assert facts(quick(), X, y, np.arange(300) != 5) == [("missing_code", "y", 4, 1)]


def test_copies_share_a_fold_of_the_ensemble():
    X, y, rows = copied()
    model = nnstat.TabularRegressor(effort="fast", random_state=0)
    assert [w.kind for w in found(model, X, y)] == ["copied_rows"]
    held_out = model.oof_prediction_
    assert max(np.ptp(held_out[rows == row]) for row in range(150)) < 0.5
    new, truth = plain(2000, 1.5, seed=1)
    low, high = model.predict_interval(new, level=0.9).T
    assert 0.84 < np.mean((low <= truth) & (truth <= high)) < 0.97


@pytest.mark.parametrize("name", ["MLPRegressor", "MLPClassifier"])
def test_a_network_holds_out_no_copy_of_a_row_that_it_trains_on(name):
    random = np.random.default_rng(0)
    rows = random.permutation(1200) % 300
    X, y = random.normal(size=(300, 20))[rows], random.integers(2, size=300)[rows]
    model = getattr(nnstat, name)(64, alpha=0, early_stopping=True, learning_rate_init=0.01)
    weights = np.arange(1200) >= 50
    found(model.set_params(validation_fraction=0.3, random_state=0), X, y, weights)
    # The target is noise, so only a memorised copy could give a good score.
    assert max(model.validation_scores_) < (0.7 if is_classifier(model) else 0.1)


def test_copies_give_a_mixture_no_more_components():
    X, y = plain(60, 1.5)
    rows = np.arange(600) % 60
    model = nnstat.MDNRegressor((), alpha=0.01, random_state=0)
    assert [w.kind for w in found(model, X[rows], y[rows])] == ["copied_rows"]
    assert model.n_components_ == 1


def test_folds_of_copies_still_spread_each_class():
    copies = np.arange(400) % 100
    labels = (copies < 5).astype(int)
    for train, test in make_folds(5, 400, labels=labels, copies=copies):
        assert not set(copies[train]) & set(copies[test]) and labels[test].sum() == 4


def test_copies_within_the_users_groups_are_known_to_them():
    X, y, rows = copied()
    assert found(quick("TabularRegressor"), X, y, groups=rows) == []
    assert len(found(quick("TabularRegressor"), X, y, groups=np.arange(600) % 7)) == 1


def chance_tables():
    random = np.random.default_rng(0)
    few = random.integers(4, size=(500, 4))
    yield few, few.sum(axis=1) + random.integers(3, size=500)
    yield np.hstack([np.eye(4)[column] for column in few.T]), few[:, 0] * few[:, 1]
    dose = random.integers(100, size=(1000, 1))
    yield dose, np.sqrt(dose[:, 0])
    colours = random.integers(200, size=(5000, 1)) + random.integers(4, size=(5000, 3))
    yield colours, colours[:, 0] // 50 + random.integers(2, size=5000)


@pytest.mark.parametrize(("X", "y"), list(chance_tables()))
def test_rows_that_repeat_by_chance_are_no_copies(X, y):
    assert len(np.unique(np.column_stack([X, y]), axis=0)) < 0.9 * len(y)
    assert found(quick(), X, y) == []


def test_copies_of_a_designed_experiment_are_found(rng):
    X = rng.integers(3, size=(100, 2)).repeat(3, axis=0)
    assert facts(quick(), X, rng.normal(size=100).repeat(3)) == [("copied_rows", None, 2, 200)]


@pytest.mark.parametrize(
    ("weights", "is_told"),
    [
        (np.full(300, 1 / 300), True),
        (np.full(300, 1000), True),
        (np.linspace(600.5, 1000, 300), True),
        (np.linspace(0, 1, 300), False),
        (np.arange(300) % 5, False),
    ],
)
def test_weights_that_cannot_be_frequencies_are_told(weights, is_told):
    assert [w.kind for w in found(quick(), *plain(), weights)] == ["weight_scale"] * is_told


def test_large_counts_of_classes_are_frequencies():
    X, y = plain()
    assert found(quick("MLPClassifier"), X, y > 0, np.arange(300) + 100) == []


@pytest.mark.parametrize("weight", [1e-50, 1e-44, 1e37, 1e40])
@pytest.mark.parametrize("name", ["TabularRegressor", "TabularClassifier", "MLPRegressor"])
def test_weights_beyond_single_precision_are_refused(name, weight):
    model = quick(name, solver="adam") if name == "MLPRegressor" else quick(name)
    X, y = plain(100)
    with pytest.raises(InputError, match="weights are too"):
        found(model, X, y > 0 if is_classifier(model) else y, np.full(100, weight))


@pytest.mark.parametrize("code", [-99, -999, -9999, -999.9, 999, 999999, -32768, 9.97e36])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_code_is_told_with_its_row(code, dtype):
    X, y = plain()
    X = with_value(X, "wind", [16, 40], code).to_numpy().astype(dtype)
    assert facts(quick(), X, y) == [("missing_code", "x1", 17, 2)]
    assert found(quick(), X, y, ~np.isin(np.arange(300), [16, 40])) == []


def test_a_code_is_found_in_most_rows_and_below_large_amounts():
    X, y = plain()
    X = with_value(X, "flux", range(5, 250), 9.97e36).with_columns(1e5 * X["salt"].abs())
    X = with_value(X, "salt", [2], -999.0)
    assert facts(quick(), X, y) == [
        ("missing_code", "flux", 6, 245),
        ("missing_code", "salt", 3, 1),
    ]


def test_many_coded_columns_share_a_message(rng):
    X = rng.normal(size=(100, 30))
    X[7] = -9999
    assert len(found(quick(), X, rng.normal(size=100))) == 4


def test_heavy_tails_and_true_nines_are_no_codes(rng):
    columns = [
        rng.lognormal(0, 2, 300),
        rng.lognormal(8, 1, 300) * (rng.random(300) < 0.03),
        np.append(rng.integers(1000, size=299), 999),
        rng.choice([19, 29, 99], 300),
        rng.choice([0, 1e-6, 1e-3, 1, 1e3], 300),
    ]
    assert found(quick(), np.column_stack(columns), rng.lognormal(0, 2, 300)) == []


@pytest.mark.parametrize("name", ["TabularRegressor", "MLPRegressor", "SVR"])
@pytest.mark.parametrize(("value", "kind"), [(999999, "missing_code"), (54321, "extreme_value")])
def test_a_wild_target_is_told_with_its_row(name, value, kind):
    X, y = plain()
    y[41] = value
    assert facts(quick(name), X, pl.Series("yield", y)) == [(kind, "yield", 42, 1)]


@pytest.mark.parametrize(("rows", "value"), [([7], 9.97e36), ([1, 50, 99, 200], -88888888.0)])
@pytest.mark.parametrize(
    "model",
    [
        nnstat.TabularRegressor(effort="fast", random_state=0),
        nnstat.MLPRegressor(8, random_state=0),
        nnstat.SVR(C=10, standardize=True),
    ],
)
def test_an_absurd_value_does_not_cost_its_column(model, rows, value, tmp_path):
    (X, y), (new, truth) = plain(), plain(seed=1)
    told = facts(model, with_value(X, "flux", rows, value), y)
    assert told == [("missing_code", "flux", rows[0] + 1, len(rows))]
    assert model.score(new, truth) > 0.88
    nnstat.save(model, tmp_path / "m.nnstat")
    mean = np.delete(X["flux"].to_numpy(), rows).mean()
    with pytest.warns(nnstat.NnstatWarning, match="absurd values.*'flux'"):
        again = nnstat.load(tmp_path / "m.nnstat").predict(with_value(new, "flux", [0], value))
    np.testing.assert_allclose(again, model.predict(with_value(new, "flux", [0], mean)), atol=1e-5)


def test_infinity_is_still_refused_beside_an_absurd_value():
    X, y = plain()
    with pytest.raises(InputError, match="infinite"):
        quick().fit(with_value(X, "flux", [0, 1], [1e36, np.inf]), y)


@pytest.mark.parametrize("name", MODELS)
def test_what_a_mask_hides_is_missing(name):
    X, y = plain(40)
    y = np.ma.masked_equal(np.where(np.arange(40) == 6, -9, y > 0), -9)
    with pytest.raises(InputError, match=r"missing.*row 7"):
        quick(name).fit(X, y)
    with pytest.raises(InputError, match="weight in row 7"):
        quick(name).fit(X, np.arange(40) % 2, y + 1)


@pytest.mark.parametrize(
    "units", [np.copy, np.exp, np.negative, lambda y: np.round(1.8 * y + 32), np.float32]
)
def test_the_target_in_other_units_is_told(units):
    X, y = plain()
    X = with_value(X.with_columns(price=units(y)), "price", [3, 8], None)
    assert facts(quick(), X, pl.Series("price", y)) == [("target_leak", "price", None, None)]


def test_classes_under_other_names_are_told_and_a_good_column_is_not():
    X, y = plain(noise=0.05)
    grade = np.digitize(y, [-1, 1])
    assert found(quick("SVC"), X, X["flux"] > 0) == found(quick(), X, X["flux"] + 0.01 * y**2) == []
    X = X.with_columns(word=np.array(["low", "mid", "high"])[grade])
    assert facts(quick("SVC"), X, grade) == [("target_leak", "word", None, None)]


def test_a_rare_class_under_another_name_is_told():
    X, _ = plain(1000)
    is_rare = np.isin(np.arange(1000), np.arange(7, 200, 25))
    told = facts(quick("SVC"), X.with_columns(refund=9.5 * is_rare), is_rare)
    assert told == [("target_leak", "refund", None, None)]


def test_whole_codes_may_be_categories(rng):
    X, y = plain()
    X = X.with_columns(shop=rng.integers(60, size=300))
    assert found(quick(categorical_features=["shop"]), X, y) == []


def test_only_the_first_batch_is_checked():
    X, y = plain()
    X, model = with_value(X, "flux", [0], -999.0), nnstat.MLPRegressor(2)
    with pytest.warns(nnstat.NnstatWarning, match="-999"):
        model.partial_fit(X, y)
    with warnings.catch_warnings(action="error"):
        model.partial_fit(X, y)


def test_a_streamed_fit_names_the_row_of_its_source(tmp_path):
    X, y = plain(110_000)
    X = with_value(X, "wind", range(90_000, 110_000), -9999.0)
    X.with_columns(y=y).write_parquet(tmp_path / "t.parquet")
    (told,) = found(quick(memory_limit="1MB"), tmp_path / "t.parquet", "y")
    assert told.column == "wind" and X["wind"][told.row - 1] == -9999
