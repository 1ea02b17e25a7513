import inspect
import warnings

import numpy as np
import oracle
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_score

import nnstat
from nnstat import MDNRegressor, MLPClassifier, MLPRegressor, NnstatWarning
from nnstat._estimators.base import fitted

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 4))
Y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * rng.normal(size=200)
LABELS = np.array(["low", "mid", "top"])[np.digitize(Y, [-0.5, 0.5])]
MASKS = [rng.integers(2, size=(4, 6)), np.array([[1], [0], [1], [1], [0], [1]])]
del rng


def reloaded(model, folder):
    nnstat.save(model, folder / "model.nnstat")
    return nnstat.load(folder / "model.nnstat")


@pytest.mark.parametrize("name", ["MLPRegressor", "MLPClassifier"])
def test_every_parameter_and_attribute_of_scikit_learn_is_there(name):
    y = Y if name == "MLPRegressor" else LABELS
    peer = getattr(neural_network, name)(max_iter=5, early_stopping=name == "MLPRegressor").fit(
        X, y
    )
    model = getattr(nnstat, name)(**peer.get_params()).fit(X, y)
    assert [
        a for a in vars(peer) if a.endswith("_") and a[0] != "_" and not hasattr(model, a)
    ] == []
    for attribute in ("n_iter_", "n_layers_", "n_outputs_", "out_activation_", "t_"):
        assert getattr(model, attribute) == getattr(peer, attribute)
    assert [w.shape for w in model.coefs_ + model.intercepts_] == [
        w.shape for w in peer.coefs_ + peer.intercepts_
    ]
    kinds = [p.kind.name for p in inspect.signature(type(model)).parameters.values()]
    assert kinds == ["POSITIONAL_OR_KEYWORD"] + ["KEYWORD_ONLY"] * (len(kinds) - 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "sgd", "learning_rate": "constant", "momentum": 0.0},
        {"solver": "sgd", "learning_rate": "constant", "nesterovs_momentum": False},
        {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2},
        {"solver": "sgd", "learning_rate": "adaptive", "n_iter_no_change": 1, "tol": 0.05},
        {
            "solver": "adam",
            "learning_rate": "constant",
            "beta_1": 0.8,
            "beta_2": 0.9,
            "epsilon": 1e-4,
        },
    ],
)
def test_steps_and_schedules_are_scikit_learns_once_alpha_is_converted(settings):
    shared = {
        "activation": "tanh",
        "batch_size": 25,
        "shuffle": False,
        "learning_rate_init": 0.02,
        **settings,
    }
    peer = neural_network.MLPRegressor(
        hidden_layer_sizes=(5,), alpha=0.1, max_iter=1, random_state=0, warm_start=True, **shared
    )
    peer.fit(X, Y)
    peer.t_, peer.best_loss_, peer._no_improvement_count = 0, np.inf, 0
    model = MLPRegressor.from_weights(peer.coefs_, peer.intercepts_, activation="tanh")
    model.set_params(alpha=0.1 * 200 / 25, max_iter=15, warm_start=True, **shared).fit(X, Y)
    peer.set_params(max_iter=15).fit(X, Y)
    assert_allclose(model.predict(X), peer.predict(X), atol=1e-9)


def test_the_default_fits_penguin_mass_in_grams(weighed_penguins):
    table, mass = weighed_penguins.drop("body_mass_g"), weighed_penguins["body_mass_g"]
    scores = cross_val_score(
        MLPRegressor(random_state=0), table, mass, cv=KFold(5, shuffle=True, random_state=0)
    )
    assert scores.mean() > 0.85


def test_the_default_does_not_overfit_a_small_noisy_table():
    x = np.random.default_rng(1).normal(size=(3200, 7))
    chance = 1 / (1 + np.exp(0.7 - x[:, :3].sum(axis=1) * 0.7))
    y = np.random.default_rng(2).random(3200) < chance
    model = MLPClassifier(random_state=0).fit(x[:200], y[:200])
    assert log_loss(y[200:], model.predict_proba(x[200:])) < 1.06 * log_loss(y[200:], chance[200:])


@pytest.mark.parametrize("n_rows", [200, 3000])
def test_a_linear_truth_selects_no_hidden_layer_and_a_curved_one_some(n_rows):
    generator = np.random.default_rng(3)
    x, noise = generator.normal(size=(n_rows, 3)), 0.5 * generator.normal(size=n_rows)
    assert MLPRegressor(random_state=0).fit(x, x.sum(axis=1) + noise).hidden_layer_sizes_ == ()
    model = MLPRegressor(random_state=0).fit(x, x[:, 0] * x[:, 1] + noise)
    table = model.candidates_
    assert table.filter("chosen")["hidden_layer_sizes"].to_list() == [
        list(model.hidden_layer_sizes_)
    ]
    assert model.hidden_layer_sizes_ and {len(sizes) for sizes in table["hidden_layer_sizes"]} == {
        0,
        1,
        2,
    }


