from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score
from text.conftest import adverts, quick

import nnstat
from nnstat._estimators.base import fitted

pytestmark = pytest.mark.filterwarnings("error::nnstat.NnstatWarning")

NEW = adverts(100, seed=1)


def test_the_words_are_learned(model):
    assert model.score(NEW, "rent") > 0.9
    assert model.columns_.rows() == [("area", "number", True, ""), ("note", "text", True, "")]


def test_a_row_is_predicted_alike_alone_and_from_any_kind_of_table(model):
    X, expected = NEW.drop("rent"), model.predict(NEW)
    pandas = pytest.importorskip("pandas").DataFrame(X.to_dict(as_series=False))
    for table in (pandas, pandas.astype({"note": "category"}), X.to_numpy()):
        np.testing.assert_array_equal(model.predict(table), expected)
    np.testing.assert_array_equal([model.predict(X[at])[0] for at in range(5)], expected[:5])


def test_a_saved_model_predicts_the_same_and_holds_no_word(model, tmp_path):
    nnstat.save(model, path := tmp_path / "rent.nnstat")
    loaded = nnstat.load(path)
    np.testing.assert_array_equal(loaded.predict(NEW), model.predict(NEW))
    assert fitted(loaded).trained_on(adverts(300))
    assert b"renovated" not in path.read_bytes()


def test_a_basis_whose_parts_do_not_fit_is_refused(model):
    basis = fitted(model).encoding.columns[1].basis
    for change in ({"grams": -basis.grams}, {"rarities": basis.rarities[1:]}):
        with pytest.raises(ValueError, match="inconsistent text"):
            replace(basis, **change)


def test_onnx_is_refused_with_the_reason(model, tmp_path):
    pytest.importorskip("onnx")
    with pytest.raises(ValueError, match="'note' is free text, and ONNX"):
        nnstat.to_onnx(model, tmp_path / "rent.onnx")


def test_a_classifier_takes_an_array_with_gaps_weights_and_groups(rng):
    notes = adverts(200)["note"].scatter(range(0, 200, 10), None)
    X, y = notes.to_frame().to_numpy(), notes.str.contains("noisy").fill_null(False).to_numpy()
    model = quick(nnstat.TabularClassifier, text_features=[0])
    model.fit(X, y, rng.integers(0, 3, 200), groups=np.arange(200) // 4)
    assert model.score(NEW[["note"]].to_numpy(), NEW["note"].str.contains("noisy")) > 0.9


def test_held_out_rows_show_no_skill_on_noise(rng):
    y = rng.normal(size=300)
    assert r2_score(y, quick().fit(adverts(300)[["note"]], y).oof_prediction_) < 0.02


def test_the_checks_find_nothing_in_a_few_phrases_that_recur(rng):
    """Their components are all but zero outside one phrase, and fix the class between them."""
    phrases = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 7)) for _ in range(15)]
    which = np.append(rng.integers(0, 14, 298), [14, 14])
    table = pl.DataFrame({"note": np.take(phrases, which), "side": rng.integers(0, 2, 300)})
    model = quick(nnstat.TabularClassifier).fit(table, which == 0)
    assert fitted(model).encoding.scaling.limits is None
    assert (model.predict(table) == (which == 0)).all()


def test_copied_rows_are_still_found():
    with pytest.warns(nnstat.NnstatWarning, match="repeat an earlier row"):
        quick().fit(pl.concat([adverts(40)] * 2), "rent")


def test_text_is_one_variable_in_explanations(model):
    ranked = nnstat.explain.importance(model, NEW, "rent")
    assert ranked["variable"].to_list() == ["note", "area"]
    # Shuffling a part of the target adds twice its variance.
    assert ranked["importance"][0] == pytest.approx(2 * (300**2 + 200**2) / 4, rel=0.3)
    parts = nnstat.explain.contributions(model, NEW[:5])
    assert parts.columns == ["baseline", "area", "note"]
    np.testing.assert_allclose(parts.sum_horizontal(), model.predict(NEW[:5]), rtol=1e-5)
    assert nnstat.explain.interactions(model, NEW).row(0)[:2] == ("area", "note")


def test_text_has_a_test_but_no_effect(model):
    with pytest.warns(nnstat.NnstatWarning, match="not validated for free text"):
        found = nnstat.infer(model, adverts(300), "rent")
    assert found.average_effects()["variable"].to_list() == ["area"]
    assert found.variable_tests("note")["p_value"][0] < 1e-6
    assert "no average effect: note" in found.summary()
    with pytest.raises(ValueError, match="'note' is free text"):
        found.average_effects(reference={"note": "park"})
    with pytest.raises(ValueError, match=r"'note' is free text.*importance"):
        nnstat.explain.effect(model, NEW, "note")


def test_text_with_levels_is_saved_shuffled_and_tested_as_one_variable(tmp_path):
    table = pl.concat([adverts(100)] * 2).with_columns(area=pl.int_range(200) % 37 * 1.0)
    nnstat.save(quick().fit(table, "rent"), tmp_path / "rent.nnstat")
    model = nnstat.load(tmp_path / "rent.nnstat")
    assert fitted(model).encoding.columns[1].levels
    assert nnstat.explain.importance(model, NEW.with_columns(area=9.0), "rent")[0, 0] == "note"
    with pytest.warns(nnstat.NnstatWarning, match="not validated"):
        found = nnstat.infer(model, table, "rent")
    assert found.variable_tests("note")["p_value"][0] < 1e-3


def test_a_second_fit_finds_its_checkpoint(tmp_path):
    model, table = quick(checkpoint=tmp_path), adverts(60)
    expected, kept = model.fit(table, "rent").predict(NEW), set(tmp_path.iterdir())
    np.testing.assert_array_equal(model.fit(table, "rent").predict(NEW), expected)
    assert set(tmp_path.iterdir()) == kept


@pytest.mark.usefixtures("miniature")
def test_a_streamed_file_learns_its_words_from_the_sample(tmp_path):
    table = adverts(2600).with_row_index("n")
    table.with_columns(table["note"].scatter(range(300), "7")).write_csv(tmp_path / "adverts.csv")
    with pytest.warns(nnstat.NnstatWarning):
        model = quick(memory_limit="1MB").fit(tmp_path / "adverts.csv", "rent")
    assert model.columns_["kind"].to_list() == ["identifier", "number", "text"]
    assert not hasattr(model, "oof_prediction_")
    assert model.score(NEW, "rent") > 0.9
