"""What the report says, and that it is never optimistic."""

import os
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

import nnstat
from nnstat._errors import InputError
from nnstat._report.sections.drivers import reliance
from nnstat.explain._importance import Importances

rng = np.random.default_rng(0)
X = pl.DataFrame({"a": rng.uniform(-2, 2, 400), "b": rng.normal(size=400)})
NOISE = rng.normal(size=400)
del rng
BOWL = X["a"].to_numpy() ** 2 + 0.5 * NOISE
R2 = 2


def memoriser():
    return nnstat.SVR(C=100, gamma=300)


@pytest.fixture(scope="module")
def ensemble():
    return nnstat.TabularRegressor(effort="fast", cv=2, random_state=0).fit(X[:50], BOWL[:50])


def test_a_model_that_memorised_noise_is_shown_no_skill(report):
    model = memoriser().fit(X, NOISE)
    before = model.predict(X)
    page = report(model, X, NOISE)
    assert model.score(X, NOISE) > 0.9 and page.scores()[R2] < 0
    assert "worse than a constant" in page.section("verdict")
    assert "no column clearly matters" in page.section("importance")
    assert "gives no intervals" in page.section("coverage")
    assert "no valid standard errors" in page.section("inference")
    assert (model.predict(X) == before).all()


def test_test_rows_give_the_scores_and_the_coverage(report):
    table = X.with_columns(y=BOWL)
    model = nnstat.MLPRegressor(4, alpha=0.1, random_state=0).fit(table[:200], "y")
    page = report(model, table[:200], "y", X_test=table[200:])
    assert page.scores()[R2] == round(model.score(X[200:], BOWL[200:]), 3)
    assert "beats both" in page.section("verdict") and page.scores("Linear model")[R2] < 0.1
    lower, upper = model.predict_interval(X[200:], 0.9).T
    covered = np.mean((lower <= BOWL[200:]) & (BOWL[200:] <= upper))
    assert f"90% {covered:.1%}" in page.section("coverage")
    assert "relies most on a." in page.section("importance")
    assert "95% confidence bands" in page.section("effects")
    assert "None." in page.section("warnings")
    assert "Adjusted p" in page.section("inference")
    assert "MLPRegressor(alpha=0.1, hidden_layer_sizes=4, random_state=0)" in page


@pytest.mark.parametrize(
    ("rows", "message"), [(slice(40), "all training"), (slice(160, 240), "40")]
)
def test_training_rows_among_the_test_rows_are_not_scored(report, rows, message):
    model = memoriser().fit(X[:200], NOISE[:200])
    with pytest.warns(nnstat.NnstatWarning, match=message):
        page = report(model, X[:200], NOISE[:200], X_test=X[rows], y_test=NOISE[rows])
    assert page.scores()[R2] < 0.1 and "training rows" in page.section("warnings")


def test_an_ensembles_own_folds_are_used_only_for_its_rows_in_their_order(report, ensemble):
    page = report(ensemble, X[:50], BOWL[:50])
    assert page.scores()[R2] == round(r2_score(BOWL[:50], ensemble.oof_prediction_), 3)
    assert "4 networks" in page.section("stability")
    for anchor in ("coverage", "importance"):
        assert "Measured on training rows" in page.section(anchor)
        assert "held-out" not in page.section(anchor)
    turned = report(ensemble, X[:50].reverse(), BOWL[:50][::-1])
    assert "copies of the model" in turned.section("verdict") and turned.scores()[R2] > 0.3


def test_a_splitter_that_skips_rows_is_followed(report):
    model = nnstat.TabularRegressor(effort="fast", cv=TimeSeriesSplit(2), random_state=0)
    page = report(model.fit(X[:90], BOWL[:90]), X[:90], BOWL[:90])
    assert page.scores()[R2] == round(r2_score(BOWL[30:90], model.oof_prediction_[30:]), 3)
    assert "30 held-out rows, with a copy fitted without them" in page.section("coverage")


