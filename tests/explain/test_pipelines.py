"""Pipelines and searches are explained in the columns that the user gave."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder, StandardScaler

import nnstat
from nnstat import explain, plot

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
RANDOM = np.random.default_rng(0)
FLATS = pd.DataFrame(
    {
        "area": RANDOM.uniform(30, 120, 200),
        "rooms": RANDOM.integers(1, 5, 200),
        "side": pd.Categorical(RANDOM.choice(["north", "south"], 200)),
        "advert": [f"flat {n} " + ("garden" if n % 3 else "lift") for n in range(200)],
        "built": [datetime.datetime(1950 + n % 60, 1, 1) for n in range(200)],
        "unused": RANDOM.normal(size=200),
    },
    index=RANDOM.permutation(200),
)
RENT = 10 * FLATS.area + 40 * FLATS.rooms + 90 * (FLATS.side == "south")
RENT = (RENT + 60 * FLATS.advert.str.contains("garden") + 2 * FLATS.built.dt.year).to_numpy()
RENT = RENT + RANDOM.normal(0, 0.1, 200)


def years(table):
    dates = table["built"]
    return np.asarray(dates.dt.year() if isinstance(dates, pl.Series) else dates.dt.year)[:, None]


def prepared(last):
    columns = make_column_transformer(
        (StandardScaler(), ["area"]),
        (OneHotEncoder(drop="first"), ["rooms", "side"]),
        (CountVectorizer(vocabulary=["garden"]), "advert"),
        (FunctionTransformer(years), ["built"]),
        sparse_threshold=0,
    )
    return make_pipeline(columns, "passthrough", last)


def line():
    return nnstat.MLPRegressor((), alpha=0.0, random_state=0)


@pytest.mark.parametrize("form", [lambda table: table, pl.from_pandas])
def test_a_pipeline_is_explained_in_the_users_columns(form):
    X = form(FLATS)
    model = prepared(line()).fit(X, RENT)
    ranked = explain.importance(model, form(FLATS.assign(rent=RENT)), "rent")
    assert list(ranked["variable"])[::5] == ["area", "unused"] and ranked["importance"][5] == 0
    for name, rise in (("rooms", 120), ("side", 90), ("built", 118)):
        curve = np.asarray(explain.effect(model, form(FLATS.assign(rent=RENT)), name)["effect"])
        assert curve[-1] - curve[0] == pytest.approx(rise, abs=0.2)
    assert max(explain.interactions(model, X)["strength"]) < 1e-6
    parts = explain.contributions(model, X[:2], background=X[100:])
    assert list(parts.columns) == ["baseline", *FLATS.columns]
    assert_allclose(parts.to_numpy().sum(axis=1), model.predict(X[:2]))
    assert parts["area"].to_numpy()[0] == pytest.approx(
        10 * (FLATS.area.iloc[0] - FLATS.area[100:].mean()), 1e-3
    )


def test_contributions_of_a_few_rows_need_a_background():
    model = prepared(line()).fit(FLATS, RENT)
    with pytest.raises(ValueError, match="as background"):
        explain.contributions(model, FLATS[:1])
    parts = explain.contributions(model, FLATS[:20])
    assert_allclose(parts.sum(axis=1), model.predict(FLATS[:20]))


@pytest.mark.parametrize(("first", "form"), [(PCA(), np.asarray), (MaxAbsScaler(), csr_matrix)])
def test_a_search_over_a_pipeline_of_arrays_gives_log_odds(first, form, rng):
    X = form(values := rng.normal(size=(120, 3)))
    y = values[:, 1] + rng.normal(size=120) > 0
    steps = make_pipeline(first, nnstat.SVC(probability=True, random_state=0))
    search = GridSearchCV(steps, {"svc__C": [0.1, 1]}, cv=2).fit(X, y)
    assert explain.importance(search, X, y)["variable"][0] == "x1"
    totals = explain.contributions(search, X[:20]).to_numpy().sum(axis=1)
    assert_allclose(totals, logit(search.predict_proba(X[:20])[:, 1]), atol=1e-8)


def test_a_search_alone_is_its_best_estimator():
    X = FLATS[["area", "side"]]
    search = GridSearchCV(line(), {"alpha": [0.1, 1e4]}, cv=2).fit(X, RENT)
    assert explain.effect(search, X, "area").equals(
        explain.effect(search.best_estimator_, X, "area")
    )


def test_several_labels_go_through_a_pipeline(rng):
    X = rng.normal(size=(100, 3))
    y = X[:, :2] + rng.normal(size=(100, 2)) > 0
    model = make_pipeline(PCA(), nnstat.MLPClassifier((), alpha=1.0)).fit(X, y.astype(int))
    assert explain.importance(model, X, y.astype(int), output=1)["variable"][0] == "x1"


def test_every_plot_takes_a_pipeline():
    model, dear = prepared(line()).fit(FLATS, RENT), np.median(RENT) < RENT
    classifier = prepared(nnstat.MLPClassifier((), alpha=1.0)).fit(FLATS, dear)
    on_area = make_pipeline(StandardScaler(), line()).fit(FLATS[["area"]], RENT)
    for draw, arguments, label in [
        (plot.importance, (model, FLATS, RENT), "rise in squared error"),
        (plot.effect, (model, FLATS, "area"), "area"),
        (plot.residuals, (model, FLATS, RENT), "predicted"),
        (plot.calibration, (model, FLATS, RENT), ""),
        (plot.calibration, (classifier, FLATS, dear), ""),
        (plot.density, (model, FLATS[:3]), "y"),
        (plot.density, (on_area, FLATS[["area"]]), "area"),
        (plot.loss, (model,), ""),
        (plot.network, (model,), ""),
    ]:
        ax = draw(*arguments, ax=Figure().subplots())
        assert ax.has_data() and ax.get_xlabel().startswith(label)


def test_the_last_step_must_be_one_of_ours():
    with pytest.raises(ValueError, match="at the end of a pipeline"):
        explain.effect(prepared(Ridge()).fit(FLATS, RENT), FLATS, "area")
