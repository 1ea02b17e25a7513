"""A model as a function of the user's variables, for one class or target."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import expit, logsumexp
from sklearn.utils.validation import check_is_fitted

from nnstat._errors import InputError, NnstatWarning
from nnstat._estimators.base import TableEstimator
from nnstat._estimators.outputs import choose_output
from nnstat._table.encoder import Parsed
from nnstat._table.variables import variables_of

_CHUNK_CELLS = 2**21
_CHUNK_ROWS = 2**15
_HELD_CELLS = 2**24


def check_explainable(model: Any) -> None:
    if not isinstance(model, TableEstimator):
        raise InputError(
            f"Only nnstat's own estimators can be explained, and this is a {type(model).__name__}. "
            "For a pipeline or a search, pass the estimator inside it, and X as that receives it."
        )
    check_is_fitted(model, "encoder_")
    if getattr(model, "kernel", None) == "precomputed":
        raise InputError(
            "A model with a precomputed kernel has no columns to explain. Fit it to the table "
            "itself, with a named kernel or a function."
        )


class Subject:
    def __init__(self, model: Any, output: Any) -> None:
        check_explainable(model)
        self.output = choose_output(model, output)
        self.variables = variables_of(model.encoder_)
        self.used = [variable for variable in self.variables if variable.column.used]
        self.classifies = hasattr(model, "classes_")
        self.has_probabilities = hasattr(model, "predict_proba")
        self.is_multilabel = getattr(model, "_multilabel", False)
        self.has_learned = not hasattr(model, "_history") or bool(model._history.losses)
        """False for a network that was built from weights."""
        self.width = max(1, model.encoder_._n_features())
        self.model = model
        if getattr(model, "decision_function_shape", "ovr") != "ovr":
            self.model = copy.copy(model).set_params(
                decision_function_shape="ovr", break_ties=False
            )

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
        parsed = self.model._parse(X)
        step = max(_CHUNK_ROWS, _HELD_CELLS // self.width)
        encoder = self.model.encoder_
        if scipy.sparse.issparse(parsed.numbers):
            encoder._features(parsed._replace(numbers=parsed.numbers[:step]), np.dtype(np.float32))
        else:
            encoder._scaled(parsed.numbers, np.dtype(np.float32), quiet=False)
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
            values = model._outputs(rows)
        elif hasattr(model, "decision_function"):
            values = model.decision_function(rows)
            if values.ndim == 1:
                return values if position else -values
        else:
            logs = model.predict_log_proba(rows).astype(float)
            others = np.delete(logs, position, axis=1)
            rest = others[:, 0] if others.shape[1] == 1 else logsumexp(others, axis=1)
            return logs[:, position] - rest
        return values.reshape(len(values), -1)[:, position].astype(float)

    def response(self, rows: Parsed) -> np.ndarray:
        """The prediction or the probability, or for want of one the decision value."""
        return expit(self.score(rows)) if self.has_probabilities else self.score(rows)

    def evaluate(self, count: int, answer: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`answer` for the numbers below `count`, in chunks, with no warning of made-up rows."""
        step = int(np.clip(_CHUNK_CELLS // self.width, 1, _CHUNK_ROWS))
        values = np.empty(count)
        with warnings.catch_warnings(action="ignore", category=NnstatWarning):
            for start in range(0, count, step):
                values[start : start + step] = answer(np.arange(start, min(count, start + step)))
        return values