def test_groups_are_held_out_together(report):
    groups = np.arange(60).repeat(5)
    twins, y = X[groups], NOISE[groups]
    model = memoriser().fit(twins, y)
    assert "Repeated rows" in report(model, twins, y).section("warnings")
    page = report(model, twins, y, groups=groups)
    assert page.scores()[R2] < 0.1 and "by group" in page.section("verdict")


@pytest.mark.filterwarnings("ignore:.*repeat an earlier row")
def test_copied_rows_are_held_out_together(report):
    rows = np.arange(240) % 60
    twins, y = X[rows], NOISE[rows]
    model = memoriser().fit(twins, y)
    assert report(model, twins, y).scores()[R2] < 0.1
    with pytest.warns(nnstat.NnstatWarning, match="30 of the 60 test rows"):
        page = report(model, twins, y, X_test=X[30:90], y_test=NOISE[30:90])
    assert page.scores()[R2] < 0.1


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (BOWL + 0.1 * X["b"].to_numpy(), BOWL),
        (np.sqrt(BOWL + 5) * np.sign(X["b"].to_numpy()), BOWL),
        (np.where(NOISE > 0, "paid ", "lost ").astype(object) + ["early", "late"] * 200, NOISE > 0),
    ],
    ids=["noisy", "folded", "finer"],
)
def test_a_leak_that_a_fit_cannot_be_sure_of_is_named(report, column, y):
    table = X.with_columns(later=pl.Series(column.tolist()))
    model = (nnstat.SVC if y.dtype == bool else nnstat.SVR)(standardize=True).fit(table, y)
    assert "possible leak. later alone" in report(model, table, y).section("warnings")


def test_rows_count_by_their_weights(report):
    weights = (X["a"] > 0).to_numpy() * 2.0
    y = np.where(weights, X["b"] + 0.4 * NOISE, 50)
    model = nnstat.SVR(kernel="linear").fit(X, y, sample_weight=weights)
    assert report(model, X, y, sample_weight=weights).scores()[0] == pytest.approx(0.4, abs=0.05)


def test_each_hazard_of_a_table_is_named(report):
    y = np.where(BOWL > 3.4, "rare", "usual")
    table = X.with_columns(
        outcome_code=pl.Series(y == "rare"),
        row_id=pl.int_range(400),
        serial=pl.int_range(400).shuffle(0) + 0.0,
    )
    with pytest.warns(nnstat.NnstatWarning, match="row_id"):
        model = nnstat.LinearSVC(standardize=True, class_weight="balanced").fit(table, y)
    found = report(model, table, y).section("warnings")
    for words in ("likely leak. Column 'outcome_code'", "leaves out row_id", "uses serial"):
        assert words in found
    assert "imbalance" in found and "possible leak" not in found
    assert "class_weight='balanced'" in found


def test_many_classes_need_no_output_and_the_choice_is_named(report):
    y = np.array(list("pqr"))[np.digitize(X["a"] + 0.5 * NOISE, [-1, 1.2])]
    model = nnstat.MLPClassifier((), alpha=1.0).fit(X[:80], y[:80])
    test = {"X_test": X[80:], "y_test": y[80:]}
    page = report(model, X[:80], y[:80], **test)
    assert page.scores()[1] == round(log_loss(y[80:], model.predict_proba(X[80:])), 3)
    counts = [np.sum((y[80:] == "p") & (model.predict(X[80:]) == label)) for label in "pqr"]
    assert "Precision p {} {} {}".format(*counts) in page.section("errors")
    assert "q, the commonest, is shown" in page.section("verdict")
    assert "Too few rows" in page.section("warnings")
    assert "y = r" in report(model, X[:80], y[:80], output="r", **test).section("effects")


def test_several_targets_are_all_scored(report):
    targets = pl.DataFrame({"bowl": BOWL, "line": X["b"] + NOISE})
    model = nnstat.MLPRegressor((), alpha=1.0).fit(X, targets)
    page = report(model, X, targets[:, ::-1], output="line")
    assert page.scores("bowl: this model")[R2] < 0.05 < 0.4 < page.scores("line: this model")[R2]
    assert "not clearly better than a linear model" in page.section("verdict")


