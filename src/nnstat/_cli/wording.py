"""The text that commands print, made from the accounts that --json prints."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from nnstat._cli.console import aligned
from nnstat._errors import counted, listing

Account = Mapping[str, Any]

_MOST_LINES = 12


def how_read(source: str, table: Account, is_streamed: bool = False) -> str:
    guesses = "; ".join(entry["guess"] for entry in table["guesses"])
    special = [
        [column["name"], column["read_as"]] for column in table["columns"] if column["read_as"]
    ]
    verb = "Streaming" if is_streamed else "Read"
    return "\n".join([f"{verb} {source}: {_shape(table)} ({guesses}).", *_first_lines(special)])


def table_in_full(source: str, table: Account) -> list[str]:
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


def what_is_predicted(account: Account) -> str:
    targets = []
    for target in account["targets"]:
        classes = f" ({listing(target['classes'], 6)})" if "classes" in target else ""
        positive = f", positive class {target['positive']!r}" if "positive" in target else ""
        targets.append(f"{target['name']!r}{classes}{positive}")
    rows = f", fitted to {counted(account['rows'], 'row')}" if "rows" in account else ""
    return f"{account['model']}{rows}: {account['task']} of {'; '.join(targets)}."


def columns_used(account: Account) -> str:
    kinds = Counter(column["kind"] for column in account["columns"] if column["used"])
    each = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    unused = [[c["variable"], c["reason"]] for c in account["columns"] if not c["used"]]
    left_out = ["Left out:", *_first_lines(unused)] if unused else []
    return "\n".join([f"Used {counted(kinds.total(), 'column')}: {each}.", *left_out])


def choices_made(account: Account) -> str:
    def plain(value: Any) -> str:
        return ",".join(map(number, value)) or "()" if isinstance(value, list) else number(value)

    chosen = ", ".join(
        f"{name}={plain(value)}" for name, value in account.get("chosen", {}).items()
    )
    if len(compared := account.get("candidates", ())) < 2:
        return chosen and f"Chose {chosen}."
    rows = [
        [
            plain(c["hidden_layer_sizes"]),
            plain(c["alpha"]),
            number(c["score"]),
            "chosen" * c["chosen"],
        ]
        for c in compared
    ]
    titles = ["hidden layers", "alpha", compared[0]["criterion"], ""]
    return f"Chose {chosen}, from:\n{aligned([titles, *rows], right=(2,))}"


def model_in_full(account: Account) -> list[str]:
    settings = ", ".join(f"{k}={_short(repr(v), 60)}" for k, v in account["parameters"].items())
    rows = [["column", "kind", "used", "reason"]]
    for column in account["columns"]:
        used = "yes" if column["used"] else "no"
        rows.append([column["variable"], column["kind"], used, column["reason"] or ""])
    return [
        what_is_predicted(account) + (settings and f"\nSettings: {settings}"),
        aligned(rows),
        choices_made(account),
        held_out_scores(account) if "held_out" in account else "",
    ]


def held_out_scores(account: Account) -> str:
    held = account["held_out"]
    title = f"Held-out scores on {counted(held['rows'], 'row')} ({held['method']}):"
    return f"{title}\n{score_table(account)}"


def score_table(account: Account) -> str:
    """With several targets, each row of a model is the mean over them."""
    rows = [("this model", account["metrics"])]
    rows += [(f"  {name}", own) for name, own in account.get("metrics_by_target", {}).items()]
    rows += account.get("baselines", {}).items()
    names = list(account["metrics"])
    cells = [[title, *(_score(name, metrics[name]) for name in names)] for title, metrics in rows]
    return aligned([["", *names], *cells], right=range(1, len(names) + 1))


def number(value: Any) -> str:
    """Four significant digits, without an exponent where people would not write one."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _score(name: str, value: float) -> str:
    if not math.isfinite(value):
        return "undefined"
    return (
        number(value)
        if name in ("rmse", "mae", "crps", "width") or abs(value) >= 100
        else f"{value:.4f}"
    )


def _shape(table: Account) -> str:
    return f"{counted(table['rows'], 'row')} and {counted(len(table['columns']), 'column')}"


def _values(column: Account) -> str:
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
