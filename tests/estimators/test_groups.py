"""One network holds whole groups out."""

import numpy as np
import polars as pl
import pytest

import nnstat
from nnstat._errors import InputError

STOPPING = {"early_stopping": True, "validation_fraction": 0.3, "alpha": 0, "random_state": 0}


def clustered(rng):
    """Noise that a group's rows share, and columns that tell the groups apart."""
    groups = np.arange(600) // 10
    X = rng.normal(size=(60, 8))[groups] + rng.normal(0, 0.01, (600, 8))
    return X, rng.normal(size=60)[groups] + rng.normal(0, 0.05, 600), groups


@pytest.mark.parametrize("kind", [nnstat.MLPRegressor, nnstat.MLPClassifier, nnstat.MDNRegressor])
def test_held_out_groups_show_no_skill_on_noise(kind, rng):
    X, y, groups = clustered(rng)
    y, model = (
        y > 0 if kind is nnstat.MLPClassifier else y,
        kind(32, learning_rate_init=0.02, **STOPPING),
    )
    assert model.fit(X, y).best_validation_score_ > 0.8
    chance = 0.75 if kind is nnstat.MLPClassifier else 0.3
    assert model.fit(X, y, groups=groups).best_validation_score_ < chance


def test_groups_may_be_a_column_and_must_be_several(rng):
    X, y, groups = clustered(rng)
    model, table = nnstat.MLPRegressor(4, **STOPPING), pl.DataFrame(X).with_columns(g=groups)
    assert model.fit(table, y, groups="g").n_features_in_ == 8
    with pytest.raises(InputError, match="one group"):
        model.fit(X, y, groups=0 * groups)
