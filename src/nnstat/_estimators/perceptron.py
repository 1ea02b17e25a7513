"""Rosenblatt's perceptron."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nnstat._errors import InputError, listing, warn
from nnstat._estimators import rules
from nnstat._estimators.base import fitting
from nnstat._estimators.margin_base import CLASS_WEIGHT, FLOAT, PlaneClassifier
from nnstat._estimators.rules import Rule
from nnstat._files.records import require, require_array
from nnstat._margin import perceptron
from nnstat._margin.rows import as_rows
from nnstat._schedule import run_jobs
from nnstat._table.frames import Table
from nnstat._table.targets import Labels, as_class_target, class_factors, recode


class Perceptron(PlaneClassifier):
    """The classical perceptron: add each misclassified row to the weights, until none is left.

    On separable classes it ends with no mistakes, after at most `nnstat.theory.mistake_bound`
    updates. Otherwise it stops after `max_iter` passes, keeps the best weights it has seen, and
    warns. Several classes are fitted one against the rest.

    Parameters
    ----------
    max_iter : int, default=1000
        The most passes over the rows.
    eta0 : float, default=1.0
        The step size. From a start at zero it only rescales the weights.
    fit_intercept : bool, default=True
        Append a constant 1 to each row.
    shuffle : bool, default=False
        Take each pass in a new random order.
    average : bool, default=False
        Return the mean of the weights over all rows visited, which predicts better on noisy data.
    class_weight : dict or "balanced", optional
        A factor on the steps of each class's rows. With several classes it applies in the class's
        own plane, as in scikit-learn.
    warm_start : bool, default=False
        Let `fit` go on from the present weights, with the present encoding and classes.
    random_state : int or RandomState, optional
        Seeds `shuffle`.
    standardize : bool, default=False
        Bring numeric columns to mean 0 and variance 1. `coef_` is then in those units.
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    coef_ : ndarray of shape (planes, features)
        One plane for two classes, and otherwise one for each class.
    intercept_ : ndarray of shape (planes,)
    n_updates_ : int
        The updates since the weights were zero, over all planes.
    converged_ : bool
        Whether the last pass made no update.
    n_iter_ : int
        The passes of the last call.
    encoder_ : TableEncoder
    columns_ : DataFrame

    Examples
    --------
    >>> from nnstat import Perceptron
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> model = Perceptron().fit(X, [1, 1, 1, 0])
    >>> model.converged_, model.predict(X).tolist()
    (True, [1, 1, 1, 0])
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "max_iter": rules.whole(1),
        "eta0": rules.POSITIVE,
        "fit_intercept": rules.BOOLEAN,
        "shuffle": rules.BOOLEAN,
        "average": rules.BOOLEAN,
        "class_weight": CLASS_WEIGHT,
        "warm_start": rules.BOOLEAN,
        "random_state": rules.SEED,
        "standardize": rules.BOOLEAN,
    }

    n_updates_: int
    _averaging: list[tuple[np.ndarray, np.ndarray, int]] | None
    """Each plane's progress, where `coef_` is a mean and not the place to go on from."""

    def __init__(
        self,
        *,
        max_iter: int = 1000,
        eta0: float = 1.0,
        fit_intercept: bool = True,
        shuffle: bool = False,
        average: bool = False,
        class_weight: Any = None,
        warm_start: bool = False,
        random_state: Any = None,
        standardize: bool = False,
        categorical_features: Any = None,
    ) -> None:
        self.max_iter = max_iter
        self.eta0 = eta0
        self.fit_intercept = fit_intercept
        self.shuffle = shuffle
        self.average = average
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.random_state = random_state
        self.standardize = standardize
        self.categorical_features = categorical_features

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Pass over the rows until a pass is clean. A row's weight multiplies its steps."""
        table, y, weights = self._receive(X, y, sample_weight)
        if self.warm_start and "encoder_" in vars(self):
            features = self._training_features(table)
            codes, factors = self._known_classes(y, weights, "Fit with warm_start=False.")
        else:
            features = self._learn_features(table, weights)
            codes, _, factors = self._learn_classes(y, weights)
            self._start(features.shape[1])
        failed = self._learn(features, codes, weights, factors, whole_fit=True)
        if failed:
            which = f" for {listing(self.classes_[failed])} against the rest"
            kept = "mean weights" if self.average else "best weights seen"
            warn(
                f"No separating plane was found{which * (len(self.classes_) > 2)} in "
                f"max_iter={self.max_iter} passes, so the {kept} are kept. The classes may not be "
                "linearly separable: use LinearSVC or SVC, or raise max_iter."
                + self._scaling_advice(features, weights),
                ConvergenceWarning,
            )
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass from the present weights. The first call fixes `classes` and the encoding."""
        if isinstance(self.class_weight, str):
            raise InputError(
                "class_weight='balanced' needs all rows at once. Give partial_fit a dict."
            )
        table, y, weights = self._receive(X, y, sample_weight)
        given = None if classes is None else as_class_target(classes, len(classes)).classes
        if "encoder_" in vars(self):
            if given is not None and given.tolist() != self.classes_.tolist():
                raise InputError(
                    f"classes={listing(given)} is not the same as on the first call, "
                    f"{listing(self.classes_)}. Leave it out."
                )
            features = self._training_features(table)
        elif given is None or len(given) < 2:
            raise InputError(
                "classes must be passed on the first call to partial_fit: two or more."
            )
        else:
            self.classes_, features = given, self._learn_features(table, weights, first_batch=True)
            self._start(features.shape[1])
        codes, factors = self._known_classes(y, weights, "List it in the first call's classes.")
        self._learn(features, codes, weights, factors, whole_fit=False)
        return self

    def _training_features(self, table: Table) -> Any:
        return self.encoder_._features(self._parse(table), FLOAT, quiet=True)

    def _known_classes(
        self, y: Any, weights: np.ndarray, advice: str
    ) -> tuple[np.ndarray, np.ndarray]:
        codes = recode(as_class_target(y, len(weights)), self.classes_, advice)
        return codes, class_factors(self.class_weight, Labels(self.classes_, codes), weights)

    def _start(self, width: int) -> None:
        self._require_room(width)
        planes = len(self._positive_codes())
        self.coef_, self.intercept_ = np.zeros((planes, width)), np.zeros(planes)
        self.n_updates_, self._averaging = 0, None

    def _learn(
        self,
        features: Any,
        codes: np.ndarray,
        weights: np.ndarray,
        factors: np.ndarray,
        whole_fit: bool,
    ) -> list[int]:
        """Go on from the present weights. Returns the classes whose last pass was not clean."""
        seed = self._seed() if self.shuffle else None
        passes, keep_best = self.max_iter if whole_fit else 1, whole_fit and not self.average
        sizes, rest = self.eta0 * weights * (codes >= 0), factors[0] if len(factors) == 2 else 1.0
        rule = perceptron.Schedule(
            passes, bool(self.fit_intercept), bool(self.average), keep_best, seed
        )
        planes = np.column_stack([self.coef_, self.intercept_])
        starts = self._averaging or [(plane, 0 * plane, 0) for plane in planes]
        rows, positives = as_rows(features), self._positive_codes()
        require(planes.shape == (len(positives), rows.width + 1), "coef_ and features")
        learners = [perceptron.Learner(*start, rule) for start in starts]

        def in_turn() -> Any:
            for done, (code, learner) in enumerate(zip(positives, learners, strict=True)):
                steps = np.where(codes == code, factors[code], -rest) * sizes
                yield from ((done + share) / len(learners) for share in learner.run(rows, steps))

        run_jobs([in_turn()], 1, "Fitting")
        planes = np.array([learner.answer for learner in learners])
        if not np.abs(planes).max() < 1e150:
            raise InputError("X has values too large to compute with. Pass standardize=True.")
        self.coef_, self.intercept_ = planes[:, :-1].copy(), planes[:, -1].copy()
        self._averaging = [learner.progress for learner in learners] if self.average else None
        self.n_updates_ += sum(learner.updates for learner in learners)
        self.n_iter_ = max(learner.passes for learner in learners)
        self.converged_ = all(learner.converged for learner in learners)
        return [code for code, one in zip(positives, learners, strict=True) if not one.converged]

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(self._averaging is None or len(self._averaging) == len(self.coef_), "averages")
        for plane, lagged, seen in self._averaging or ():
            require(isinstance(seen, int) and seen >= 0, "averages")
            for array in (plane, lagged):
                require_array(array, (self.coef_.shape[1] + 1,), "d", "averages")
