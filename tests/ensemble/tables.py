"""An easy table, and a quick ensemble to fit to it."""

import numpy as np
import polars as pl

import nnstat


def quick(kind=nnstat.TabularRegressor, **settings):
    return kind(**{"effort": "fast", "cv": 2, "random_state": 0, **settings})


def smooth(n_rows, seed=0):
    """A smooth function of three columns of four, of variance 1, with noise of 0.05."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    return X, np.sin(X[:, 0] + X[:, 1]) + 0.7 * X[:, 2] + 0.05 * random.normal(size=n_rows)


def kinds(model):
    return pl.DataFrame(model.members_)["kind"].to_list()
