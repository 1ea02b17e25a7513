"""From a saved model and a file to its importances, effects and inference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError, listing, suggestion, warn
from nnstat._estimators.base import TableEstimator
from nnstat._model.record import Model
from nnstat._reading import Reading
from nnstat._reading.options import Options
from nnstat._reading.source import label
from nnstat._report.assessment import Assessment
from nnstat._report.inputs import ReportInputs
from nnstat._report.sections.drivers import curves_of, importances_in
from nnstat._scoring.examples import Examples, Roles, find_columns
from nnstat._scoring.refits import HeldOutFit
from nnstat._scoring.targets import UNKNOWN_CLASS, Target, sole, task_of
from nnstat._table.names import matching
from nnstat._workflow.loading import (
    columns_named,
    examples_for,
    inputs_in,
    read_data,
    targets_by_elimination,
)
from nnstat._workflow.provenance import Provenance
from nnstat._workflow.table_description import describe_table
from nnstat.explain._subject import explainable

_MOST_CURVES = 40


def inputs_from_file(
    estimator: TableEstimator,
    path: str,
    options: Options,
    given: Roles,
    chosen_class: str | None,
    command: str,
    weight_type: str | None = None,
) -> ReportInputs:
    """`given` holds the flags: the target to explain, and any weights and groups."""
    provenance = Provenance.of_model(model := explainable(estimator)).with_weight_type(weight_type)
    output = _output(provenance.targets, given.target, chosen_class)
    recalled = [*provenance.target_names, *provenance.weight, *provenance.group, *provenance.time]
    reading = read_data(path, options, provenance.precedent_for(recalled))
    roles = Roles(
        _target_columns(model, reading, provenance, given),
        **{role: _role(role, reading, provenance, given) for role in ("weight", "group", "time")},
    )
    columns = inputs_in(reading, provenance, list(roles.reasons()))
    examples = examples_for(reading, provenance, roles, columns, may_be_empty=False)
    with np.errstate(over="ignore"):
        if np.isinf(examples.frequencies.sum()):
            raise InputError(
                "--weight has values too large to add up. Rescale it.",
                kind="overflow",
                column=sole(roles.weight),
            )
    inputs = model.own_columns(examples.inputs)
    examples = replace(examples, inputs=inputs, cells=_as_in_training(examples))
    origin = label(path).strip("'"), describe_table(reading), roles.set_aside()
    return ReportInputs(estimator, examples, command, output, *origin, 0, provenance.weight_type)


def _output(targets: Sequence[Target], names: Sequence[str], chosen_class: str | None) -> Any:
    known = [target.name for target in targets]
    if names and (name := matching(names[0], known)) is None:
        raise InputError(f"--target: the model has no {names[0]!r}. {suggestion(names[0], known)}")
    if chosen_class is None:
        return name if names and len(targets) > 1 else None
    if len(targets) > 1 or not targets[0].classes:
        raise InputError(
            "--class needs a classifier with one target. Leave it out.", kind="unsupported_model"
        )
    if (code := targets[0].code_of(chosen_class)) == UNKNOWN_CLASS:
        advice = suggestion(chosen_class, targets[0].labels)
        raise InputError(f"--class {chosen_class!r} is no class of the model. {advice}")
    return targets[0].classes[code]


def _target_columns(
    model: Model, reading: Reading, provenance: Provenance, given: Roles
) -> list[str]:
    names = provenance.target_names
    if len(found := columns_named(names, reading)) == len(names):
        return found
    if model.targets.names:
        raise InputError(
            f"The table lacks the target {listing(names)}, which importance is measured against. "
            "Add it, or explain single rows with nnstat predict --reasons.",
            kind="no_target",
            column=sole(names),
        )
    rest = reading.table.drop(columns_named([*given.weight, *given.group], reading))
    return targets_by_elimination(replace(reading, table=rest), provenance)


def _role(role: str, reading: Reading, provenance: Provenance, given: Roles) -> list[str]:
    if names := getattr(given, role):
        return find_columns(names, reading.table.columns, f"--{role}")
    recalled = getattr(provenance, role)
    if len(found := columns_named(recalled, reading)) < len(recalled):
        names = listing(recalled)
        warn(
            f"The table lacks {names}, the --{role} of training, so it is done without.",
            kind="missing_role_column",
            column=sole(recalled),
        )
        return []
    return found


def _as_in_training(examples: Examples) -> pl.DataFrame:
    """Under the model's names, and with its spelling of the classes if it knows them all."""
    columns = {}
    for target, cells in zip(examples.targets, examples.cells, strict=True):
        numbers = target.numbers(cells)
        if not target.classes:
            cells = pl.Series(numbers)
        elif (numbers != UNKNOWN_CLASS).all():
            cells = pl.Series(target.classes).gather(numbers.astype(np.int64))
        columns[target.name] = cells
    return pl.DataFrame(columns)


def explanation(inputs: ReportInputs) -> dict[str, Any]:
    """Of the model itself, on the rows given."""
    assessment = Assessment([HeldOutFit(inputs.model, inputs.examples)], not inputs.is_training, "")
    ranked, findings = importances_in(inputs, assessment), inputs.findings
    curves = curves_of(inputs, ranked, _MOST_CURVES)
    inference = {"average_effects": findings.effects, "variable_tests": findings.tests}
    return {
        "task": task_of(inputs.targets),
        "rows": len(inputs.examples),
        "training_rows": inputs.is_training,
        "explained": inputs.subject.response_name,
        "loss": ranked.loss,
        "importance": pl.DataFrame(ranked.as_columns()).to_dicts(),
        "effects": {c.variable.name: pl.DataFrame(c.as_columns()).to_dicts() for c in curves},
        "inference": inference if findings.tests else None,
        "notes": findings.notes,
    }
