"""The encoding of a table, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nnstat._checks import check_columns
from nnstat._errors import InputError
from nnstat._table.encoding import Encoding, for_indicators, learn_encoding
from nnstat._table.frames import as_frame, as_table
from nnstat._table.targets import as_weights


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories, booleans and dates, some missing, into a matrix.

    The features are the numbers in column order (a date gives its place in time and in the year,
    week and day), then a 0/1 flag for each numeric column that had missing values, then a 0/1
    feature for each level of each category. Identifiers and free text are left out, with a warning.
    `fit` also warns of codes for missing values, extreme values, and measurements that are taken as
    categories.

    Parameters
    ----------
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.
    standardize : bool, default=True
        Bring the numbers to mean 0 and variance 1.

    Attributes
    ----------
    columns_ : DataFrame
        ``variable, kind, used, reason`` for each column.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had column names.

    Examples
    --------
    >>> import polars as pl
    >>> from nnstat import TableEncoder
    >>> table = pl.DataFrame({"mass": [3.0, 5.0, None], "sex": ["f", "m", "f"]})
    >>> TableEncoder().fit(table).get_feature_names_out().tolist()
    ['mass', 'mass_missing', 'sex_f', 'sex_m']
    """

    _kept_record: Encoding

    def __init__(self, *, categorical_features: Any = None, standardize: bool = True) -> None:
        self.categorical_features = categorical_features
        self.standardize = standardize

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn each column's kind, levels and scale. `y` is ignored."""
        table = as_table(X)
        weights = as_weights(sample_weight, table.n_rows)
        encoding, parsed = learn_encoding(
            table, weights, self.categorical_features, self.standardize
        )
        check_columns(encoding, parsed.numbers, weights)
        return self._keep_record(for_indicators(encoding, is_linear=False))

    def transform(self, X: Any) -> Any:
        """The features of each row, as float64. Sparse input stays sparse where it can."""
        check_is_fitted(self)
        return self._kept_record.features(
            self._kept_record.parse(as_table(X)), np.dtype(np.float64)
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `transform`'s result."""
        check_is_fitted(self)
        encoding = self._kept_record
        if input_features is None:
            return encoding.feature_names()
        given = [str(name) for name in input_features]
        if len(given) != len(encoding.columns):
            raise InputError(f"input_features should have length equal to {len(encoding.columns)}.")
        if encoding.has_names and given != encoding.names:
            raise InputError("input_features is not equal to feature_names_in_.")
        return encoding.feature_names(given)

    @property
    def columns_(self) -> Any:
        check_is_fitted(self)
        return columns_table(self._kept_record)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _keep_record(self, encoding: Encoding) -> Self:
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(column_attributes(encoding), _kept_record=encoding)
        return self


def encoder_of(encoding: Encoding, categorical_features: Any) -> TableEncoder:
    """A fitted encoder."""
    encoder = TableEncoder(
        categorical_features=categorical_features, standardize=encoding.standardize
    )
    return encoder._keep_record(encoding)  # noqa: SLF001


def encoding_of(encoder: TableEncoder) -> Encoding:
    return encoder._kept_record  # noqa: SLF001


def column_attributes(encoding: Encoding) -> dict[str, Any]:
    names = {"feature_names_in_": np.array(encoding.names, object)} if encoding.has_names else {}
    return {"n_features_in_": len(encoding.columns), **names}


def columns_table(encoding: Encoding) -> Any:
    rows = [(c.name, c.shown_kind, c.used, c.reason) for c in encoding.columns]
    cells = zip(("variable", "kind", "used", "reason"), zip(*rows, strict=True), strict=True)
    return as_frame({title: list(values) for title, values in cells}, encoding.from_pandas)