def test_the_evidence_of_a_linear_model_finds_bayesian_ridges_decay(rng):
    from sklearn.linear_model import BayesianRidge

    y = X @ [0.3, 0, -0.2, 0.1] + rng.normal(size=200)
    model, peer = (
        MLPRegressor((), standardize=False, random_state=0).fit(X, y),
        BayesianRidge().fit(X, y),
    )
    assert model.alpha_ == pytest.approx(peer.lambda_ / peer.alpha_, rel=0.06)


@pytest.mark.parametrize(
    "settings", [{}, {"solver": "adam", "alpha": 0.1, "hidden_layer_sizes": 5, "dropout": 0.2}]
)
def test_threads_do_not_change_the_model(settings):
    one, two = (
        MLPRegressor(n_init=3, n_jobs=n, random_state=0, **settings).fit(X, Y) for n in (1, 2)
    )
    assert_array_equal(one.predict(X), two.predict(X))


def test_a_rows_prediction_does_not_depend_on_its_batch():
    model = MLPRegressor((150, 9), solver="adam", alpha=0.1, max_iter=2, random_state=0).fit(X, Y)
    assert_array_equal(
        model.predict(X)[37:], np.concatenate([model.predict(X[37:38]), model.predict(X[38:])])
    )


@pytest.mark.parametrize("solver", ["lbfgs", "sgd", "adam"])
def test_masked_edges_are_exactly_zero_throughout(solver, tmp_path):
    model = MLPRegressor(masks=MASKS, solver=solver, alpha=0.1, max_iter=20, random_state=0).fit(
        X, Y
    )
    stages = [
        model,
        reloaded(model, tmp_path),
        reloaded(model, tmp_path).set_params(solver="adam").partial_fit(X, Y),
    ]
    stages.append(clone(model).set_params(solver="sgd").partial_fit(X, Y))
    for stage in stages:
        for weights, mask in zip(stage.coefs_, MASKS, strict=True):
            assert_array_equal(weights != 0, mask)


@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier, MDNRegressor])
@pytest.mark.parametrize(
    "settings", [{"dropout": 0.2}, {"solver": "sgd", "learning_rate": "invscaling"}]
)
@pytest.mark.parametrize("seed", [0, None])
def test_partial_fit_goes_on_alike_after_a_save_and_load(kind, settings, seed, tmp_path):
    y = LABELS if kind is MLPClassifier else Y
    model = kind((7,), batch_size=16, random_state=seed, **settings).partial_fit(X[:70], y[:70])
    twin, before = reloaded(model, tmp_path), model.coefs_[0].copy()
    for rows in (slice(70, 140), slice(140, 141), slice(0, 200)):
        model.partial_fit(X[rows], y[rows])
        twin = reloaded(twin.partial_fit(X[rows], y[rows]), tmp_path)
    assert_array_equal(
        fitted(model).predictor.network.parameters, fitted(twin).predictor.network.parameters
    )
    assert not np.array_equal(before, model.coefs_[0])
    assert model.loss_curve_ == twin.loss_curve_ and model.n_iter_ == 4


def test_partial_fits_over_all_rows_are_the_epochs_of_fit():
    settings = {
        "solver": "adam",
        "alpha": 0.5,
        "learning_rate": "constant",
        "shuffle": False,
        "random_state": 0,
    }
    whole, pieces = (
        MLPRegressor(5, max_iter=4, activation="relu", **settings).fit(X, Y),
        MLPRegressor(5, **settings),
    )
    for _ in range(4):
        pieces.partial_fit(X, Y)
    assert_array_equal(pieces.predict(X), whole.predict(X))


def test_partial_fit_row_by_row_learns_columns_that_its_first_row_could_not_scale():
    model = MLPRegressor((), solver="sgd", learning_rate_init=0.003, random_state=0)
    y = X @ [1, -1, 2, 0]
    for row in np.tile(np.arange(200), 2):
        model.partial_fit(X[[row]], y[[row]])
    assert model.score(X, y) > 0.99


