"""How the data was read, and what became of each column."""

import numpy as np

from nnstat._errors import counted
from nnstat._report.blocks import Aside, Block, PageSection, TableBlock
from nnstat._report.inputs import ReportInputs
from nnstat._report.wording import amount, in_words, percent
from nnstat._table.variables import Variable

_MOST_LISTED = 60


def columns(inputs: ReportInputs) -> PageSection:
    variables, read = inputs.subject.variables, inputs.reading
    as_read = {column["name"]: column["read_as"] for column in read.get("columns", ())}
    # What was left out comes first, so that it is never among those for which there is no room.
    listed = variables
    if len(variables) > _MOST_LISTED:
        listed = sorted(variables, key=lambda variable: variable.column.used)[:_MOST_LISTED]
    rows = [_target_row(inputs, at) for at in range(len(inputs.targets))][:_MOST_LISTED]
    strong = range(len(rows))
    rows += [_variable_row(inputs, variable) for variable in listed]
    rows += [[name, "", "", f"set aside by {flag}"] for name, flag in inputs.set_aside.items()]
    for row in rows:
        row[-1] += f" ({as_read[row[0]]})" if as_read.get(row[0]) else ""
    blocks: list[Block] = [
        _summary(inputs),
        TableBlock(["Column", "Kind", "Missing", "Values"], rows, [2], strong),
    ]
    if len(variables) > _MOST_LISTED:
        rest = len(variables) - _MOST_LISTED
        blocks.append(Aside(f"And {rest:,} more columns, which the model's columns_ lists."))
    return PageSection("data", "The data", blocks)


def _summary(inputs: ReportInputs) -> str:
    examples, read, sentences = inputs.examples, inputs.reading, []
    if read:
        guesses = "; ".join(entry["guess"] for entry in read["guesses"])
        shape = f"{counted(read['rows'], 'row')} and {counted(len(read['columns']), 'column')}"
        sentences.append(f"{inputs.source} was read as {shape} ({guesses}).")
        if inputs.sampled_from:
            sentences = [f"{inputs.source} was read in pieces ({guesses})."]
        elif lacking := read["rows"] - len(examples):
            sentences.append(f"It has {counted(lacking, 'row')} with no target, left out here.")
    used, every = len(inputs.subject.used), len(inputs.subject.variables)
    rows = counted(len(examples), "row")
    rows += "" if examples.weights is None else f" of total weight {amount(examples.weights.sum())}"
    rows += "" if examples.groups is None else f" in {len(np.unique(examples.groups)):,} groups"
    how = "learned from" if inputs.is_training else "is shown on"
    if inputs.sampled_from:
        how = "learned from"
        rows = f"{inputs.sampled_from:,} rows (shown: a sample of {len(examples):,})"
    sentences.append(f"The model {how} {rows}, and uses {used:,} of {counted(every, 'column')}.")
    return " ".join(sentences)


def _target_row(inputs: ReportInputs, at: int) -> list[str]:
    target = inputs.targets[at]
    if not target.classes:
        return [target.name, "target", "", _span(inputs.truth[:, at])]
    mass = inputs.class_weights(at)
    return [target.name, "target", "", _mixture(list(target.labels), mass / mass.sum())]


def _variable_row(inputs: ReportInputs, variable: Variable) -> list[str]:
    column = variable.column
    if not column.used:
        return [column.name, column.kind, "", f"left out: {column.reason}"]
    values = variable.values(inputs.parsed)
    if column.basis:
        missing = np.isnan(inputs.parsed.numbers[:, variable.numbers.start]).sum()
        text = f"words, reduced to {counted(column.basis.size, 'number')}"
        text += f", and {len(column.levels):,} levels" * bool(column.levels)
    elif variable.code is not None:
        counts = np.bincount(values[values >= 0], minlength=len(column.levels))
        levels = [level for level in column.levels if level is not None]
        missing, text = counts[len(levels) :].sum(), _mixture(levels, counts / len(values))
    else:
        known = values[~np.isnan(values)]
        missing, text = len(values) - len(known), _known_values(column.kind, known)
    return [column.name, column.shown_kind, f"{missing:,}" if missing else "", text]


def _known_values(kind: str, values: np.ndarray) -> str:
    if not len(values):
        return ""
    if kind == "date":
        first, last = np.floor([values.min(), values.max()]).astype(int).astype("M8[D]")
        return f"{first} to {last}"
    return f"{percent(values.mean())} true" if kind == "boolean" else _span(values)


def _span(values: np.ndarray) -> str:
    low, high, middle = map(_as_written, np.quantile(values, [0, 1, 0.5], method="lower"))
    return f"{low} to {high}, median {middle}"


def _as_written(value: float) -> str:
    """With no trailing zeros, and no comma in what may be a year."""
    return (
        f"{value:.4g}".replace("-", "−", int(value < 0)) if abs(value) < 9999 else amount(value, 4)
    )


def _mixture(labels: list[str], shares: np.ndarray) -> str:
    order = np.argsort(-shares[: len(labels)], kind="stable")
    return in_words([f"{labels[at]} ({percent(shares[at])})" for at in order], 4)
