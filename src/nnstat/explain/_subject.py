"""A model as a function of the user's variables, for one class or target."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import expit, logsumexp

from nnstat._errors import InputError, silenced
from nnstat._model.network import NetworkPredictor
from nnstat._model.outputs import choose_output
from nnstat._model.record import Model
from nnstat._table.parsed import Parsed
from nnstat._table.variables import variables_of
from nnstat.explain._pipelines import PipelinePredictor, record_if_own

_CHUNK_CELLS = 2**21
_CHUNK_ROWS = 2**15
_HELD_CELLS = 2**24


def explainable(estimator: object, *tables: Any) -> Model:
    """The record of an estimator that has columns to explain. A pipeline's are in `tables`."""
    if (model := record_if_own(estimator, *tables)) is None:
        raise InputError(
            "Only nnstat's own estimators can be explained, alone or at the end of a pipeline or a "
            f"fitted search, and this is a {type(estimator).__name__}. Pass one of those.",
            kind="unsupported_model",
        )
    check_explainable(model)
    return model


def check_explainable(model: Model) -> None:
    if model.predictor.takes_kernel_matrix:
        raise InputError(
            "A model with a precomputed kernel has no columns to explain. Fit it to the table "
            "itself, with a named kernel or a function.",
            kind="unsupported_model",
        )


class Subject:
    def __init__(self, model: Model, output: Any) -> None:
        self.output, predictor = choose_output(model.targets, output), model.predictor
        self.variables = variables_of(model.encoding)
        self.used = [variable for variable in self.variables if variable.column.used]
        self.classifies, self.is_multilabel = model.targets.classifies, model.targets.is_multilabel
        self.has_probabilities = predictor.has_probabilities
        self.has_learned = not isinstance(predictor, NetworkPredictor) or predictor.run is not None
        """False for a network that was built from weights."""
        self.width, self.model = max(1, model.encoding.n_features), model
        if model.options.by_pairs:
            options = model.options._replace(by_pairs=False, break_ties=False, overrides=None)
            self.model = replace(model, options=options)

    @property
    def score_name(self) -> str:
        if not self.classifies:
            return self.output.phrase
        kind = "log-odds" if self.has_probabilities else "decision value"
        return f"{kind} of {self.output.phrase}"

    @property
    def response_name(self) -> str:
        return f"probability of {self.output.phrase}" if self.has_probabilities else self.score_name

    def read(self, X: Any) -> Parsed:
        """The rows' values, with the errors and the warnings that predicting them would give."""
        parsed = self.model.parse(X)
        step = max(_CHUNK_ROWS, _HELD_CELLS // self.width)
        encoding = self.model.encoding
        if scipy.sparse.issparse(parsed.numbers):
            encoding.features(parsed._replace(numbers=parsed.numbers[:step]), np.dtype(np.float32))
        else:
            encoding.scaled(parsed.numbers, parsed.numbers.dtype, quiet=False)
        return parsed

    def most_rows(self, wanted: int) -> int:
        """As many of `wanted` rows as may be held densely."""
        return max(32, min(wanted, _HELD_CELLS // self.width))

    def score(self, rows: Parsed) -> np.ndarray:
        """The prediction, the log-odds against all other classes, or the decision value."""
        model, position = self.model, self.output.position
        if not self.classifies:
            values = model.predict(rows)
        elif self.is_multilabel:
            given: Any = rows
            if isinstance(pipeline := model.predictor, PipelinePredictor):
                model, given = pipeline.last, pipeline.transformed(model, rows)
            values = model.predictor_as(NetworkPredictor).outputs(model, given)
        elif model.predictor.has_decision_values:
            values = model.decision_values(rows)
            if values.ndim == 1:
                return values if position else -values
        else:
            logs = model.log_probabilities(rows).astype(float)
            others = np.delete(logs, position, axis=1)
            rest = others[:, 0] if others.shape[1] == 1 else logsumexp(others, axis=1)
            return logs[:, position] - rest
        return values.reshape(len(values), -1)[:, position].astype(float)

    def scores(self, rows: Parsed) -> np.ndarray:
        """`score`, in chunks and with no warning."""
        return self.evaluate(len(rows.codes), lambda at: self.score(rows.take(at)))

    def of(self, model: Model) -> "Subject":
        """The same output of another model of the same table."""
        other = copy.copy(self)
        other.model = model
        return other

    def response(self, rows: Parsed) -> np.ndarray:
        """The prediction or the probability, or for want of one the decision value."""
        return expit(self.score(rows)) if self.has_probabilities else self.score(rows)

    def evaluate(self, count: int, answer: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`answer` for the numbers below `count`, in chunks, with no warning of made-up rows."""
        step = int(np.clip(_CHUNK_CELLS // self.width, 1, _CHUNK_ROWS))
        values = np.empty(count)
        with silenced():
            for start in range(0, count, step):
                values[start : start + step] = answer(np.arange(start, min(count, start + step)))
        return values