def test_partial_fit_says_what_its_first_batch_cannot_encode(weighed_penguins):
    with pytest.warns(NnstatWarning, match="'species', 'island' did not vary"):
        MLPRegressor().partial_fit(weighed_penguins[:9], "body_mass_g")
    with pytest.warns(NnstatWarning, match="missing values, which training never had"):
        MLPRegressor().partial_fit(X, Y).partial_fit(X * [1, 1, 1, np.nan], Y)


def test_partial_fit_names_a_new_class_and_keeps_the_model():
    low = LABELS == "low"
    model = MLPClassifier(3, random_state=0).partial_fit(
        X[low], LABELS[low], classes=["low", "mid"]
    )
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="new class, 'top'"):
        model.partial_fit(X, LABELS)
    assert_array_equal(model.predict_proba(X), before)


def test_warm_start_goes_on_from_the_weights_and_refuses_another_shape():
    model = MLPRegressor(6, alpha=0.1, max_iter=5, warm_start=True, random_state=0)
    objectives = [model.fit(X, Y).objective_ for _ in range(4)]
    assert (np.diff(objectives) < 0).all() and len(model.loss_curve_) == 20
    with pytest.raises(ValueError, match=r"hidden layers \(6,\)"):
        model.set_params(hidden_layer_sizes=7).fit(X, Y)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_own_validation_rows_choose_the_weights_that_are_kept(solver):
    model = MLPRegressor(60, solver=solver, alpha=0.0, learning_rate_init=0.03, random_state=0)
    model.fit(X[:40], Y[:40], X_val=X[40:], y_val=Y[40:])
    assert model.early_stopping_ and model.n_iter_ < model.max_iter_
    assert model.score(X[40:], Y[40:]) == pytest.approx(max(model.validation_scores_), abs=1e-5)
    assert (
        model.best_validation_score_ == max(model.validation_scores_) > model.validation_scores_[-1]
    )


def test_early_stopping_on_a_rare_class_follows_the_loss():
    x = np.random.default_rng(4).normal(size=(3000, 3))
    y = np.random.default_rng(5).random(3000) < 1 / (1 + np.exp(5 - 1.5 * x[:, 0]))
    model = MLPClassifier(10, alpha=0.01, early_stopping=True, random_state=0).fit(x, y)
    assert model.n_iter_ > 12
    assert log_loss(y, model.predict_proba(x)) < 0.87 * log_loss(y, np.full(3000, y.mean()))


@pytest.mark.parametrize(
    "model", [MLPClassifier(early_stopping=True), nnstat.TabularClassifier(effort="fast")]
)
def test_a_class_of_one_row_fits(model):
    labels = np.where(np.arange(200) == 7, "odd", LABELS)
    assert model.set_params(random_state=0).fit(X, labels).classes_.tolist() == [
        "low",
        "mid",
        "odd",
        "top",
    ]


def test_class_weights_are_row_weights():
    model = MLPClassifier((), alpha=1.0, standardize=False, tol=1e-10)
    by_row = clone(model).fit(X, LABELS, np.where(LABELS == "top", 5, 1)).predict_proba(X)
    assert_allclose(
        model.set_params(class_weight={"top": 5}).fit(X, LABELS).predict_proba(X), by_row, atol=1e-7
    )
    rare = Y > 1.2
    chances = model.set_params(class_weight="balanced").fit(X, rare).predict_proba(X)[:, 1]
    assert chances[rare].mean() + chances[~rare].mean() == pytest.approx(1)


@pytest.mark.parametrize(
    "model", [MLPRegressor(), MLPClassifier(), MDNRegressor(n_components=1, min_scale=0.0)]
)
def test_weights_are_frequencies_in_a_convex_fit(model):
    y, counts = LABELS if isinstance(model, MLPClassifier) else Y, np.arange(200) % 3
    model.set_params(hidden_layer_sizes=(), alpha=1.0, tol=1e-11, random_state=0)
    answer = getattr(model, "predict_proba", model.predict)
    model.fit(X, y, counts)
    weighted = answer(X)
    model.fit(X.repeat(counts, 0), y.repeat(counts))
    assert_allclose(answer(X), weighted, atol=1e-7)


def test_several_labels_are_separate_logistic_outputs():
    labels = np.column_stack([X[:, 0] > 0, X[:, 1] > 1]).astype(int)
    model = MLPClassifier(5, alpha=0.01, random_state=0).fit(X, labels)
    assert_array_equal(model.predict(X), labels)
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))


