"""`predict` against scikit-learn's for the same weights, on one thread."""

import warnings

import numpy as np
from sklearn import neural_network

import nnstat
from benchmarks.timing import interleaved, machine, print_table, restart_on_one_core
from benchmarks.training import CASES, make_data

_ROWS, _CALLS = 20_000, 300


def twins(widths, X, y):
    """Our model after a short fit, and scikit-learn's with the same weights.

    The data come standardised, so our own scaling, which is timed, changes next to nothing.
    """
    name = "MLPRegressor" if widths[-1] == 1 else "MLPClassifier"
    settings = {"hidden_layer_sizes": widths[1:-1], "activation": "relu", "max_iter": 1}
    with warnings.catch_warnings(action="ignore"):
        own = {"solver": "adam", "alpha": 1e-4, "n_jobs": 1}
        ours = getattr(nnstat, name)(**settings, **own).fit(X, y)
        theirs = getattr(neural_network, name)(**settings).fit(X, y)
    theirs.coefs_ = [weights.astype(X.dtype) for weights in ours.coefs_]
    theirs.intercepts_ = [biases.astype(X.dtype) for biases in ours.intercepts_]
    return ours, theirs


def ratio(models, X, calls):
    def repeat(model):
        return lambda: [model.predict(X) for _ in range(calls)][-1]

    (ours, found), (theirs, expected) = interleaved(
        dict(enumerate(map(repeat, models))), 5
    ).values()
    assert np.mean(np.isclose(found, expected, atol=1e-2)) > 0.99
    return f"{theirs / ours:.1f} ({1e6 * ours / calls / len(X):.3g} µs a row)"


def main() -> None:
    restart_on_one_core()
    rows = []
    for case in CASES:
        for dtype in ("float32", "float64"):
            X, y = make_data(case, _ROWS)
            X = X.astype(dtype)
            models = twins(case.widths, X, y)
            for model in models:
                model.predict(X[:1])
            name = "-".join(map(str, case.widths))
            cells = ratio(models, X, 2), ratio(models, X[:1], _CALLS)
            rows.append([name, dtype, models[0].dtype_, *cells])
    print(f"{machine()}. Times as fast as scikit-learn:")
    print_table(["network", "X", "our weights", f"{_ROWS:,} rows", "one row"], rows)


if __name__ == "__main__":
    main()
