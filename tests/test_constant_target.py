import numpy as np
import pytest

import nnstat


@pytest.mark.parametrize("seed", range(4))
def test_a_network_that_stops_early_predicts_a_constant_target(seed):
    X = np.random.default_rng(0).normal(size=(10, 2))
    model = nnstat.MLPRegressor(early_stopping=True, validation_fraction=0.2, random_state=seed)
    np.testing.assert_allclose(model.fit(X, np.ones(10)).predict(X), 1, atol=1e-6)
