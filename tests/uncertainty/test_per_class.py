"""Sets that cover each class by itself."""

import numpy as np
import pytest

import nnstat
from nnstat._errors import InputError


def rare(n_rows, seed):
    random = np.random.default_rng(seed)
    y = random.choice(3, n_rows, p=[0.6, 0.38, 0.02])
    return random.normal(size=(n_rows, 2)) + 0.5 * y[:, None], y


@pytest.mark.parametrize("kind", ["ensemble", "network", "machine"])
def test_a_rare_class_is_covered_too(kind, tmp_path):
    (X, y), (new, truth) = rare(6000, 0), rare(30_000, 1)
    if kind == "ensemble":
        model = nnstat.TabularClassifier(effort="fast", cv=2, random_state=0).fit(X, y)
    else:
        model = (
            nnstat.MLPClassifier((), alpha=1) if kind == "network" else nnstat.SVC(probability=True)
        )
        model.set_params(random_state=0).fit(X[:1000], y[:1000]).conformalize(X[1000:], y[1000:])
    nnstat.save(model, tmp_path / "m")
    model = nnstat.load(tmp_path / "m")
    assert model.predict_set(new)[truth == 2, 2].mean() < 0.5
    sets = model.predict_set(new, per_class=True)
    assert all(0.85 < sets[truth == k, k].mean() < 0.96 for k in range(3))


def test_a_class_with_too_few_rows_is_in_every_set():
    X, y = rare(1200, 0)
    model = nnstat.MLPClassifier((), alpha=1).fit(X[:1000], y[:1000])
    with pytest.raises(InputError, match="Call conformalize"):
        model.predict_set(X, per_class=True)
    with pytest.warns(nnstat.NnstatWarning, match="9 rows of each class.*fewer of 2"):
        sets = model.conformalize(X[1000:], y[1000:]).predict_set(X, per_class=True)
    assert sets[:, 2].all() and not sets[:, :2].all()
