"""What every estimator is: parameters, and after a fit one `Model`, which `fitted` gives."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from nnstat._errors import InputError, filters_lock
from nnstat._estimators.edits import assignable_attributes, check_edits, with_edits
from nnstat._estimators.encoder import column_attributes, columns_table, encoder_of, encoding_of
from nnstat._estimators.rules import Rule, check_parameters
from nnstat._model.piecewise import comes_in_pieces, piecewise_score
from nnstat._model.record import CallOptions, Model
from nnstat._streaming.arguments import FitArguments, as_one_frame, without_named_columns
from nnstat._streaming.dataset import Dataset
from nnstat._streaming.refusal import refuse_large
from nnstat._table.targets import (
    as_class_target,
    as_numeric_target,
    as_weights,
    beside,
    separate_target,
)

Method = TypeVar("Method", bound=Callable[..., Any])

_OVERRIDABLE = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_ALWAYS_CURRENT = (
    *("point", "break_ties", "decision_function_shape"),
    *("n_jobs", "verbose", "memory_limit", "checkpoint"),
)
"""The parameters that act at prediction, and those that only say how work is done."""


class TableEstimator(BaseEstimator):
    """A fit ends in `_keep_record`, so one that fails leaves the estimator as it was."""

    _rules: ClassVar[dict[str, Rule]] = {}

    categorical_features: Any
    classes_: np.ndarray
    _kept_record: Model
    _kept_parameters: dict[str, Any]
    """As they were in the last fit."""

    @property
    def columns_(self) -> Any:
        """``variable, kind, used, reason`` for each column of the training table."""
        return columns_table(self._current_model().encoding)

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row, or its value for a regressor."""
        return self._current_model("predict").predict(X)

    def __sklearn_is_fitted__(self) -> bool:
        return "_kept_record" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _current_model(self, asked_by: str = "") -> Model:
        """The record, with the attributes and parameters that act at prediction as they are now.

        A prediction method gives its name, so that an override of it is not called again.
        """
        if "_kept_record" not in vars(self):
            check_is_fitted(self)
        kept, options, kind = self._kept_record, self._call_options(), type(self)
        if (model := self._edited_record(kept)) is not kept:
            check_edits(model, kept)
        if not kind.__module__.startswith("nnstat."):
            foreign = [name for name in _OVERRIDABLE if name != asked_by and _overrides(kind, name)]
            options = options._replace(overrides={name: getattr(self, name) for name in foreign})
        return model if model.options == options else replace(model, options=options)

    def _edited_record(self, model: Model) -> Model:
        return with_edits(model, self.__dict__)

    def _keep_record(self, model: Model) -> Self:
        """End a fit. The attributes that not every fit has are dropped first."""
        attributes = self._fitted_attributes(model)
        for name in ("feature_names_in_", "oof_prediction_"):
            self.__dict__.pop(name, None)
        self.__dict__.update(attributes, _kept_parameters=_of_the_fit(type(self), self.__dict__))
        return self._amend_record(model)

    def _amend_record(self, model: Model) -> Self:
        """Replace the record by one with the same fitted attributes."""
        self._kept_record = replace(model, options=self._call_options())
        return self

    def _call_options(self) -> CallOptions:
        return CallOptions.of(type(self).__name__, vars(self))

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        """The plain attributes by which users read the record."""
        encoder = vars(self).get("encoder_")
        if encoder is None or encoding_of(encoder) is not model.encoding:
            encoder = encoder_of(model.encoding, self.categorical_features)
        columns = column_attributes(model.encoding)
        return {"encoder_": encoder, **columns, **assignable_attributes(model)}

    def _could_have_fitted(self, model: Model) -> bool:
        """Whether a record from a file is of this class's kind."""
        raise NotImplementedError

    def _dataset_of(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        """For a method that cannot stream."""
        refuse_large(X, type(self).__name__)
        return Dataset.of(*without_named_columns(FitArguments(X, y, sample_weight)))


def _overrides(kind: type, method: str) -> bool:
    owner = next((each for each in kind.__mro__ if method in vars(each)), None)
    return owner is not None and not owner.__module__.startswith("nnstat.")


@functools.cache
def _fit_parameters(kind: type) -> tuple[str, ...]:
    return tuple(name for name in inspect.signature(kind).parameters if name not in _ALWAYS_CURRENT)


def _of_the_fit(kind: type, values: dict[str, Any]) -> dict[str, Any]:
    kept = {name: values[name] for name in _fit_parameters(kind) if name in values}
    if isinstance(kept.get("cv"), Iterator):  # It is spent, and could not be pickled.
        del kept["cv"]
    return kept


def fitted(estimator: TableEstimator) -> Model:
    """All that an estimator has fitted. Other packages read nothing else of it."""
    return estimator._current_model()  # noqa: SLF001


def fitted_if_own(estimator: object) -> Model | None:
    """None for anything but one of this package's models, such as a pipeline."""
    return fitted(estimator) if isinstance(estimator, TableEstimator) else None


def as_fitted(estimator: TableEstimator) -> TableEstimator:
    """A copy with the parameters of its fit, whatever has been or will be set since."""
    twin = copy.copy(estimator)
    twin.__dict__.update(_of_the_fit(type(twin), twin._kept_parameters))  # noqa: SLF001
    return twin


def restate(estimator: TableEstimator, **parameters: Any) -> None:
    """Set parameters as if the fit had been given them."""
    estimator.set_params(**parameters)._kept_parameters.update(parameters)  # noqa: SLF001


def amend(estimator: TableEstimator, model: Model) -> None:
    """Put a changed record in the place of the one that `fitted` gave."""
    estimator._amend_record(model)  # noqa: SLF001


def fitting(method: Method) -> Method:
    """Check the parameters first, and put a lack of memory into words."""

    @functools.wraps(method)
    def guarded(self: TableEstimator, *arguments: Any, **keywords: Any) -> Any:
        check_parameters(self, self._rules)
        try:
            return method(self, *arguments, **keywords)
        except MemoryError as error:
            raise InputError(
                "This fit does not fit in memory. Use fewer rows, columns or levels, or a "
                "smaller model; a network can also stream its table from a file.",
                kind="out_of_memory",
            ) from error

    return cast(Method, guarded)


def scoring(score: Method) -> Method:
    """scikit-learn's `score`, also with columns by name, and added up over a frame's pieces."""

    @functools.wraps(score)
    def summing(self: TableEstimator, X: Any, y: Any, sample_weight: Any = None) -> float:
        given = as_one_frame(FitArguments(X, y, sample_weight))
        names = [given.y] if isinstance(given.y, str) else given.y
        is_named = isinstance(names, list) and all(isinstance(name, str) for name in names)
        if is_named and comes_in_pieces(X):
            return piecewise_score(fitted(self), given)
        from sklearn.metrics import accuracy_score, r2_score

        # `score` itself would predict under the lock, and so hold up other threads.
        metric = accuracy_score if is_classifier(self) else r2_score
        predictions = cast(Any, self).predict(X)
        if not comes_in_pieces(X) and (hasattr(X, "columns") or isinstance(y, str)):
            table, y, _ = separate_target(X, y)
            sample_weight = beside(table, sample_weight, "sample_weight")
        truth = fitted(self).targets.in_order(y) if hasattr(y, "columns") else y
        # scikit-learn would look beneath a mask, and trip over a missing label.
        n_rows = len(predictions := np.asarray(predictions))
        if not is_classifier(self):
            as_numeric_target(truth, n_rows)
        elif (codes := as_class_target(truth, n_rows, several=True).codes).ndim == 2:
            truth = codes
        if np.ma.is_masked(sample_weight):
            as_weights(sample_weight, n_rows)
        with filters_lock():
            return metric(truth, predictions, sample_weight=sample_weight)

    return cast(Method, summing)
