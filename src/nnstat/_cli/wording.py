"""The text that commands print, made from the descriptions that --json prints."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from nnstat._cli.console import aligned
from nnstat._errors import counted, listing

Description = Mapping[str, Any]

_MOST_LINES = 12
_MOST_RANKED = 30
_MOST_VALUES = 7
_RATES = ("precision", "recall")
_OF_POSITIVES = ("true_positives", "false_negatives")
_OF_NEGATIVES = ("false_positives", "true_negatives")
_OF_DECISIONS = _RATES + _OF_POSITIVES + _OF_NEGATIVES


def how_read(source: str, table: Description, is_streamed: bool = False) -> str:
    guesses = "; ".join(entry["guess"] for entry in table["guesses"])
    special = [
        [column["name"], column["read_as"]] for column in table["columns"] if column["read_as"]
    ]
    verb = "Streaming" if is_streamed else "Read"
    return "\n".join([f"{verb} {source}: {_shape(table)} ({guesses}).", *_first_lines(special)])


def table_in_full(source: str, table: Description) -> list[str]:
    guesses = [[entry["guess"], entry["flag"] or ""] for entry in table["guesses"]]
    rows = [["column", "type", "missing", "distinct", "values", "read as"]]
    for column in table["columns"]:
        counts = [f"{column['missing']:,}", f"{column['distinct']:,}"]
        rows.append([column["name"], column["type"], *counts, _values(column), column["read_as"]])
    doubts = "".join(f"\n  {doubt}" for doubt in table["doubts"])
    return [
        f"{source}: {_shape(table)}",
        aligned([["guess", "override"], *guesses]),
        aligned(rows, right=(2, 3)),
        doubts and f"Doubts:{doubts}",
    ]


def _what_is_predicted(description: Description) -> str:
    targets = []
    for target in description["targets"]:
        classes = f" ({listing(target['classes'], 6)})" if "classes" in target else ""
        positive = f", positive class {target['positive']!r}" if "positive" in target else ""
        targets.append(f"{target['name']!r}{classes}{positive}")
    rows = f", fitted to {counted(description['rows'], 'row')}" if "rows" in description else ""
    return f"{description['model']}{rows}: {description['task']} of {'; '.join(targets)}."


def model_in_brief(description: Description) -> str:
    kinds = Counter(column["kind"] for column in description["columns"] if column["used"])
    each = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    unused = [[c["variable"], c["reason"]] for c in description["columns"] if not c["used"]]
    left_out = ["Left out:", *_first_lines(unused)] if unused else []
    used = f"Used {counted(kinds.total(), 'column')}: {each}."
    return "\n".join([_what_is_predicted(description), used, *left_out])


def choices_made(description: Description) -> str:
    def plain(value: Any) -> str:
        return ",".join(map(number, value)) or "()" if isinstance(value, list) else number(value)

    chosen = ", ".join(
        f"{name}={plain(value)}" for name, value in description.get("chosen", {}).items()
    )
    if len(compared := description.get("candidates", ())) < 2:
        return chosen and f"Chose {chosen}."
    rows = []
    for c in compared:
        network = [plain(c["hidden_layer_sizes"]), plain(c["alpha"])]
        rows.append([*network, number(c["score"]), "chosen" * c["chosen"]])
    titles = ["hidden layers", "alpha", compared[0]["criterion"], ""]
    return f"Chose {chosen}, from:\n{aligned([titles, *rows], right=(2,))}"


def model_in_full(description: Description) -> list[str]:
    settings = ", ".join(f"{k}={_short(repr(v), 60)}" for k, v in description["parameters"].items())
    rows = [["column", "kind", "used", "reason"]]
    for column in description["columns"]:
        used = "yes" if column["used"] else "no"
        rows.append([column["variable"], column["kind"], used, column["reason"] or ""])
    return [
        _what_is_predicted(description) + (settings and f"\nSettings: {settings}"),
        aligned(rows),
        choices_made(description),
        _contents(description),
        held_out_scores(description) if "held_out" in description else "",
    ]


def _contents(description: Description) -> str:
    members = ", ".join(f"{k} {weight:.0%}" for k, weight in description.get("members", {}).items())
    lines = [f"Members: {members}."] if members else []
    if description["holds_training_rows"]:
        remedy = "--set kernel_machine=False" if members else "--model mlp"
        lines.append(f"This file holds training rows. To do without them, fit with {remedy}.")
    return "\n".join(lines)


def held_out_scores(description: Description) -> str:
    held = description["held_out"]
    title = f"Held-out scores on {counted(held['rows'], 'row')} ({held['method']}):"
    return f"{title}\n{score_table(description)}"


def score_table(description: Description) -> str:
    """With several targets, each row of a model is the mean over them."""
    rows = [("this model", description["metrics"])]
    rows += [(f"  {name}", own) for name, own in description.get("metrics_by_target", {}).items()]
    rows += description.get("baselines", {}).items()
    names = [name for name in description["metrics"] if name not in _OF_DECISIONS]
    cells = [[title, *(_score(name, metrics[name]) for name in names)] for title, metrics in rows]
    return aligned([["", *names], *cells], right=range(1, len(names) + 1))


def decisions(description: Description) -> str:
    if "threshold" not in description:
        return ""
    metrics = description["metrics"]
    rates = " and ".join(f"{name} {_score(name, metrics[name])}" for name in _RATES)
    rows = [
        ["", "called positive", "called negative"],
        ["positive", *(f"{metrics[name]:,}" for name in _OF_POSITIVES)],
        ["negative", *(f"{metrics[name]:,}" for name in _OF_NEGATIVES)],
    ]
    title = f"From a probability of {description['threshold']:g} up, {rates}:"
    return f"{title}\n{aligned(rows, right=(1, 2))}"


def explanation_in_full(description: Description, inference: Any, most_effects: int) -> list[str]:
    ranked = [
        [row["variable"], number(row["importance"]), number(row["std_error"])]
        for row in description["importance"][:_MOST_RANKED]
    ]
    rest = len(description["importance"]) - len(ranked)
    rows = counted(description["rows"], "training row" if description["training_rows"] else "row")
    lines = [["variable", "value", "effect", "95% confidence band"]]
    for name, curve in list(description["effects"].items())[:most_effects]:
        lines += _effect_lines(name, curve)
    banded = any(line[-1] for line in lines[1:])
    effects = f"Effects on the predicted {description['explained']}, relative to its average:\n"
    effects += aligned([line[: 3 + banded] for line in lines], right=(2,))
    return [
        f"Importance on {rows}, as the rise in the mean {description['loss']} when shuffled:\n"
        + aligned([["variable", "importance", "std_error"], *ranked], right=(1, 2))
        + f"\n  and {rest:,} more, which --json lists" * (rest > 0),
        effects if description["effects"] else "",
        str(inference.summary()) if inference else " ".join(description["notes"]),
    ]


def _effect_lines(name: str, curve: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """Values evenly through the curve, or of many levels those from the lowest to the highest."""
    if len(curve) > _MOST_VALUES and isinstance(curve[0]["value"], str):
        name = f"{name} ({_MOST_VALUES} of {len(curve):,} levels)"
        curve = sorted(curve, key=lambda point: point["effect"])
    step = (len(curve) - 1) / (_MOST_VALUES - 1)
    places = sorted({round(at * step) for at in range(_MOST_VALUES)})
    lines: list[list[str]] = []
    for point in (curve[at] for at in places):
        value = "(missing)" if point["value"] is None else number(point["value"])
        band = f"{number(point['lower'])} to {number(point['upper'])}"
        cells = [value.removesuffix(" 00:00:00"), number(point["effect"])]
        lines.append(["" if lines else name, *cells, "" if math.isnan(point["lower"]) else band])
    return lines


def number(value: Any) -> str:
    """Four significant digits, without an exponent where people would not write one."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _score(name: str, value: float) -> str:
    if not math.isfinite(value):
        return "undefined"
    has_units = name in ("rmse", "mae", "crps", "width")
    return number(value) if has_units or abs(value) >= 100 else f"{value:.4f}"


def _shape(table: Description) -> str:
    return f"{counted(table['rows'], 'row')} and {counted(len(table['columns']), 'column')}"


def _values(column: Description) -> str:
    if "min" in column:
        return f"{number(column['min'])} to {number(column['max'])}"
    more = ", …" if column["distinct"] > 3 else ""
    return _short(", ".join(map(str, column.get("commonest", ()))) + more, 40)


def _short(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _first_lines(rows: list[list[str]]) -> list[str]:
    rest = len(rows) - _MOST_LINES
    more = [f"  and {rest:,} more, which nnstat inspect lists"] if rest > 0 else []
    return [aligned(rows[:_MOST_LINES]), *more] if rows else []
