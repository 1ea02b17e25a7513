import polars as pl

from nnstat.datasets import load_penguins


def test_penguins_have_their_published_shape_and_gaps():
    penguins = load_penguins()
    assert penguins.shape == (344, 8)
    assert penguins["body_mass_g"].dtype == pl.Int64
    assert penguins["body_mass_g"].null_count() == 2
    assert penguins["sex"].null_count() == 11
    counts = dict(penguins["species"].value_counts().rows())
    assert counts == {"Adelie": 152, "Gentoo": 124, "Chinstrap": 68}
