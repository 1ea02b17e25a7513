"""What every estimator does with a table before and after its own engine."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from nnstat._ensemble.conformal import Conformal
from nnstat._errors import InputError
from nnstat._estimators.rules import Rule, check_parameters
from nnstat._files.records import require
from nnstat._reading.sources.frames import is_dask, open_lazy
from nnstat._streaming.budget import fits
from nnstat._table.encoder import Parsed, TableEncoder
from nnstat._table.fingerprint import Circumstances
from nnstat._table.frames import Table, as_table
from nnstat._table.targets import as_weights, separate_target, warn_if_misaligned

Method = TypeVar("Method", bound=Callable[..., Any])


def fitting(method: Method) -> Method:
    """Check the parameters first, and leave the estimator as it was if the fit fails.

    The method must replace fitted attributes, never change them in place.
    """

    @functools.wraps(method)
    def guarded(self: "TableEstimator", *arguments: Any, **keywords: Any) -> Any:
        check_parameters(self, self._rules)
        before = dict(vars(self))
        try:
            return method(self, *arguments, **keywords)
        except BaseException as error:
            self.__dict__.clear()
            self.__dict__.update(before)
            if isinstance(error, MemoryError):
                raise InputError(
                    "This fit does not fit in memory. Use fewer rows, columns or levels, or a "
                    "smaller model; a network can also stream its table from a file."
                ) from error
            raise

    return cast(Method, guarded)


class TableEstimator(BaseEstimator):
    """A model with an encoder in front. Whatever is in `vars(self)` goes into its model file."""

    _rules: ClassVar[dict[str, Rule]] = {}
    _needed: ClassVar[tuple[str, ...]] = ()
    """The fitted attributes that a model file must have, beyond those that are checked singly."""

    categorical_features: Any
    random_state: Any
    encoder_: TableEncoder
    _target_names: tuple[str, ...]
    _provenance: dict[str, Any]
    """What the command line records of how the model was made."""
    _conformal: Conformal | None = None
    _circumstances: Circumstances | None = None

    @property
    def columns_(self) -> Any:
        """``variable, kind, used, reason`` for each column of the training table."""
        check_is_fitted(self)
        return self.encoder_.columns_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _receive(
        self, X: Any, y: Any, sample_weight: Any, going_on: bool = False
    ) -> tuple[Table, Any, np.ndarray]:
        """The table, the targets' values and the weights of a call to `fit`."""
        self._refuse_large(X)
        table, y, names = separate_target(X, y)
        self._target_names = self._target_names if going_on else names
        warn_if_misaligned(table, sample_weight, "sample_weight")
        self._provenance, self._conformal = {}, None
        return table, y, as_weights(sample_weight, table.n_rows)

    def _learn_encoding(
        self, table: Table, weights: np.ndarray, standardize: bool, keep_constant: bool = False
    ) -> Parsed:
        encoder = TableEncoder(
            categorical_features=self.categorical_features, standardize=standardize
        )
        parsed = encoder._learn(table, weights, keep_constant)
        self._adopt_encoder(encoder)
        return parsed

    def _adopt_encoder(self, encoder: TableEncoder) -> None:
        self.encoder_, self.n_features_in_ = encoder, encoder.n_features_in_
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(encoder, "feature_names_in_"):
            self.feature_names_in_ = encoder.feature_names_in_

    def _parse(self, X: Any) -> Parsed:
        """The values of new rows, read as the training rows were, unless they have been."""
        if "encoder_" not in vars(self):
            check_is_fitted(self, "encoder_")
        if isinstance(X, Parsed):
            return X
        self._refuse_large(X)
        return self.encoder_._parse(as_table(X), owner=type(self).__name__)

    def _refuse_large(self, X: Any) -> None:
        """For a method that would have to gather all of X."""
        if is_dask(X) or (isinstance(X, pl.LazyFrame) and not fits(open_lazy(X).cells / 2, None)):
            raise InputError(
                f"{type(self).__name__} needs all these rows in memory, and does not stream them "
                "here. The fit, predict and score of TabularRegressor, TabularClassifier and the "
                "MLP and MDN classes do; or else pass a sample, as a pandas or polars frame."
            )

    def _seed(self) -> int:
        """One number from which all of a fit's randomness follows."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _was_trained_on(self, X: Any) -> bool:
        return self.encoder_._recognises(as_table(X))

    def _circumstances_of(
        self, parsed: Parsed, targets: np.ndarray, weights: np.ndarray, groups: Any = None
    ) -> Circumstances:
        """`targets` and `weights` are as the engine takes them."""
        return Circumstances.of(self.encoder_._without_unused(parsed), targets, weights, groups)

    def _check_loaded(self) -> None:
        """Raise ValueError unless the parts read from a file fit together."""
        require(isinstance(self.encoder_, TableEncoder), "encoder")
        require(self._conformal is None or isinstance(self._conformal, Conformal), "calibration")
        require(isinstance(self._circumstances, Circumstances | None), "fingerprint")
        require(all(hasattr(self, name) for name in self._needed), "set of parts")