def test_sparse_rows_and_a_class_of_one_row_are_reported_on(report):
    rows = scipy.sparse.random(120, 4, 0.5, "csr", random_state=0)
    y = (rows[:, 2].toarray().ravel() > 0.3).astype(int)
    y[0] = 7
    page = report(nnstat.SVC(C=30).fit(rows, y), rows, y)
    assert page.scores()[0] > 90 and "1 row of 7" in page.section("warnings")


def test_other_rows_than_the_training_table_are_pointed_out(report):
    with pytest.warns(nnstat.NnstatWarning, match="not recognised"):
        page = report(memoriser().fit(X, NOISE), X[:100], NOISE[:100])
    assert page.scores()[R2] < 0.1 and "needs the model's own" in page.section("inference")


def test_a_failure_leaves_the_earlier_file_as_it_was(tmp_path, ensemble):
    (path := tmp_path / "report.html").write_text("earlier")
    with pytest.raises(ValueError, match="go together"):
        nnstat.report(ensemble, X, BOWL, path, X_test=X)
    with pytest.raises(ValueError, match="no folder"):
        nnstat.report(ensemble, X, BOWL, tmp_path / "absent" / "report.html")
    assert path.read_text() == "earlier" and os.listdir(tmp_path) == ["report.html"]


@pytest.mark.parametrize(
    ("step", "anchor"),
    [("nnstat.MLPRegressor.fit", "verdict"), ("nnstat._report.inputs.infer", "inference")],
)
def test_a_mistake_becomes_a_sentence_and_a_bug_does_not(report, monkeypatch, step, anchor):
    model = nnstat.MLPRegressor(4, alpha=0.1, random_state=0).fit(X[:80], BOWL[:80])
    monkeypatch.setattr(step, Mock(side_effect=InputError("Add rows.")))
    assert "Add rows." in report(model, X[:80], BOWL[:80]).section(anchor)
    monkeypatch.setattr(step, Mock(side_effect=ValueError("a bug")))
    with pytest.raises(ValueError, match="a bug"):
        report(model, X[:80], BOWL[:80])


def test_a_bug_in_an_ensembles_spare_copy_is_raised(report, monkeypatch):
    model = nnstat.TabularRegressor(effort="fast", cv=2, random_state=0).fit(X[:60], BOWL[:60])
    monkeypatch.setattr("nnstat.TabularRegressor.fit", Mock(side_effect=ValueError("a bug")))
    with pytest.raises(ValueError, match="a bug"):
        report(model, X[:60], BOWL[:60])


def test_a_splitter_that_lacks_its_groups_is_passed_over(report):
    model = nnstat.TabularRegressor(effort="fast", cv=GroupKFold(2), random_state=0)
    model.fit(X[:60], BOWL[:60], groups=np.arange(60) // 5)
    assert "fitted with groups" in report(model, X[:60], BOWL[:60]).section("warnings")


def test_an_uncertain_column_that_leads_is_not_called_needless():
    ranked = Importances(["a", "b", "c"], np.array([3, 2, 0.1]), np.array([2, 0.5, 1]), "loss")
    assert reliance(ranked, "training") == (
        "On training rows, the model clearly relies on b. It may rely as much on a, but that is "
        "less certain. It does not clearly need c, given the others."
    )


def test_many_classes_are_listed_from_the_hardest(report):
    classes = np.digitize(X["a"], np.linspace(-2, 2, 13)[1:-1])
    model = nnstat.SVC(kernel="linear", C=100).fit(X[:300], classes[:300])
    truth = np.where(classes == 5, 11, classes)[300:]
    truth[truth == 0] = 5
    page = report(model, X[:300], classes[:300], X_test=X[300:], y_test=truth)
    assert f"taken for 5 {np.sum(truth == 5)} 0.0%" in page.section("errors")
