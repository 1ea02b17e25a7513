"""What each parameter of a single network may be."""

import math

import numpy as np

from nnstat._estimators import rules
from nnstat._estimators.rules import AUTO, BOOLEAN, FRACTION, NONE, NOT_NEGATIVE, POSITIVE, Rule
from nnstat._kernels.network.activations import ACTIVATIONS

NETWORK_RULES = {
    "hidden_layer_sizes": AUTO | rules.whole(1) | rules.several(rules.whole(1)),
    "activation": rules.one_of("auto", *ACTIVATIONS),
    "solver": rules.one_of("auto", "lbfgs", "adam", "sgd"),
    "alpha": AUTO | NOT_NEGATIVE | rules.several(NOT_NEGATIVE),
    "batch_size": AUTO | rules.whole(1),
    "learning_rate": rules.one_of("auto", "cosine", "constant", "invscaling", "adaptive"),
    "learning_rate_init": POSITIVE,
    "power_t": NOT_NEGATIVE,
    "max_iter": AUTO | rules.whole(1),
    "shuffle": BOOLEAN,
    "random_state": rules.SEED,
    "tol": NOT_NEGATIVE,
    "verbose": rules.VERBOSITY,
    "warm_start": BOOLEAN,
    "momentum": rules.real("a number from 0 to 1", lambda v: 0 <= v <= 1),
    "nesterovs_momentum": BOOLEAN,
    "early_stopping": AUTO | BOOLEAN,
    "validation_fraction": FRACTION,
    "beta_1": FRACTION,
    "beta_2": FRACTION,
    "epsilon": POSITIVE,
    "n_iter_no_change": rules.whole(1) | rules.real("inf", lambda v: v == math.inf),
    "max_fun": rules.whole(1),
    "curvature": NOT_NEGATIVE,
    "masks": NONE | Rule("a list of 0/1 matrices", lambda v: isinstance(v, list | tuple)),
    "skip": BOOLEAN,
    "output_bound": POSITIVE | NONE,
    "dropout": FRACTION,
    "init": rules.one_of("auto", "normal", "uniform", "constant"),
    "init_scale": NOT_NEGATIVE | NONE,
    "n_init": rules.whole(1),
    "standardize": BOOLEAN,
    "dtype": Rule(
        "'auto', 'float32' or 'float64'",
        lambda v: v in ("auto", "float32", "float64", np.float32, np.float64),
    ),
    "n_jobs": rules.JOBS,
    **rules.LARGE_TABLES,
}
