"""A pipeline or a search as a model of the columns that the user gave it.

Explanations change parsed rows. Each value in those is some row's own, so it goes back to the
pipeline as that row's cell, in the user's kind of table and with the user's dtype.
"""

from dataclasses import dataclass, replace
from typing import Any, cast

import narwhals as nw
import numpy as np
import polars as pl
import scipy.sparse
from sklearn.pipeline import Pipeline

from nnstat._estimators.base import fitted_if_own
from nnstat._families import Family
from nnstat._model.record import Model, Predictor
from nnstat._table.background import ROWS, Background
from nnstat._table.columns import Column
from nnstat._table.encoding import Encoding
from nnstat._table.frames import Table, as_labels, as_table
from nnstat._table.locating import locate_columns
from nnstat._table.parsed import Parsed
from nnstat._table.scaling import Scaling, learn_scaling
from nnstat._table.variables import dense, variables_of
from nnstat.distributions._base import Distribution


def unwrapped(estimator: Any) -> tuple[list[Any], Model | None]:
    """The fitted transformers in order, and the record of the last step if that is one of ours."""
    if hasattr(estimator, "best_estimator_"):
        return unwrapped(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [], fitted_if_own(estimator)
    *first, last = (step for _, step in estimator.steps)
    later, model = unwrapped(last)
    # A step without `transform` is "passthrough", or a sampler, which acts only in training.
    return [*(step for step in first if hasattr(step, "transform")), *later], model


def record_if_own(estimator: Any, *tables: Any) -> Model | None:
    """A pipeline's knows the values in `tables`, and a sample of their rows is its background."""
    steps, last = unwrapped(estimator)
    if last is None or not steps:
        return last
    pool = _pooled([_as_fitted(steps[0], as_table(X)) for X in tables])
    columns = tuple(_described(pool, j) for j in range(pool.n_columns))
    bare = Encoding(columns, Scaling.identity(0), False, pool.names is not None, pool.is_pandas)
    cells, ones = bare.parse(pool, quiet=True), np.ones(pool.n_rows)
    scaling = learn_scaling(cells.numbers, ones, bare.number_names, False, True)
    typical = dense(cells.take(np.random.default_rng(0).permutation(pool.n_rows)[: 2 * ROWS]))
    encoding = replace(bare, scaling=scaling, background=Background(*typical))
    if last.options.by_pairs:
        last = replace(last, options=last.options._replace(by_pairs=False, break_ties=False))
    predictor = PipelinePredictor(steps, last, pool, cells)
    options = last.options._replace(owner="The pipeline", overrides=None)
    return Model(encoding, last.targets, predictor, last.conformal, options=options)


@dataclass(frozen=True, eq=False)
class PipelinePredictor(Predictor):
    steps: list[Any]
    last: Model
    pool: Table
    cells: Parsed
    """The pool's values."""

    @property
    def family(self) -> Family | None:
        return self.last.predictor.family

    @property
    def has_probabilities(self) -> bool:
        return self.last.predictor.has_probabilities

    @property
    def has_decision_values(self) -> bool:
        return self.last.predictor.has_decision_values

    @property
    def has_distribution(self) -> bool:
        return self.last.predictor.has_distribution

    def predict(self, model: Model, X: Any) -> np.ndarray:
        return self.last.predict(self.transformed(model, X))

    def probabilities(self, model: Model, X: Any) -> np.ndarray:
        return self.last.probabilities(self.transformed(model, X))

    def log_probabilities(self, model: Model, X: Any) -> np.ndarray:
        return self.last.log_probabilities(self.transformed(model, X))

    def decision_values(self, model: Model, X: Any) -> np.ndarray:
        return self.last.decision_values(self.transformed(model, X))

    def distribution(self, model: Model, X: Any) -> Distribution:
        return self.last.distribution(self.transformed(model, X), quiet=True)

    def warn_if_too_narrow(self) -> None:
        self.last.predictor.warn_if_too_narrow()

    def transformed(self, model: Model, X: Any) -> Any:
        table = self._as_given(model, model.parse(X))
        for step in self.steps:
            table = step.transform(table)
        return table

    def _as_given(self, model: Model, rows: Parsed) -> Any:
        source, columns = self.pool.source, []
        if self.pool.is_numeric:
            return scipy.sparse.csr_matrix(rows.numbers) if self.pool.is_sparse else rows.numbers
        for j, variable in enumerate(variables_of(model.encoding)):
            known, firsts = np.unique(variable.values(self.cells), return_index=True)
            places = np.searchsorted(known, values := variable.values(rows)).clip(
                max=len(known) - 1
            )
            if variable.column.kind == "number" and not np.array_equal(known[places], values, True):
                columns.append(values)  # A plot's grid.
            elif self.pool.is_pandas:
                columns.append(source.iloc[firsts[places], j].reset_index(drop=True))
            else:
                columns.append(source[firsts[places], j])
        if isinstance(source, np.ndarray):
            return np.column_stack(columns)
        return type(source)(dict(zip(source.columns, columns, strict=True)))


def _as_fitted(first: Any, table: Table) -> Table:
    """Without the columns that the first step was not given, such as the target."""
    if table.names is None or not hasattr(first, "feature_names_in_"):
        return table
    wanted = tuple(Column(name, "number") for name in first.feature_names_in_)
    places = list(locate_columns(table, wanted, True, "The pipeline"))
    return as_table(table.selected(cast(list[int], places)))  # A missing one has been refused.


def _pooled(tables: list[Table]) -> Table:
    if len(sources := [table.source for table in tables]) == 1 or tables[0].is_sparse:
        return tables[0]
    if isinstance(sources[0], np.ndarray):
        return as_table(np.vstack(sources))
    if isinstance(sources[0], pl.DataFrame):
        return as_table(pl.concat(sources, how="vertical_relaxed"))
    return as_table(nw.concat([nw.from_native(each) for each in sources]).to_native())


def _described(table: Table, j: int) -> Column:
    """Whatever is no number or date has levels, for the pipeline may use any column."""
    name = table.name_of(j)
    if table.is_numeric or (series := table.series(j)).dtype.is_numeric():
        return Column(name, "number")
    if series.dtype in (pl.Date, pl.Datetime):
        return Column(name, "date")
    if series.dtype == pl.Boolean:
        return Column(name, "boolean")
    labels = as_labels(table.series(j, as_levels=True)).alias("level")
    counts = labels.value_counts(normalize=True).sort("level", nulls_last=True)
    levels, shares = (tuple(each) for each in counts.get_columns())
    return Column(
        name, "category", levels=levels, shares=shares, order=tuple(table.declared_order(j) or ())
    )
