"""What a report is made from: the model, its rows, and the class or target that is shown."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nnstat._checks import findings_in
from nnstat._checks.copies import Copies, find_copies
from nnstat._checks.rows import CheckedRows
from nnstat._ensemble.folds import Fold
from nnstat._errors import InputError, Notice, all_silenced
from nnstat._estimators.base import TableEstimator, as_fitted, fitted
from nnstat._model.outputs import choose_output
from nnstat._model.record import Model
from nnstat._schedule import cached_property
from nnstat._scoring.examples import Examples
from nnstat._scoring.folds import folds_for
from nnstat._table.parsed import Parsed
from nnstat.explain._subject import Subject
from nnstat.inference import infer
from nnstat.inference._cost import is_quick
from nnstat.inference._inference import notes_of


class Findings(NamedTuple):
    """What `infer` finds, or in the notes why it finds nothing."""

    notes: Sequence[str]
    effects: Sequence[dict[str, Any]] = ()
    tests: Sequence[dict[str, Any]] = ()
    inference: Any = None


@dataclass
class ReportInputs:
    estimator: TableEstimator
    """For its parameters, and for copies of it. All that is fitted is read from `model`."""
    examples: Examples
    command: str
    output: Any = None
    """The class or target that was asked for, if any."""
    source: str = ""
    """The name of the file that the rows came from."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """How that file was read, as `nnstat inspect --json` gives it."""
    set_aside: Mapping[str, str] = field(default_factory=dict)
    """The file's columns that are no inputs, with the flag that made them so."""
    sampled_from: int = 0
    """The number of training rows, if the examples are only a sample of them."""
    weight_type: str = "frequency"

    def __post_init__(self) -> None:
        self.estimator = as_fitted(self.estimator)
        self.model, self.targets = fitted(self.estimator), self.examples.targets
        several, first = len(self.targets) > 1, self.targets[0]
        if self.output is not None:
            position = choose_output(self.model.targets, self.output).position
        elif several or not first.classes:
            position = 0
        elif len(first.classes) == 2:
            position = first.positive
        else:
            position = int(self.class_weights(0).argmax())
        self.at = position if several else 0
        """The place of the target that is shown."""
        self.event = 1 if several else position
        """The place of the class that is shown."""
        self.target = self.targets[self.at]

    @property
    def seed(self) -> int:
        state = self.estimator.random_state
        return int(state) if isinstance(state, numbers.Integral) else 0

    @property
    def all_classes(self) -> bool:
        """Whether no one class was asked for, of more than two."""
        return self.output is None and len(self.target.classes) > 2

    @cached_property
    def is_training(self) -> bool:
        return not self.sampled_from and bool(self.model.trained_on(self.examples.inputs))

    @property
    def may_be_training(self) -> bool:
        """A model that learned from batches cannot know its rows again, but for their number."""
        known, recorded = self.model.circumstances, self.model.provenance.get("summary", {})
        unsure = known is not None and not known.targets
        return self.is_training or (unsure and recorded.get("rows") in (None, len(self.examples)))

    @property
    def is_grouped(self) -> bool:
        """Whether the user named groups. A streamed sample has some anyway, to draw folds by."""
        by_bucket = self.sampled_from and "--group" not in self.set_aside.values()
        return self.examples.groups is not None and not by_bucket

    @property
    def has_new_groups(self) -> bool:
        """Whether the rows have groups that the model was not told of."""
        known = self.model.circumstances
        return self.is_grouped and not (known and known.groups)

    @property
    def can_afford_inference(self) -> bool:
        shape = len(self.examples), len(self.subject.used)
        return not self.subject.has_learned or is_quick(self.model, *shape)

    @cached_property
    def findings(self) -> Findings:
        if self.sampled_from:
            why_not = "There is no inference, since the table was too large to hold in memory."
        elif not self.is_training:
            why_not = "There is no inference, since it needs the model's own training rows."
        elif not self.can_afford_inference:
            why_not = (
                "Inference is left out, as it would take long on a table of this size. In Python, "
                "nnstat.infer(model, X, y).summary() gives it."
            )
        else:
            try:
                return self._inferred()
            except (InputError, np.linalg.LinAlgError) as error:  # singular, by extreme weights
                why_not = f"There is no inference: {error}"
        return Findings([why_not])

    def _inferred(self) -> Findings:
        rows, output = self.examples, self.subject.output.label
        given: dict[str, Any] = {"sample_weight": rows.weights, "groups": rows.groups}
        given["weight_type"] = self.weight_type
        with all_silenced():  # The notes repeat them.
            result = infer(self.estimator, rows.inputs, rows.y(), output=output, **given)
            effects, tests = result.average_effects().to_dicts(), result.variable_tests().to_dicts()
        return Findings(notes_of(result), effects, tests, result)

    @cached_property
    def checks(self) -> list[Notice]:
        """What a fit finds in these rows. The command line's own count rows as its file does."""
        told = self.model.provenance.get("summary", {}).get("findings")
        if told and self.source and (self.sampled_from or self.is_training):
            return [Notice.of(f["message"], kind=f["kind"], column=f["column"]) for f in told]
        if self.sampled_from or self.model.predictor.takes_kernel_matrix:
            return []
        return findings_in(self._checked_rows, self.copies)

    @cached_property
    def copies(self) -> Copies | None:
        return find_copies(self._checked_rows)

    def folds(self, count: int) -> list[Fold]:
        return folds_for(self.examples, self.seed, count, self.copies)

    @property
    def _checked_rows(self) -> CheckedRows:
        return CheckedRows(
            self.model.encoding,
            self.parsed,
            self.truth,
            [target.name for target in self.targets],
            bool(self.target.classes),
            self.examples.frequencies,
            self.examples.groups,
        )

    @cached_property
    def parsed(self) -> Parsed:
        return self.subject.read(self.examples.inputs)

    @cached_property
    def truth(self) -> np.ndarray:
        return self.examples.truth()

    @cached_property
    def subject(self) -> Subject:
        return self.subject_of(self.model)

    def subject_of(self, model: Model) -> Subject:
        """The model, or a copy of it, with the class spelt as the user's file spells it."""
        target = self.target
        if len(self.targets) > 1 or not target.classes:
            subject = Subject(model, choose_output(model.targets, target.name).label)
        else:
            subject = Subject(model, target.classes[self.event])
        phrase = f"{target.name} = {target.labels[self.event]}" if target.classes else target.name
        subject.output = subject.output._replace(phrase=phrase)
        return subject

    def class_weights(self, at: int, counted: bool = False) -> np.ndarray:
        """The weight of each class of one target, or if `counted` its rows that have any."""
        codes, weights = self.truth[:, at].astype(int), self.examples.frequencies
        weights = (weights > 0 if counted else weights) * (codes >= 0)
        return np.bincount(np.maximum(codes, 0), weights, len(self.targets[at].classes))

    def what_is_shown(self) -> str:
        """A sentence, where there was a choice."""
        how = "nnstat explain --class" if self.source else "output="
        if len(self.targets) > 1:
            return (
                f"The model has {len(self.targets)} targets. Where one is needed, "
                f"{self.target.name} is shown; {how.replace('class', 'target')} chooses."
            )
        if len(self.target.classes) > 2:
            why = "" if self.output is not None else ", the commonest,"
            return (
                f"The model has {len(self.target.classes)} classes. Where one is needed, "
                f"{self.target.labels[self.event]}{why} is shown; {how} chooses."
            )
        return ""
