"""What the two ensemble estimators share."""

import math
import numbers
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse

from nnstat._ensemble.calibration import HeldOutOutputs, gather_held_out
from nnstat._ensemble.folds import Fold, make_folds
from nnstat._ensemble.preparation import Preparation, learn_preparation
from nnstat._ensemble.race import Race
from nnstat._ensemble.recipe import Menu, menu_for
from nnstat._errors import InputError, counted, listing
from nnstat._estimators import rules
from nnstat._estimators.large import RULES, LargeEstimator
from nnstat._files.records import require
from nnstat._network import prediction
from nnstat._network.architecture import Architecture, Network
from nnstat._notices import listener
from nnstat._table.encoder import Parsed
from nnstat._table.frames import Table
from nnstat._table.targets import as_groups, warn_if_misaligned

_CHUNK = 8192


@dataclass(eq=False, repr=False, kw_only=True)
class EnsembleSettings(LargeEstimator):
    effort: str = "balanced"
    time_limit: float | None = None
    cv: Any = 5
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool | int = False

    _rules: ClassVar[dict[str, rules.Rule]] = {
        "effort": rules.one_of("fast", "balanced", "best"),
        "time_limit": rules.real("a positive number of seconds", lambda v: v > 0) | rules.NONE,
        "cv": rules.whole(2)
        | rules.Rule(
            "a splitter or a list of (train, test) rows",
            lambda v: not isinstance(v, str) and (hasattr(v, "split") or isinstance(v, Iterable)),
        )
        | rules.NONE,
        "n_jobs": rules.JOBS,
        "random_state": rules.SEED,
        "verbose": rules.VERBOSITY,
        **RULES,
    }


@dataclass
class Lesson:
    """The rows of one call of `fit`, with the targets as the head takes them."""

    table: Table
    y: Any
    targets: np.ndarray
    weights: np.ndarray
    groups: Any
    began: float
    labels: np.ndarray | None = None


class EnsembleEstimator(EnsembleSettings):
    _members: tuple[Network, ...]
    _preparation: Preparation
    _held_share: float | None = None
    """The share of the rows that a member did not train on, in the mean over the members."""

    def _outline(self, menu: Menu, lesson: Lesson) -> Architecture:
        """A network of one input and no hidden layer that has the right head."""
        raise NotImplementedError

    def _train(self, lesson: Lesson) -> HeldOutOutputs:
        """Fit the members, and return their outputs on the rows that they held out."""
        table, weights, seed = lesson.table, lesson.weights, self._seed()
        warn_if_misaligned(table, lesson.groups, "groups")
        groups = None if lesson.groups is None else as_groups(lesson.groups, table.n_rows)
        n_rows = self._stream.survey.n_rows if self._stream else int(np.count_nonzero(weights))
        menu = menu_for(self.effort, n_rows, table.n_columns)
        folds = self._folds(lesson, groups, menu.repeats, seed)
        parsed = self._learn_encoding(table, weights, standardize=True)
        self._circumstances = self._circumstances_of(parsed, lesson.targets, weights, groups)
        numbers = self._numbers(parsed, quiet=True)
        shares = tuple(column.shares for column in self.encoder_._categories())
        self._preparation = preparation = learn_preparation(
            numbers, weights, shares, menu.most_knots, menu.most_indicators
        )
        inputs = preparation.inputs(numbers, parsed.codes)
        sample = self._training_sample(inputs, lesson.targets, weights)
        # Reading a streamed table cannot be hurried, and could leave no time to learn from it.
        began = time.monotonic() if self._stream else lesson.began
        deadline = math.inf if self.time_limit is None else began + 0.97 * self.time_limit
        outline = self._outline(menu, lesson)
        race = Race(menu, outline, preparation, sample, groups, seed, self.n_jobs, deadline)
        members, held, self.stopped_by_time_ = race.run(folds)
        self._members = tuple(member.network for member in members)
        self._held_share = float(np.mean([len(m.rows) for m in members])) / len(sample.rows)
        if self.verbose:
            sizes = listing(dict.fromkeys(network.architecture.hidden for network in self._members))
            listener().note(
                f"Trained {counted(len(members), 'network')} with hidden layers {sizes} on "
                f"{counted(sample.n_rows, 'row')} in {time.monotonic() - lesson.began:.1f} s."
            )
        return gather_held_out(held, weights)

    def _folds(
        self, lesson: Lesson, groups: np.ndarray | None, repeats: int, seed: int
    ) -> list[Fold]:
        """Each repeat of a count deals the rows anew; other folds just get several members each."""
        cv = 5 if self.cv is None else self.cv
        present = lesson.weights > 0
        if isinstance(cv, numbers.Integral):
            rows = np.flatnonzero(present)
            labels, groups = (None if a is None else a[rows] for a in (lesson.labels, groups))
            return [
                (rows[training], rows[testing])
                for repeat in range(repeats)
                for training, testing in make_folds(
                    cv, len(rows), labels=labels, groups=groups, seed=seed * repeats + repeat
                )
            ]
        data = lesson.table.source, np.asarray(lesson.y) if lesson.labels is None else lesson.labels
        folds = make_folds(cv, len(present), groups=groups, data=data)
        folds = [fold for fold in folds if all(present[side].any() for side in fold)]
        if not folds:
            raise InputError(
                "No fold of cv has rows of positive weight on both sides. Use a count."
            )
        return folds * repeats

    def _numbers(self, parsed: Parsed, quiet: bool) -> np.ndarray:
        values = (
            parsed.numbers.toarray() if scipy.sparse.issparse(parsed.numbers) else parsed.numbers
        )
        return self.encoder_._scaled(values, np.dtype(float), quiet)

    def _engine_inputs(self, parsed: Parsed, dtype: np.dtype) -> np.ndarray:
        return self._preparation.inputs(self._numbers(parsed, quiet=True), parsed.codes)

    def _answer(
        self, X: Any, digest: Callable[[np.ndarray], Sequence[np.ndarray]]
    ) -> list[np.ndarray]:
        """What `digest` makes of the outputs, (members, rows, outputs), chunk by chunk."""
        parsed = self._parse(X)
        numbers, results = self._numbers(parsed, quiet=False), list[np.ndarray]()
        for start in range(0, len(numbers), _CHUNK):
            rows = slice(start, start + _CHUNK)
            inputs = self._preparation.inputs(numbers[rows], parsed.codes[rows])
            parts = digest(np.stack(prediction.outputs(self._members, inputs, self.n_jobs)))
            results = results or [np.empty((len(numbers), *part.shape[1:])) for part in parts]
            for result, part in zip(results, parts, strict=True):
                result[rows] = part
        return results

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(isinstance(self._preparation, Preparation) and self._members, "ensemble")
        require(all(isinstance(member, Network) for member in self._members), "members")
        require(all(member.parameters.dtype == np.float32 for member in self._members), "members")
