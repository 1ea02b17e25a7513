"""The fitted model: its encoding, its targets, one engine's predictor, and its calibration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from nnstat._ensemble.conformal import Conformal, check_level, surprise
from nnstat._errors import InputError, warn
from nnstat._families import Family
from nnstat._files.records import UNSAVED, require, require_array, storable
from nnstat._streaming.dataset import Dataset
from nnstat._streaming.refusal import refuse_large
from nnstat._table.coding import CodedRows, Targets, refuse_outside
from nnstat._table.encoding import Encoding
from nnstat._table.fingerprint import Circumstances
from nnstat._table.frames import Table, as_table
from nnstat._table.parsed import Parsed
from nnstat._table.records import as_records, table_of
from nnstat._table.targets import as_class_target, recode
from nnstat.distributions._base import Distribution
from nnstat.distributions._internal import (
    are_counts,
    calibrated_as,
    conformal_interval,
    nonconformity,
)

P = TypeVar("P", bound="Predictor")


class CallOptions(NamedTuple):
    """The estimator's parameters that act at prediction, and so may be set after the fit."""

    owner: str = "The model"
    """The estimator's class, for messages."""
    n_jobs: int | None = None
    point: str = "mean"
    break_ties: bool = False
    by_pairs: bool = False
    """Whether there is a decision value for each pair of classes, rather than for each class."""
    overrides: Mapping[str, Callable[..., Any]] | None = None
    """The prediction methods that a user's subclass replaces, which answer for the model."""

    @classmethod
    def of(cls, owner: str, parameters: Mapping[str, Any]) -> "CallOptions":
        given, by_pairs = parameters.get, parameters.get("decision_function_shape") == "ovo"
        return cls(
            owner, given("n_jobs"), given("point", "mean"), given("break_ties", False), by_pairs
        )


class Predictor:
    """One engine's part of a model. A subclass is a `@storable` frozen dataclass.

    An answer that follows from another asks the model for that one, which may be overridden.
    """

    held_out: np.ndarray | None = None
    """Each training row's prediction by parts of the model that did not train on it, if any."""
    is_distilled: bool = False
    """Whether it learned from another model, which is the one that its estimator would fit."""

    @property
    def family(self) -> Family | None:
        """That of its networks' last layer, if it has any."""
        return None

    @property
    def has_probabilities(self) -> bool:
        return False

    @property
    def has_decision_values(self) -> bool:
        return False

    @property
    def has_distribution(self) -> bool:
        return False

    @property
    def takes_kernel_matrix(self) -> bool:
        """Whether X holds kernel values, in place of columns."""
        return False

    @property
    def holds_training_rows(self) -> bool:
        """Whether some rows' inputs can be recovered from it."""
        return False

    def check(self, encoding: Encoding, targets: Targets) -> None:
        """Raise ValueError unless a predictor read from a file suits the model that it is in.

        Compiled loops take raw pointers, so this must cover every shape that they rely on.
        """
        raise NotImplementedError

    def as_table(self, X: Any) -> Table:
        return table_of(records) if (records := as_records(X)) else as_table(X)

    def parse(self, model: "Model", table: Table) -> Parsed:
        return model.encoding.parse(table, owner=model.name)

    def predict(self, model: "Model", X: Any) -> np.ndarray:
        raise NotImplementedError

    def probabilities(self, model: "Model", X: Any) -> np.ndarray:
        raise NotImplementedError

    def log_probabilities(self, model: "Model", X: Any) -> np.ndarray:
        raise NotImplementedError

    def decision_values(self, model: "Model", X: Any) -> np.ndarray:
        raise NotImplementedError

    def distribution(self, model: "Model", X: Any) -> Distribution:
        raise NotImplementedError

    def predict_with_distribution(self, model: "Model", X: Any) -> tuple[np.ndarray, Distribution]:
        raise NotImplementedError

    def warn_if_too_narrow(self) -> None:
        """Warn if the distribution is known to understate the errors of new rows."""


