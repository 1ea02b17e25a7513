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


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_few_copies_are_found_in_a_table_that_is_screened_by_a_sample(is_sorted):
    X, y = plain(50_000)
    rows = np.append(np.arange(50_000), np.arange(3000))
    rows = np.sort(rows) if is_sorted else rows
    warned = found(nnstat.LinearSVC(max_iter=1), X[rows], y[rows] > 0)
    assert [(w.kind, w.count) for w in warned] == [("copied_rows", 3000)]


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
    three = random.integers(3, size=(500, 6))
    yield np.hstack([np.eye(3)[column] for column in three.T]), three.sum(axis=1) % 4
    amount = random.choice([0.8, 1, 1.2, 1.4, 1.6, 2.5], (60, 1))
    yield np.hstack([amount, np.log(amount), amount**2]), random.integers(2, size=60)
    batch = np.arange(300) // 4
    yield np.c_[batch // 3, batch % 3, batch], (9 * np.sin(batch) + random.random(300)).round(1)
    dose = random.integers(100, size=(1000, 1))
    yield dose, np.sqrt(dose[:, 0])
    colours = random.integers(200, size=(5000, 1)) + random.integers(4, size=(5000, 3))
    yield colours, colours[:, 0] // 50 + random.integers(2, size=5000)


@pytest.mark.parametrize(("X", "y"), list(chance_tables()))
def test_rows_that_repeat_by_chance_are_no_copies(X, y):
    assert len(np.unique(np.column_stack([X, y]), axis=0)) < 0.9 * len(y)
    assert found(quick(), X, y) == []


@pytest.mark.parametrize("name", ["MLPRegressor", "MLPClassifier"])
@pytest.mark.parametrize(("levels", "width"), [(2, 12), (2, 20), (2, 40), (3, 10), (5, 6)])
def test_copies_of_discrete_rows_are_found(name, levels, width, rng):
    X = rng.integers(levels, size=(150, width))
    y, rows = X[:, 0] - X[:, 1] + 1.5 * rng.normal(size=150), rng.permutation(600) % 150
    y = y > 0 if name == "MLPClassifier" else y
    assert found(quick(name), X, y) == []
    assert [w.kind for w in found(quick(name), X[rows], y[rows])] == ["copied_rows"]


def test_copies_are_found_of_few_rows_and_by_one_fine_column(rng):
    X, y = plain(15)
    rows = np.arange(150) % 15
    assert facts(quick(), X[rows], y[rows]) == [("copied_rows", None, 16, 135)]
    X, rows = np.c_[rng.normal(size=100), rng.integers(2, size=100)], np.arange(300) % 100
    assert facts(quick("SVC"), X[rows], rows % 2) == [("copied_rows", None, 101, 200)]


def test_copies_of_a_designed_experiment_are_found(rng):
    X = rng.integers(3, size=(100, 2)).repeat(3, axis=0)
    assert facts(quick(), X, rng.normal(size=100).repeat(3)) == [("copied_rows", None, 2, 200)]


@pytest.mark.parametrize(
    ("weights", "is_told"),
    [
        (np.full(300, 1 / 300), True),
        (np.full(300, 1000), True),
        (np.linspace(600.5, 1000, 300), True),
        (np.full(300, 5), True),
        (np.linspace(5, 13, 300), True),
        (np.full(300, 2), False),
        (np.linspace(0, 1, 300), False),
        (np.arange(300) % 5, False),
    ],
)
def test_weights_that_cannot_be_frequencies_are_told(weights, is_told):
    assert [w.kind for w in found(quick(), *plain(), weights)] == ["weight_scale"] * is_told


@pytest.mark.parametrize("name", ["MLPRegressor", "MLPClassifier"])
def test_rows_that_could_not_repeat_have_no_counts(name, rng):
    X, y = plain()
    y = y > 0 if name == "MLPClassifier" else y.round(1)
    assert facts(quick(name), X, y, rng.integers(500, 1500, 300)) == [
        ("weight_scale", None, None, 300)
    ]


@pytest.mark.parametrize(("levels", "width"), [(2, 3), (4, 4), (2, 12), (200, 1)])
def test_a_frequency_table_is_quiet(levels, width, rng):
    X = rng.binomial(levels - 1, 0.3, size=(30_000, width))
    cases = np.column_stack([X, X[:, 0] + rng.normal(size=len(X)) > 0.3 * levels])
    table, counts = np.unique(cases, axis=0, return_counts=True)
    assert counts.mean() > 5
    assert found(quick("MLPClassifier"), table[:, :-1], table[:, -1], counts) == []


def test_a_tally_of_outcomes_at_measured_settings_is_quiet(rng):
    X, y = rng.normal(size=(50, 3)).repeat(2, axis=0), np.arange(100) % 2
    assert found(quick("MLPClassifier"), X, y, rng.integers(1, 200, 100)) == []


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


@pytest.mark.parametrize(
    "codes", [[998, 999], [-999, -998], [-99, -98, -97], [-9999, -8888, -7777, -6666, -5555]]
)
@pytest.mark.parametrize("count", [20, 180])
def test_neighbouring_codes_do_not_hide_each_other(codes, count):
    X, y = plain()
    coded = np.r_[np.resize(codes, count), y[count:]]
    assert facts(quick(), X, coded) == [("missing_code", "y", 1, count)]
    told = facts(quick(), X.with_columns(salt=coded), plain(seed=1)[1])
    assert told == [("missing_code", "salt", 1, count)]


def test_a_code_is_found_in_a_small_table():
    X, y = plain(18)
    y[3] = 999999
    assert facts(quick(), X, y) == [("missing_code", "y", 4, 1)]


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


def test_a_code_is_told_in_held_out_targets():
    (X, y), (X_val, y_val) = plain(), plain(100, seed=1)
    y_val[4] = -999
    assert facts(quick(), X, y, X_val=X_val, y_val=y_val) == [("missing_code", "y", 5, 1)]
    with pytest.warns(nnstat.NnstatWarning, match="held-out target 'y' has -999"):
        quick().fit(X, y).conformalize(X_val, y_val)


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


@pytest.mark.parametrize(
    "blurred",
    [
        lambda price, chance: np.where(chance < 0.03, 0, price),
        lambda price, chance: np.where(chance < 0.6, np.nan, price),
        lambda price, chance: price * (1 + 0.003 * chance),
        lambda price, chance: price * np.where(chance < 0.5, 1.09, 1.1),
    ],
)
def test_a_column_of_the_targets_name_need_only_be_close(blurred, rng):
    X, y = plain()
    price = pl.Series("price", 100 * np.exp(y / 3))
    X = X.with_columns(price=blurred(price.to_numpy(), rng.random(300)))
    for table in X, X.select("price"):
        assert facts(quick(), table, price) == [("target_leak", "price", None, None)]


def test_an_inherited_name_and_a_series_last_value_are_no_leaks(rng):
    X, y = plain()
    assert found(quick(), X, pl.Series("flux", y)) == []
    walk = pl.Series("price", rng.normal(size=301).cumsum())
    assert found(quick(), X.with_columns(walk[:-1]), walk[1:]) == []


@pytest.mark.parametrize("law", [np.exp, np.sqrt, np.log, np.square, np.reciprocal])
def test_a_law_without_noise_is_no_leak_unless_the_names_say_so(law, rng):
    for flux in rng.uniform(1, 5, 300), 1.0 + np.arange(300) % 12:
        X = plain()[0].with_columns(flux=flux)
        assert found(quick(), X, law(flux)) == []
        assert len(found(quick(), X, pl.Series("new_flux", law(flux)))) == 1


@pytest.mark.parametrize("places", [0, 2, 9])
def test_other_units_are_told_under_any_name(places):
    X, y = plain()
    inches = np.round(75 + 2 * y)
    for column, target in (np.round(1.8 * y + 32, places), y), ((0.0254 * inches).round(2), inches):
        told = facts(quick(), X.with_columns(other=column), target)
        assert told == [("target_leak", "other", None, None)]


def test_classes_under_other_names_are_told_and_a_good_column_is_not():
    X, y = plain(noise=0.05)
    grade = np.digitize(y, [-1, 1])
    assert found(quick("SVC"), X, X["flux"] > 0) == []
    assert found(quick(), X, (X["flux"] + 0.01 * y**2).alias("y")) == []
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


@pytest.mark.parametrize(
    ("spelt", "is_told"),
    [
        (lambda x: f"{5 * x + 50:.0f}.0%", True),
        (lambda x: f"{x:.1f}".replace(".", ","), True),
        (lambda x: f"${100 * round(9 * x + 40):,}", True),
        (lambda x: f"{9 * x + 40:.0f} kg", True),
        (lambda x: f"shop {9 * x + 40:.0f}", False),
        (lambda x: f"{9 * x + 40:.0f}{'AB'[x > 0]}", False),
    ],
)
def test_amounts_written_as_text_are_told(spelt, is_told):
    X, y = plain()
    X = X.with_columns(flux=pl.Series([spelt(x) for x in X["flux"]]))
    assert facts(quick(), X, y) == [("continuous_category", "flux", None, None)] * is_told


def test_whole_measurements_are_told_when_used_as_categories():
    X, y = plain()
    X = X.with_columns((60 * X["flux"] + 500).round())
    told = facts(quick(categorical_features=[0]), X, y)
    assert told == [("continuous_category", "flux", None, None)]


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
