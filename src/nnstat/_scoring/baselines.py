"""What a constant and a linear model achieve on the same held-out rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.linear_model import LogisticRegression, RidgeCV

from nnstat._errors import all_silenced, filters_lock
from nnstat._families.log_link import constant_rate
from nnstat._model.record import Model
from nnstat._progress import listener
from nnstat._scoring.examples import Examples
from nnstat._scoring.forecasts import Forecast, forecast, joined
from nnstat._scoring.rate_baselines import linear_rates
from nnstat._scoring.refits import HeldOutFit, HeldOutResults, OutOfFold
from nnstat._scoring.targets import Target
from nnstat._table.encoding import learn_encoding
from nnstat._table.frames import as_table
from nnstat._table.parsed import Parsed
from nnstat._table.roles import ColumnRoles
from nnstat._table.targets import as_weights

TEST_TABLE = "the test table"

_MOST_ROWS = 10_000
_MOST_CELLS = 2_000_000
_LEAST_ROWS = 500
_MORE_FOR_RATES = 10
"""Rows tell little where events are rare."""
_CLIP = 20
"""Standard deviations. One wild input would otherwise make the linear model look useless."""

Baseline = Callable[[Any], Forecast]


class Baselines:
    """The linear model learns from a bounded sample, so that it stays cheap beside the network."""

    def __init__(
        self, model: Model, examples: Examples, categorical: Sequence[Any], seed: int
    ) -> None:
        self._examples = examples = examples.scored_as(model)
        text = [at for at, c in enumerate(model.encoding.columns) if c.basis and c.used]
        roles = ColumnRoles()
        if (at := model.encoding.roles.exposure) is not None:
            inputs = as_table(examples.inputs)
            roles = ColumnRoles(model.encoding.locate(inputs, model.name)[at])
        self._truth = examples.truth()
        self._weights = examples.frequencies
        self._random = np.random.default_rng(seed)
        rows = self._sample(np.arange(len(examples)), 5 * _MOST_ROWS)
        table, weights = as_table(examples.inputs[rows]), as_weights(self._weights[rows], len(rows))
        with all_silenced():
            self._encoding, _ = learn_encoding(
                table, weights, categorical, True, text=text, roles=roles
            )
        width = self._encoding.n_features
        self._parsed = self._parse(examples.inputs) if len(examples) <= 10 * _MOST_ROWS else None
        more = _MORE_FOR_RATES if examples.family else 1
        self._most_rows = int(np.clip(more * _MOST_CELLS // width, _LEAST_ROWS, more * _MOST_ROWS))

    def beside_model(self, model: Model, test: Examples) -> HeldOutResults:
        """The model's answers for test rows, and those of baselines that learn from all rows."""
        test = test.scored_as(model)
        answers = {"model": forecast(model, test.inputs, test.targets)}
        answers |= self._forecasts(np.arange(len(self._examples)), self._parse(test.inputs))
        return HeldOutResults(test, answers, TEST_TABLE, [HeldOutFit(model, test)])

    def beside_folds(self, own: OutOfFold, method: str) -> HeldOutResults:
        """The model's `own` answers for each fold's held-out rows, and the baselines'."""
        parts = []
        for at, (train, test) in enumerate(own.folds):
            listener().progress("Fitting the baselines", at / len(own.folds))
            parts.append(self._forecasts(train, self._own(test)))
        answers = {name: joined([part[name] for part in parts]) for name in parts[0]}
        rows = self._examples[np.concatenate([test for _, test in own.folds])]
        return HeldOutResults(rows, {"model": own.forecasts, **answers}, method, own.fits)

    def _forecasts(self, train: np.ndarray, asked: Parsed) -> dict[str, list[Forecast]]:
        rows, n_asked = self._sample(train, self._most_rows), len(asked.codes)
        if self._examples.family is not None:
            return self._rate_forecasts(train, rows, asked)
        pairs = list(zip(self._examples.targets, self._truth.T, strict=True))
        constants = [_constant(t, truth[train], self._weights[train]) for t, truth in pairs]
        with all_silenced(), filters_lock():
            features = self._features(self._own(rows))
            linear = [_linear(t, features, truth[rows], self._weights[rows]) for t, truth in pairs]
            starts = range(0, n_asked, self._most_rows)
            batches = (self._features(asked.take(slice(at, at + self._most_rows))) for at in starts)
            return {
                "linear": joined([[predict(batch) for predict in linear] for batch in batches]),
                "constant": [predict(np.empty(n_asked)) for predict in constants],
            }

    def _rate_forecasts(
        self, train: np.ndarray, rows: np.ndarray, asked: Parsed
    ) -> dict[str, list[Forecast]]:
        """The linear model's level is set on all of `train`, of which `rows` are a sample."""
        family, exposures, weights = self._examples.family, self._examples.exposures, self._weights
        assert family is not None and exposures is not None
        features, wanted = self._features(self._own(rows)), self._encoding.exposures(asked)
        parts = [slice(at, at + self._most_rows) for at in range(0, len(wanted), self._most_rows)]
        found: dict[str, list[Forecast]] = {"linear": [], "constant": []}
        for truth in self._truth.T:
            whole, own = (constant_rate(truth[r], exposures[r], weights[r]) for r in (train, rows))
            linear = linear_rates(family, features, truth[rows], exposures[rows], weights[rows])
            rates = np.concatenate([linear(self._features(asked.take(part))) for part in parts])
            found["linear"].append(Forecast(rates * wanted * (whole / own if own else 1)))
            found["constant"].append(Forecast(whole * wanted))
        return found

    def _sample(self, rows: np.ndarray, most: int) -> np.ndarray:
        rows = rows[self._weights[rows] > 0] if self._weights[rows].any() else rows
        return rows if len(rows) <= most else np.sort(self._random.choice(rows, most, False))

    def _parse(self, inputs: Any) -> Parsed:
        return self._encoding.parse(as_table(inputs), quiet=True)

    def _own(self, rows: np.ndarray) -> Parsed:
        """A table that is not large is parsed once, for all folds."""
        if self._parsed is None:
            return self._parse(self._examples.inputs[rows])
        return self._parsed.take(rows)

    def _features(self, parsed: Parsed) -> Any:
        features = self._encoding.features(parsed, np.dtype(float), True, with_offsets=False)
        values = features.data if scipy.sparse.issparse(features) else features
        np.clip(values, -_CLIP, _CLIP, out=values)
        return features


def _constant(target: Target, truth: np.ndarray, weights: np.ndarray) -> Baseline:
    shares = weights / weights.sum() if weights.any() else np.full(len(truth), 1 / len(truth))
    if not target.classes:
        return lambda rows: Forecast(np.full(rows.shape[0], shares @ truth))
    chances = np.bincount(truth.astype(int), shares, len(target.classes))
    return lambda rows: Forecast.likeliest(np.tile(chances, (rows.shape[0], 1)))


def _linear(
    target: Target, features: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> Baseline:
    if np.ptp(truth) == 0 or not weights.any():
        return _constant(target, truth, weights)
    weights = weights / weights.mean()
    if not target.classes:
        unit = np.abs(truth).max()
        ridge = RidgeCV(np.logspace(-2, 5, 8)).fit(features, truth / unit, weights)
        return lambda rows: Forecast(unit * ridge.predict(rows))
    logistic: Any = LogisticRegression(tol=1e-3).fit(features, truth.astype(int), weights)

    def predict(rows: np.ndarray) -> Forecast:
        chances = np.zeros((rows.shape[0], len(target.classes)))
        chances[:, logistic.classes_] = logistic.predict_proba(rows)
        return Forecast.likeliest(chances)

    return predict
