"""From a saved model and a file to what `explain` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nnstat._cli.console import aligned
from nnstat._cli.invocation import command_line
from nnstat._cli.wording import number
from nnstat._errors import InputError, counted, listing, suggestion, warn
from nnstat._reading import Reading
from nnstat._reading.options import Options
from nnstat._reading.source import label
from nnstat._report.arguments import own_columns
from nnstat._report.assessment import Trial
from nnstat._report.findings import Findings
from nnstat._report.held_out import Witness
from nnstat._report.inputs import Case
from nnstat._report.sections.drivers import MOST_EFFECTS, curves_of, importances_in
from nnstat._scoring.examples import Examples, Roles, examples_in, find_columns, voice_doubts
from nnstat._scoring.targets import UNKNOWN_CLASS, Target, task_of
from nnstat._table.names import matching
from nnstat._workflow.descriptions import table_account
from nnstat._workflow.loading import _targets_by_elimination, inputs_in, model_inputs, read_data
from nnstat._workflow.provenance import Provenance

_MOST_CURVES = 40
_MOST_LINES = 30
_MOST_VALUES = 7


def study_of_file(
    model: Any, path: str, options: Options, given: Roles, chosen_class: str | None
) -> Case:
    """`given` holds the flags: the target to explain, and any weights and groups."""
    provenance = Provenance.of_model(model)
    targets, output = provenance.targets, _output(provenance.targets, given.target, chosen_class)
    names = [target.name for target in targets]
    recalled = [*provenance.weight, *provenance.group, *provenance.time]
    reading = read_data(path, options, provenance.precedent_for([*names, *recalled]))
    roles = Roles(
        _target_columns(model, reading, provenance, given),
        **{role: _role(role, reading, provenance, given) for role in ("weight", "group", "time")},
    )
    inputs = inputs_in(reading, provenance, list(roles.reasons()))
    voice_doubts(reading, [*inputs, *roles.weight], roles.target)
    examples = examples_in(reading.table, roles, inputs)
    examples = replace(
        examples,
        inputs=own_columns(model, model_inputs(examples.inputs, inputs, provenance)),
        targets=_as_in_training(examples, targets),
    )
    aside = {name: flag for name, flag in roles.reasons().items() if flag != "--target"}
    source, account = label(path).strip("'"), table_account(reading)
    return Case(model, examples, targets, command_line(), output, source, account, aside)


def _output(targets: Sequence[Target], names: Sequence[str], chosen_class: str | None) -> Any:
    known = [target.name for target in targets]
    if names and (name := matching(names[0], known)) is None:
        raise InputError(f"--target: the model has no {names[0]!r}. {suggestion(names[0], known)}")
    if chosen_class is None:
        return name if names and len(targets) > 1 else None
    if len(targets) > 1 or not targets[0].classes:
        raise InputError("--class needs a classifier with one target. Leave it out.")
    if (code := targets[0].code_of(chosen_class)) == UNKNOWN_CLASS:
        advice = suggestion(chosen_class, targets[0].labels)
        raise InputError(f"--class {chosen_class!r} is no class of the model. {advice}")
    return targets[0].classes[code]


def _target_columns(
    model: Any, reading: Reading, provenance: Provenance, given: Roles
) -> list[str]:
    names = [target.name for target in provenance.targets]
    found = [column for name in names if (column := matching(name, reading.table.columns))]
    if len(found) == len(names):
        return found
    if getattr(model, "_target_names", ()):
        raise InputError(
            f"The table lacks the target {listing(names)}, which importance is measured against. "
            "Add it, or explain single rows with nnstat predict --reasons."
        )
    others = [matching(name, reading.table.columns) for name in (*given.weight, *given.group)]
    rest = reading.table.drop(filter(None, others))
    return _targets_by_elimination(replace(reading, table=rest), provenance)


def _role(role: str, reading: Reading, provenance: Provenance, given: Roles) -> list[str]:
    columns, recalled = reading.table.columns, getattr(provenance, role)
    if names := getattr(given, role):
        return find_columns(names, columns, f"--{role}")
    found = [column for name in recalled if (column := matching(name, columns))]
    if len(found) < len(recalled):
        warn(
            f"The table lacks {listing(recalled)}, the --{role} of training, so it is done without."
        )
        return []
    return found


def _as_in_training(examples: Examples, targets: Sequence[Target]) -> pl.DataFrame:
    """Under the model's names, and with its spelling of the classes if it knows them all."""
    columns = {}
    for target, cells in zip(targets, examples.targets, strict=True):
        numbers = target.numbers(cells)
        if not target.classes:
            cells = pl.Series(numbers)
        elif (numbers != UNKNOWN_CLASS).all():
            cells = pl.Series(target.classes).gather(numbers.astype(np.int64))
        columns[target.name] = cells
    return pl.DataFrame(columns)


def explanation(study: Case) -> dict[str, Any]:
    """Of the model itself, on the rows given."""
    trial = Trial([Witness(study.model, study.examples)], not study.is_training, "")
    ranked, findings = importances_in(study, trial), study.findings
    curves = curves_of(study, ranked, _MOST_CURVES)
    return {
        "task": task_of(study.targets),
        "rows": len(study.examples),
        "training_rows": study.is_training,
        "explained": study.subject.response_name,
        "loss": ranked.loss,
        "importance": pl.DataFrame(ranked.as_columns()).to_dicts(),
        "effects": {c.variable.name: pl.DataFrame(c.as_columns()).to_dicts() for c in curves},
        "inference": _inference(findings),
        "notes": findings.notes,
    }


def _inference(findings: Findings) -> dict[str, Any] | None:
    if not findings.tests:
        return None
    return {"average_effects": findings.effects, "variable_tests": findings.tests}


def in_text(account: Mapping[str, Any], findings: Findings) -> list[str]:
    ranked = [
        [row["variable"], number(row["importance"]), number(row["std_error"])]
        for row in account["importance"][:_MOST_LINES]
    ]
    rest = len(account["importance"]) - len(ranked)
    rows = counted(account["rows"], "training row" if account["training_rows"] else "row")
    lines = [["variable", "value", "effect", "95% band"]]
    for name, curve in list(account["effects"].items())[:MOST_EFFECTS]:
        lines += _effect_lines(name, curve)
    banded = any(line[-1] for line in lines[1:])
    return [
        f"Importance on {rows}, as the rise in the mean {account['loss']} when shuffled:\n"
        + aligned([["variable", "importance", "std_error"], *ranked], right=(1, 2))
        + f"\n  and {rest:,} more, which --json lists" * (rest > 0),
        f"Effects on the predicted {account['explained']}, relative to its average:\n"
        + aligned([line[: 3 + banded] for line in lines], right=(2,)),
        str(findings.inference.summary()) if findings.inference else " ".join(findings.notes),
    ]


def _effect_lines(name: str, curve: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """Values evenly through the curve, or of many levels those from the lowest to the highest."""
    if len(curve) > _MOST_VALUES and isinstance(curve[0]["value"], str):
        name = f"{name} ({_MOST_VALUES} of {len(curve):,} levels)"
        curve = sorted(curve, key=lambda point: point["effect"])
    places = np.unique(np.linspace(0, len(curve) - 1, _MOST_VALUES).round().astype(int))
    lines: list[list[str]] = []
    for point in (curve[at] for at in places):
        value = "(missing)" if point["value"] is None else number(point["value"])
        band = (
            ""
            if np.isnan(point["lower"])
            else f"{number(point['lower'])} to {number(point['upper'])}"
        )
        lines.append(
            ["" if lines else name, value.removesuffix(" 00:00:00"), number(point["effect"]), band]
        )
    return lines
