import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils import murmurhash3_32
from text.conftest import adverts

from nnstat._table import text
from nnstat._table.encoding import learn_encoding
from nnstat._table.frames import as_table
from nnstat._table.grams import grams_in

NOTES = adverts(200)["note"]
BASIS = text.learn_text_basis(NOTES, np.ones(200))
CELLS = st.lists(st.none() | st.text() | st.sampled_from(NOTES.to_list()), min_size=1, max_size=8)


def cells(values):
    return pl.Series("note", values, pl.String)


def learn(X, named, weights=None, categorical=None):
    table = as_table(X)
    weights = np.ones(table.n_rows) if weights is None else weights
    return learn_encoding(table, weights, categorical, True, text=named)


def test_the_hashes_that_files_hold_are_those_of_these_grams():
    grams = [" ro", "ros", "ose", "se ", " ros", "rose", "ose ", " 7 ", "7", "rose 7"]
    expected = {abs(murmurhash3_32(gram)) % 2**20 for gram in grams}
    assert set(grams_in(["ROSÉ, 7!"]).indices) == expected


def test_few_texts_keep_the_angles_of_their_weighted_grams():
    distinct = ["red wine", "dry red wine", "white wine", "beer"]
    basis = text.learn_text_basis(cells(distinct * 5), np.ones(20))
    grams = grams_in(distinct)
    grams = grams[:, np.unique(grams.indices)].toarray()
    weighted = grams * (1 - np.log(grams.mean(axis=0)))
    weighted /= np.linalg.norm(weighted, axis=1, keepdims=True)
    numbers = basis.numbers(cells(distinct))
    np.testing.assert_allclose(numbers.T @ numbers, weighted @ weighted.T, atol=2e-3)


@given(CELLS)
def test_a_cells_numbers_do_not_depend_on_its_company(values):
    alone = np.hstack([BASIS.numbers(cells([value])) for value in values])
    np.testing.assert_array_equal(BASIS.numbers(cells(values)), alone)


@given(CELLS, st.randoms())
def test_any_text_gives_the_same_bounded_numbers_in_any_order(values, random):
    values = [*values, "a word"]
    first = text.learn_text_basis(cells(values), np.ones(len(values)))
    random.shuffle(values)
    second = text.learn_text_basis(cells(values), np.ones(len(values)))
    np.testing.assert_array_equal(first.loadings, second.loadings)
    assert np.nansum(first.numbers(cells(values)) ** 2, axis=0).max() < 1.01


def test_a_cell_without_words_is_missing_and_an_unknown_one_is_not():
    numbers = BASIS.numbers(cells([None, "", "  ", "?!", "日本語"]))
    assert np.isnan(numbers[0]).tolist() == [True] * 4 + [False]
    assert not np.nan_to_num(numbers).any()


def test_rows_of_no_weight_teach_nothing():
    more = pl.concat([NOTES, cells(["secret garden"] * 50)])
    basis = text.learn_text_basis(more, np.repeat([1.0, 0.0], [200, 50]))
    np.testing.assert_array_equal(basis.loadings, BASIS.loadings)


def test_a_long_column_is_sampled_and_read_in_chunks(monkeypatch):
    expected = BASIS.numbers(NOTES)
    monkeypatch.setattr(text, "_MOST_LEARNED_CHARACTERS", 3000)
    monkeypatch.setattr(text, "_CHUNK_CHARACTERS", 20)
    np.testing.assert_array_equal(BASIS.numbers(NOTES), expected)
    numbers = text.learn_text_basis(NOTES, np.ones(200)).numbers(NOTES)
    assert np.corrcoef((numbers.T @ numbers).flat, (expected.T @ expected).flat)[0, 1] > 0.9


def test_digits_in_an_array_stay_as_they_were_written():
    X = np.array([["007"], ["7"], ["agent 007"], ["room 7"]] * 3, object)
    encoding, parsed = learn(X, [0])
    np.testing.assert_array_equal(encoding.parse(as_table(X[:2])).numbers, parsed.numbers[:2])


def test_one_text_throughout_is_constant_unless_some_are_missing():
    table = pl.DataFrame({"same": ["a b"] * 4, "some": ["a b", None] * 2})
    encoding, _ = learn(table, ["same", "some"])
    assert [(c.used, c.reason) for c in encoding.columns] == [(False, "constant"), (True, "")]


def test_texts_that_recur_are_levels_too_and_a_new_one_is_no_surprise():
    jobs = cells(["head nurse", "nurse", None, "head cook"] * 50).alias("job")
    encoding, _ = learn(pl.DataFrame([NOTES, jobs]), ["note", "job"])
    assert [c.levels for c in encoding.columns] == [(), ("head cook", "head nurse", "nurse", None)]
    with warnings.catch_warnings(action="error"):
        new = encoding.parse(as_table(pl.DataFrame({"note": "park", "job": ["nurse", "cook"]})))
    assert new.codes.tolist() == [[2], [-1]]


def test_other_free_text_is_left_out_with_the_remedy():
    with pytest.warns(UserWarning, match=r"'other' is left out.*text_features \(--text\)"):
        encoding, _ = learn(pl.DataFrame({"note": NOTES, "other": NOTES}), "note")
    assert encoding.required == ["note"]


def test_only_missing_text_that_training_never_had_is_warned_of():
    encoding, _ = learn(NOTES.to_frame(), "note")
    new = encoding.parse(as_table(cells(["park"] * 20 + ["zebra"] * 20 + [None]).to_frame()))
    with warnings.catch_warnings(record=True, action="always") as caught:
        encoding.scaled(new.numbers, np.dtype(float), quiet=False)
    facts = [(each.message.kind, each.message.column, each.message.count) for each in caught]
    assert facts == [("unseen_missing", "note", 1)]


@pytest.mark.parametrize(
    ("values", "named", "categorical", "message"),
    [
        (["a", "b"], ["notes"], None, "text_features has 'notes', no column of X. .*'note'"),
        (["a", "b"], [3], None, "text_features has 3.*from 0 to 0"),
        (["a", "b"], ["note"], [0], "'note' is in both text_features.*Choose one"),
        (["--", ""], ["note"], None, "'note' has no words.*Leave it out"),
        ([None, None], ["note"], None, "'note' has no words"),
        ([1.5, 2.5], ["note"], None, "'note' holds Float64 values, and no text"),
        (["a", "b" * 100_001], ["note"], None, "100,001 characters in row 2.*100,000. Shorten"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(values, named, categorical, message):
    with pytest.raises(ValueError, match=message):
        learn(pl.DataFrame({"note": values}), named, categorical=categorical)
