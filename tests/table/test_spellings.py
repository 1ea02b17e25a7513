import polars as pl
import pytest
from numpy.testing import assert_array_equal

from nnstat import NnstatWarning, TableEncoder


def towns(*more):
    return pl.DataFrame({"town": ["Bonn"] * 10 + ["Jena"] * 10 + list(more)})


@pytest.mark.parametrize("variant", ["BONN", "bonn.", "Ｂｏｎｎ"])
def test_a_rare_spelling_is_read_as_the_usual_one(variant):
    with pytest.warns(NnstatWarning, match="were read as 'Bonn'"):
        features = TableEncoder().fit_transform(towns(variant))
    assert_array_equal(features, TableEncoder().fit_transform(towns("Bonn")))


def test_common_spellings_stay_apart_with_a_warning():
    with pytest.warns(NnstatWarning, match="'BONN', 'Bonn'.*kept apart"):
        assert TableEncoder().fit_transform(towns(*["BONN"] * 8)).shape[1] == 3


@pytest.mark.filterwarnings("error")
def test_short_codes_and_declared_categories_keep_their_case():
    assert TableEncoder().fit_transform(towns(*["AA"] * 9, "Aa")).shape[1] == 4
    assert TableEncoder(categorical_features=["town"]).fit_transform(towns("BONN")).shape[1] == 3