def test_without_standardising_the_coefs_act_on_x_itself():
    x = np.column_stack([X * 3 + 1, np.full(200, 2.0)])
    model = MLPRegressor(
        (5, 3), activation="silu", skip=True, alpha=0.1, standardize=False, max_iter=9
    ).fit(x, Y)
    assert_allclose(
        model.predict(x),
        oracle.forward(model.coefs_, model.intercepts_, "silu", x, model.skip_coef_)[:, 0],
    )
    model.intercepts_[-1] = model.intercepts_[-1] + 1
    model.coefs_ = [0 * weights for weights in model.coefs_]
    assert_allclose(model.predict(x), x @ model.skip_coef_[:, 0] + model.intercepts_[-1])


@pytest.mark.parametrize("standardize", [True, False])
def test_sparse_input_gives_the_dense_fit(standardize):
    x = np.maximum(X, 0)
    model = MLPRegressor(
        5, solver="adam", alpha=0.1, max_iter=5, standardize=standardize, random_state=0
    )
    dense = model.fit(x, Y).predict(x)
    assert_allclose(
        model.fit(scipy.sparse.csc_array(x), Y).predict(scipy.sparse.coo_matrix(x)), dense
    )


def test_reaching_max_iter_warns_and_converging_does_not():
    model = MLPRegressor(4, alpha=1.0, max_iter=3, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.fit(X, Y)
    with warnings.catch_warnings(action="error"):
        model.set_params(max_iter=2000).fit(X, Y)


@pytest.mark.parametrize("kind", [MLPRegressor, MLPClassifier, MDNRegressor])
@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_a_diverging_fit_names_the_learning_rate_and_leaves_no_model(kind, solver, activation):
    model = kind(
        8, activation=activation, solver=solver, alpha=1e-4, learning_rate_init=1e6, random_state=0
    )
    with pytest.raises(ValueError, match=r"diverged.*learning_rate_init from 1e\+06"):
        model.fit(X, LABELS if kind is MLPClassifier else Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"masks": [np.ones((6, 4)), None]}, r"masks\[0\] has shape \(6, 4\).*\(4, 6\).*'x0'"),
        ({"masks": MASKS[:1]}, "masks has 1 entries.*2 weight layers"),
        ({"masks": [2 * MASKS[0], None]}, "only 0"),
        ({"alpha": (1, 2, 3)}, "alpha has 3 values.*2 weight layers"),
        ({"curvature": 1.0, "activation": "relu"}, "curvature.*'relu'"),
        ({"curvature": 1.0, "activation": "leaky_relu"}, "curvature.*'leaky_relu'"),
        ({"dropout": 0.5, "solver": "lbfgs"}, "dropout needs a stochastic solver"),
        ({"activation": "rellu"}, "'activation' parameter.*'relu'.*Got 'rellu'"),
        ({"hidden_layer_sizes": (5, 0)}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": (10**5, 10**5)}, "the limit is"),
        ({"loss": "poisson"}, "negative in row"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        MLPRegressor(6).set_params(**settings).fit(X, Y)


@pytest.mark.parametrize(
    ("coefs", "intercepts", "message"),
    [
        ([np.ones((2, 3)), np.ones((2, 1))], [np.ones(3), [0]], "as many rows"),
        ([np.ones((2, 3))], [[0]], "intercepts has lengths"),
        ([[[np.nan]]], [[0]], "finite"),
    ],
)
def test_from_weights_checks_them(coefs, intercepts, message):
    with pytest.raises(ValueError, match=message):
        MLPRegressor.from_weights(coefs, intercepts, activation="tanh")


def test_unused_validation_rows_are_pointed_out():
    with pytest.warns(NnstatWarning, match="X_val is not used"):
        MLPRegressor((), alpha=1.0, early_stopping=False).fit(X, Y, X_val=X, y_val=Y)


def test_validation_rows_that_are_the_training_rows_are_pointed_out():
    with pytest.warns(NnstatWarning, match="X_val holds the training rows"):
        MLPRegressor((), alpha=1.0).fit(X, Y, X_val=X[::-1], y_val=Y[::-1])


def test_a_stated_network_that_is_too_large_does_not_settle_on_an_overfit():
    random = np.random.default_rng(0)
    X = random.normal(size=(3300, 10))
    y = X[:, 0] + X[:, 1] + 0.8 * random.logistic(size=len(X)) > 0
    model = MLPClassifier((8,), random_state=0).fit(X[:300], y[:300])
    brier = np.mean((model.predict_proba(X[300:])[:, 1] - y[300:]) ** 2)
    assert brier < 0.2 and len(model.candidates_) == 1  # A constant has 0.25, and the truth 0.16.
