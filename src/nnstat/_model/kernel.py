"""A kernel machine as a predictor. Several classes are fitted one against one, and vote."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nnstat._errors import InputError, blaming_input, filters_lock
from nnstat._files.records import UNSAVED, require, require_array, storable
from nnstat._margin.calibration import couple, log_odds_of
from nnstat._margin.expansion import Expansion
from nnstat._memory import require_memory
from nnstat._model.margin import FLOAT, MarginPredictor
from nnstat._model.record import Model
from nnstat._table.coding import Targets
from nnstat._table.encoding import Encoding
from nnstat._table.frames import Table
from nnstat._table.parsed import Parsed


@storable("kernel_predictor")
@dataclass(frozen=True, eq=False)
class KernelPredictor(MarginPredictor):
    expansion: Expansion
    C: float
    n_rows: int
    """Of the training table."""
    steps: np.ndarray
    """The solver's, for each machine."""
    converged: bool
    dual_objective: float | None = None
    """Of the first machine. None for a regression, like the next."""
    class_factors: np.ndarray | None = None
    nu: float = 0.0
    on_objects: Callable[[Any], Any] | None = field(default=None, metadata=UNSAVED)
    """The kernel matrix against the training rows, if those are objects such as strings."""

    @property
    def has_decision_values(self) -> bool:
        return self.margin is not None

    @property
    def takes_kernel_matrix(self) -> bool:
        return self.expansion.is_precomputed

    @property
    def holds_training_rows(self) -> bool:
        return self.expansion.vectors.shape[0] > 0 or self.on_objects is not None

    def as_table(self, X: Any) -> Table:
        return super().as_table(self.on_objects(X) if self.on_objects else X)

    def parse(self, model: Model, table: Table) -> Parsed:
        if not self.takes_kernel_matrix:
            return super().parse(model, table)
        matrix, n_columns = kernel_matrix(table), len(model.encoding.columns)
        if matrix.shape[1] != n_columns:
            raise InputError(
                f"X has {matrix.shape[1]} features, but {model.name} is expecting {n_columns} "
                "features as input: a precomputed kernel needs a column for each training row.",
                kind="column_count",
            )
        return Parsed(matrix, np.empty((len(matrix), 0), np.int32))

    def raw_values(self, model: Model, X: Any) -> np.ndarray:
        return self._decide(model, X, np.ravel if len(self.steps) == 1 else np.transpose)

    def decision_values(self, model: Model, X: Any) -> np.ndarray:
        n_classes = len(model.targets.classes)
        if n_classes == 2 or model.options.by_pairs:
            values = self.raw_values(model, X)
            return values if self.sigmoids is None else self._log_odds(values)
        if self.sigmoids is not None:
            return log_odds_of(self.probabilities(model, X))
        return self._decide(model, X, lambda values: _votes(values, n_classes, True))

    def predict(self, model: Model, X: Any) -> np.ndarray:
        if not model.targets.classifies:
            return self.raw_values(model, X)
        classes, break_ties = model.targets.classes, model.options.break_ties
        if break_ties and model.options.by_pairs:
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        if self.sigmoids is not None:
            return classes[self.probabilities(model, X).argmax(axis=1)]
        if len(classes) == 2:
            return classes[(self.raw_values(model, X) > 0).astype(int)]

        def winners(values: np.ndarray) -> np.ndarray:
            return _votes(values, len(classes), break_ties).argmax(axis=1)

        return classes[self._decide(model, X, winners)]

    def check(self, encoding: Encoding, targets: Targets) -> None:
        expansion = self.expansion
        require((expansion.support >= 0).all(), "support")
        if expansion.is_precomputed:
            require((expansion.support < len(encoding.columns)).all(), "support")
        else:
            require(expansion.vectors.shape[1] == encoding.n_features, "support vectors")
        require(targets.count == 1 and (self.margin is not None) == targets.classifies, "targets")
        is_balanced = expansion.kernel.is_balanced
        require(is_balanced or len(targets.classes) == 2, "classes")
        n_groups = len(targets.classes) if targets.classifies and is_balanced else 1
        require(len(expansion.counts) == n_groups, "support counts")
        require_array(self.steps, expansion.intercept.shape, "ilq", "steps")
        require(targets.classifies or self.sigmoids is None, "calibration")
        self._check_sigmoids(len(expansion.intercept))

    def _decide(
        self, model: Model, X: Any, finish: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        rows = model.parse(X)
        given = rows.numbers if self.takes_kernel_matrix else model.encoding.features(rows, FLOAT)
        return self.expansion.decide(given, finish, model.options.n_jobs)

    def _several_probabilities(self, model: Model, X: Any) -> np.ndarray:
        n_classes = len(model.targets.classes)
        return self._decide(model, X, lambda values: couple(self._log_odds(values.T), n_classes))


def kernel_matrix(table: Table) -> np.ndarray:
    from sklearn.utils.validation import check_array

    source = table.source
    if table.is_sparse:
        cells = FLOAT.itemsize * table.n_rows * table.n_columns
        require_memory(cells, "The dense form of this kernel matrix", "Use fewer rows.")
        source = source.toarray()
    with blaming_input("bad_kernel_matrix"), filters_lock():
        return check_array(source, dtype=[np.float64, np.float32], input_name="X")


def _votes(values: np.ndarray, n_classes: int, break_ties: bool) -> np.ndarray:
    """Each class's votes, plus up to a third of a vote for its decision values."""
    start, (votes, sums) = 0, np.zeros((2, n_classes, values.shape[1]))
    for first in range(n_classes - 1):
        contests = values[start : start + n_classes - 1 - first]
        start += len(contests)
        won = contests >= 0 if break_ties else contests > 0  # A dead heat goes as in scikit-learn.
        votes[first] += won.sum(axis=0)
        votes[first + 1 :] += ~won
        if break_ties:
            sums[first] += contests.cumsum(axis=0)[-1]  # Adds in one order for any batch.
            sums[first + 1 :] -= contests
    return (votes + sums / (3 * (np.abs(sums) + 1)) if break_ties else votes).T
