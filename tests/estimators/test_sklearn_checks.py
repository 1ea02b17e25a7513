import pickle

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import nnstat

ESTIMATORS = [
    nnstat.MLPRegressor(),
    nnstat.MLPClassifier(),
    nnstat.MLPRegressor(16, solver="adam", alpha=0.1, learning_rate_init=0.02, max_iter=60),
    nnstat.MDNRegressor(4, n_components=2, alpha=1.0, max_iter=100),
    nnstat.TabularRegressor(effort="fast", cv=2),
    nnstat.TabularClassifier(effort="fast", cv=2),
    nnstat.TableEncoder(),
]


def expected_failures(estimator):
    if isinstance(estimator, nnstat.TableEncoder):
        return {}
    reason = "batches and folds differ when rows are repeated; a convex fit is tested instead"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_pickles(weighed_penguins):
    table, species = (
        weighed_penguins.drop("species").to_pandas(),
        weighed_penguins["species"].to_numpy(),
    )
    pipeline = make_pipeline(
        nnstat.TableEncoder().set_output(transform="pandas"),
        nnstat.MLPClassifier(3, random_state=0),
    )
    search = GridSearchCV(pipeline, {"mlpclassifier__alpha": [1e4, 1.0]}, cv=2).fit(table, species)
    assert search.best_params_ == {"mlpclassifier__alpha": 1.0}
    assert pickle.loads(pickle.dumps(search)).score(table, species) > 0.98


def test_groups_and_weights_are_routed():
    rng = np.random.default_rng(0)
    X, params = (
        rng.normal(size=(60, 2)),
        {"groups": np.arange(60) // 6, "sample_weight": np.arange(60) % 3},
    )
    y = np.where(params["sample_weight"] > 0, X[:, 0], 1000)
    with sklearn.config_context(enable_metadata_routing=True):
        model = nnstat.TabularRegressor(effort="fast", cv=GroupKFold(2), random_state=0)
        model.set_fit_request(groups=True, sample_weight=True).set_score_request(sample_weight=True)
        scores = cross_validate(model, X, y, cv=GroupKFold(2), params=params)["test_score"]
    assert scores.min() > 0.3