@storable("model")
@dataclass(frozen=True, eq=False)
class Model:
    """A method's X is a table as users pass it, or rows that are already parsed."""

    encoding: Encoding
    targets: Targets
    predictor: Predictor
    conformal: Conformal | None = None
    circumstances: Circumstances | None = None
    """None for the models that do not keep them, and in files of the first format."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """What the command line records of how the model was made."""
    options: CallOptions = field(default=CallOptions(), metadata=UNSAVED)

    @property
    def name(self) -> str:
        return self.options.owner

    def predictor_as(self, kind: type[P]) -> P:
        """For a caller that knows which engine it has."""
        assert isinstance(self.predictor, kind)
        return self.predictor

    def parse(self, X: Any) -> Parsed:
        """The values of new rows, read as the training rows were."""
        if isinstance(X, Parsed):
            return X
        if self.encoding.has_names and (records := as_records(X)):
            if parsed := self.encoding.record_parser.parse(records):
                return parsed
        elif not isinstance(X, np.ndarray):
            refuse_large(X, self.name)
        return self.predictor.parse(self, self.predictor.as_table(X))

    def own_columns(self, X: Any) -> Any:
        """Just the training table's columns, in its order, so that a refit sees only those."""
        table = as_table(X)
        positions = self.encoding.locate(table, self.name)
        if table.is_numeric and not self.encoding.has_names:
            return table.source
        absent = pl.Series(np.full(table.n_rows, np.nan))
        pairs = zip(self.encoding.columns, positions, strict=True)
        return pl.DataFrame(
            {c.name: absent if at is None else table.series(at, bool(c.levels)) for c, at in pairs}
        )

    def trained_on(self, X: Any) -> bool:
        """Whether these are the training rows, in any order."""
        return self.encoding.recognises(as_table(X))

    def coded_as_in_training(self, data: Dataset) -> CodedRows:
        y, weights = self.targets.code(data.y, data.weights, "Pass the training target.")
        parsed = self.encoding.parse_as_in_training(data.table)
        return CodedRows(parsed, y, self.encoding.exposed(parsed, y, weights), data.groups)

    def predict(self, X: Any) -> np.ndarray:
        return self._answer("predict", self.predictor.predict, X)

    def probabilities(self, X: Any) -> np.ndarray:
        return self._answer("predict_proba", self.predictor.probabilities, X)

    def log_probabilities(self, X: Any) -> np.ndarray:
        return self._answer("predict_log_proba", self.predictor.log_probabilities, X)

    def decision_values(self, X: Any) -> np.ndarray:
        return self._answer("decision_function", self.predictor.decision_values, X)

    def distribution(self, X: Any, quiet: bool = False) -> Distribution:
        distribution = self.predictor.distribution(self, X)
        if not quiet:
            self.predictor.warn_if_too_narrow()
        return distribution

    def predict_with_distribution(self, X: Any) -> tuple[np.ndarray, Distribution]:
        return self.predictor.predict_with_distribution(self, X)

    def interval(self, X: Any, level: float) -> np.ndarray:
        check_level(level)
        return self.interval_of(self.distribution(X, quiet=True), level)

    def interval_of(self, distribution: Distribution, level: float) -> np.ndarray:
        """Conformal if the model is calibrated, and otherwise the distribution's own."""
        if (conformal := self.conformal) is not None:
            distribution = calibrated_as(distribution, conformal.of_counts)
            return np.stack(conformal_interval(distribution, conformal.threshold(level)), -1)
        self.predictor.warn_if_too_narrow()
        return np.stack(distribution.interval(level), axis=-1)

    def class_sets(self, X: Any, level: float, per_class: bool = False) -> np.ndarray:
        """Conformal if the model is calibrated, and otherwise the fewest that reach `level`."""
        check_level(level)
        chances = self._exclusive_probabilities(X)
        order = np.argsort(-chances, axis=1, kind="stable")
        if per_class:
            if not (self.conformal and self.conformal.by_class):
                raise InputError(
                    "per_class=True needs each class's calibration, which this model lacks. Call "
                    "conformalize on rows that it did not train on, or fit a TabularClassifier.",
                    kind="not_calibrated",
                )
            chosen = surprise(chances) <= self.conformal.class_thresholds(
                level, self.targets.classes
            )
        elif self.conformal is None:
            ranked, chosen = np.take_along_axis(chances, order, 1), np.empty(chances.shape, bool)
            np.put_along_axis(chosen, order, ranked.cumsum(axis=1) - ranked < level, 1)
        else:
            chosen = surprise(chances) <= self.conformal.threshold(level)
        np.put_along_axis(chosen, order[:, :1], True, 1)
        return chosen

    def conformalized(self, table: Table, y: Any) -> "Model":
        """With its intervals or sets calibrated on these rows."""
        if self.trained_on(table):
            warn(
                "conformalize was given the training rows, on which errors are too small, so "
                "coverage will fall short. Pass held-out rows.",
                kind="training_rows",
            )
        calibrate = self._on_classes if self.targets.classifies else self._on_numbers
        return replace(self, conformal=calibrate(table, y))

    def check(self) -> None:
        """Raise ValueError unless the parts read from a file fit together."""
        self.encoding.check()
        self.targets.check()
        self.predictor.check(self.encoding, self.targets)
        if self.conformal is not None:
            shape = len(self.conformal.scores), len(self.targets.scale.centre)
            require_array(self.conformal.scores, shape, "fd", "calibration scores")
            require(len(self.conformal.by_class) in (0, len(self.targets.classes)), "calibration")

    def _answer(self, method: str, own: Callable[["Model", Any], np.ndarray], X: Any) -> np.ndarray:
        overrides = self.options.overrides
        return overrides[method](X) if overrides and method in overrides else own(self, X)

    def _exclusive_probabilities(self, X: Any) -> np.ndarray:
        if self.targets.is_multilabel:
            raise InputError(
                "A set of classes has no meaning with several labels. Use predict_proba.",
                kind="unsupported_model",
            )
        return self.probabilities(X)

    def _on_classes(self, table: Table, y: Any) -> Conformal:
        chances, advice = self._exclusive_probabilities(table), "Train on every class first."
        codes = recode(as_class_target(y, table.n_rows), self.targets.classes, advice)
        scores = surprise(np.take_along_axis(chances, codes[:, None], 1))
        by_class = (np.sort(scores[codes == k, 0].astype(float)) for k in range(chances.shape[1]))
        return Conformal(np.sort(scores, axis=0), by_class=tuple(by_class))

    def _on_numbers(self, table: Table, y: Any) -> Conformal:
        rows, values = self.parse(table), self.targets.numbers(y, table.n_rows)
        refuse_outside(values, self.targets.bounds)
        kept = self.encoding.exposed(rows, values, np.ones(table.n_rows)) > 0
        distribution, values = self.distribution(rows, quiet=True)[kept], values[kept]
        counts = are_counts(distribution, values)
        scores = nonconformity(calibrated_as(distribution, counts), values)
        return Conformal(np.sort(scores, axis=0), counts)
