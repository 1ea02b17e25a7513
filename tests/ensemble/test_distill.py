import datetime as dt
from dataclasses import replace

import numpy as np
import onnxruntime
import polars as pl
import pytest
from store.specimens import every_machine
from store.test_onnx import feed

import nnstat
from nnstat._cli.app import run
from nnstat._fitting import distillation

pytestmark = pytest.mark.filterwarnings("ignore::nnstat.NnstatWarning")
FAST = {"effort": "fast", "random_state": 0}


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(distillation, "_MADE_UP", 4000)
    monkeypatch.setattr(distillation, "_STUDENT", replace(distillation._STUDENT, length=0.5))


def table(n_rows, seed):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, n_rows))
    shop = random.integers(12, size=n_rows)
    cells = {"a": a, "b": pl.Series(b).scatter([1, 2], None), "shop": [f"s{k}" for k in shop]}
    signal = np.sin(2 * a) + b / 2 + shop % 2
    return pl.DataFrame(cells), signal + noise * np.exp(a / 3) / 2


(X, Y), (NEW, NEW_Y) = table(800, 0), table(3000, 1)


def covers(model, rows, y):
    bounds = model.predict_interval(rows)
    return ((bounds[..., 0] <= y) & (y <= bounds[..., 1])).mean()


@pytest.mark.parametrize(
    ("settings", "target"),
    [
        ({}, lambda y: y),
        ({}, lambda y: np.column_stack([y, 100 - 3 * y])),
        ({"target_bounds": (0, None)}, lambda y: y.clip(0)),
        ({"loss": "gamma"}, lambda y: np.exp(y / 2)),
    ],
)
def test_a_regressor_keeps_its_error_and_its_coverage(settings, target):
    teacher, truth = nnstat.TabularRegressor(**FAST, **settings).fit(X, target(Y)), target(NEW_Y)
    before = teacher.predict(NEW)
    student = nnstat.distill(teacher, X, random_state=0)
    assert (teacher.predict(NEW) == before).all()
    assert np.std(student.predict(NEW) - truth) < 1.03 * np.std(before - truth)
    assert covers(student, NEW, truth) == pytest.approx(covers(teacher, NEW, truth), abs=0.02)


@pytest.mark.parametrize("cuts", [[0.5], [-0.5, 0.2, 0.8, 1.3, 2]])
def test_a_classifier_keeps_its_loss_and_its_sets(cuts):
    teacher, truth = nnstat.TabularClassifier(**FAST).fit(X, np.digitize(Y, cuts)), NEW_Y
    true, found = (np.arange(len(truth)), np.digitize(truth, cuts)), []
    for model in (teacher, nnstat.distill(teacher, X, random_state=0)):
        sets = (model.predict_set(NEW, per_class=each)[true].mean() for each in (False, True))
        found.append([-model.predict_log_proba(NEW)[true].mean(), *sets])
    np.testing.assert_allclose(found[1], found[0], rtol=0.03)


def test_it_holds_no_rows_and_is_saved_exported_and_explained(tmp_path, capsys):
    with every_machine():
        teacher = nnstat.TabularRegressor(**FAST).fit(X, Y)
    student = nnstat.distill(teacher, X, random_state=0)
    assert student.members_.rows() == [("networks", 1.0)]
    assert not hasattr(student, "oof_prediction_") and hasattr(teacher, "oof_prediction_")
    wanted = student.predict(NEW)
    assert (nnstat.distill(teacher, X, random_state=0).predict(NEW) == wanted).all()
    nnstat.save(student, path := tmp_path / "student.nnstat")
    assert (nnstat.load(path).predict(NEW) == wanted).all()
    assert run(["inspect", str(path), "--json"]) == 0
    assert '"holds_training_rows": false' in capsys.readouterr().out
    nnstat.to_onnx(student, tmp_path / "student.onnx", level=0.9)
    session = onnxruntime.InferenceSession(tmp_path / "student.onnx")
    np.testing.assert_allclose(session.run(None, feed(session, NEW))[0], wanted, atol=1e-4)
    assert nnstat.explain.importance(student, NEW, NEW_Y)["variable"][0] == "a"
    assert len(nnstat.explain.effect(student, X, "a")) > 5
    effects = nnstat.infer(student, X, Y).average_effects().filter(variable="b")
    assert effects["estimate"][0] == pytest.approx(0.5, abs=0.1)


def test_constraints_and_exposure_still_hold():
    years = np.random.default_rng(0).uniform(0.5, 2, len(X))
    rows, counts = X.with_columns(years=years), np.random.default_rng(0).poisson(years * np.exp(Y))
    settings = {"loss": "poisson", "exposure": "years", "monotonic_cst": {"a": 1}}
    student = nnstat.distill(nnstat.TabularRegressor(**FAST, **settings).fit(rows, counts), rows)
    means = student.predict(rows)
    assert means.sum() == pytest.approx(counts.sum(), rel=0.05)
    assert (student.predict(rows.with_columns(pl.col("a") + 0.3)) >= means * (1 - 1e-6)).all()
    np.testing.assert_allclose(student.predict(rows.with_columns(years=2 * years)), 2 * means)


def test_a_trend_goes_on():
    days = pl.date_range(dt.date(2020, 1, 1), dt.date(2021, 6, 30), eager=True).to_frame("day")
    y = np.arange(len(days)) / 20 + np.random.default_rng(0).normal(size=len(days))
    teacher = nnstat.TabularRegressor(**FAST).fit(days[:450], y[:450])
    student = nnstat.distill(teacher, days[:450], random_state=0)
    np.testing.assert_allclose(student.predict(days[450:]), teacher.predict(days[450:]), atol=0.7)


def test_a_report_scores_distilled_copies(monkeypatch, tmp_path):
    student = nnstat.distill(nnstat.TabularRegressor(**FAST).fit(X[:200], Y[:200]), X[:200])
    sizes = []

    def distilled(teacher, rows, seed):
        sizes.append(len(rows.codes))
        return teacher

    monkeypatch.setattr("nnstat._report.held_out.distilled", distilled)
    nnstat.report(student, X[:200], Y[:200], path=tmp_path / "report.html")
    assert sizes == [160] * 5


def test_other_models_and_a_few_rows_are_refused():
    with pytest.raises(ValueError, match="X has 3 rows"):
        nnstat.distill(nnstat.TabularRegressor(**FAST).fit(X, Y), X[:3])
    with pytest.raises(ValueError, match="TabularRegressor or TabularClassifier, not a SVR"):
        nnstat.distill(nnstat.SVR().fit(X, Y), X)
