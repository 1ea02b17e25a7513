"""An inference laid out as text and as HTML."""

import html
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

Columns = dict[str, list[Any]]

_WIDTH = 88
_MOST_CONTRASTS, _FIRST_CONTRASTS = 30, 5
_TITLES = {"std_error": "std err", "p_value": "P>|z|", "p_adjusted": "Holm", "statistic": "z"}
_TITLES["model_estimate"] = "model"
_TEXT_COLUMNS = ("variable", "contrast", "note")


class Summary(str):
    """Text that a console shows as it is, and a notebook as tables."""

    _html: str

    def __new__(cls, text: str, markup: str = "") -> "Summary":
        self = super().__new__(cls, text)
        self._html = markup
        return self

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html


def shortened(effects: Columns) -> Columns:
    """With the model's estimate beside the corrected one, and few of a column's many contrasts."""
    names, counts, seen = effects["variable"], Counter(effects["variable"]), Counter[str]()
    order = ["variable", "contrast", "model_estimate"]
    shown: Columns = {title: [] for title in (*order, *effects)}
    for at, name in enumerate(names):
        seen[name] += 1
        row = {title: values[at] for title, values in effects.items()}
        if counts[name] > _MOST_CONTRASTS and seen[name] > _FIRST_CONTRASTS:
            if seen[name] < counts[name]:
                continue
            row = {"variable": name, "contrast": f"{counts[name] - _FIRST_CONTRASTS:,} more"}
        for title, values in shown.items():
            values.append(row.get(title))
    return shown


def summary_of(
    title: str, facts: dict[str, str], sections: dict[str, Columns], notes: Sequence[str]
) -> Summary:
    tables = [(name, _cells(columns)) for name, columns in sections.items()]
    laid_out = [(name, _aligned(cells)) for name, cells in tables]
    pairs = _side_by_side(facts)
    width = max(_WIDTH, *(len(line) for _, lines in laid_out for line in lines), *map(len, pairs))
    text = [title.center(width).rstrip(), "=" * width, *pairs]
    for name, (head, *body) in laid_out:
        text += ["=" * width, name, head, "-" * width, *body]
    text += ["=" * width, "Notes:"]
    for number, note in enumerate(notes, 1):
        text += textwrap.wrap(f"[{number}] {note}", _WIDTH, subsequent_indent="    ")

    page = [_html_table(title, [[name, value] for name, value in facts.items()], headed=False)]
    page += [_html_table(name, cells, headed=True) for name, cells in tables]
    page += ["<ol>", *(f"<li>{html.escape(note)}</li>" for note in notes), "</ol>"]
    # The classes keep a notebook from reading "$x$" as a formula.
    markup = '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(page) + "</div>"
    return Summary("\n".join(text), markup)


def _cells(columns: Columns) -> list[list[str]]:
    """The titles and then the rows. A column with nothing in it is left out."""
    shown = {name: [_spelt(name, v) for v in values] for name, values in columns.items()}
    kept = [[_TITLES.get(name, name), *cells] for name, cells in shown.items() if any(cells)]
    return [list(row) for row in zip(*kept, strict=True)] or [["(none)"]]


def _spelt(column: str, value: Any) -> str:
    if value is None or isinstance(value, str):
        return " ".join((value or "").split())
    if column.startswith("p_"):
        return f"{value:.3f}" if value >= 0.001 else "<0.001"
    if column == "statistic":
        return f"{value:.2f}"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:#.4g}".rstrip(".")


def _aligned(cells: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = [str.ljust if title in _TEXT_COLUMNS else str.rjust for title in cells[0]]
    return [
        "  ".join(side(cell, w) for cell, w, side in zip(row, widths, sides, strict=True)).rstrip()
        for row in cells
    ]


def _side_by_side(facts: dict[str, str]) -> list[str]:
    items, half = list(facts.items()), (len(facts) + 1) // 2
    sides = []
    for part in (items[:half], items[half:]):
        width = max(_WIDTH // 2 - 2, *(len(name) + len(value) + 2 for name, value in part))
        sides.append([f"{name}:{value:>{width - len(name) - 1}}" for name, value in part])
    return [f"{a}    {b}".rstrip() for a, b in zip_longest(*sides, fillvalue="")]


def _html_table(caption: str, cells: list[list[str]], headed: bool) -> str:
    rows = [f"<caption>{html.escape(caption)}</caption>"]
    for number, row in enumerate(cells):
        tag = "th" if headed and number == 0 else "td"
        rows.append("<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in row) + "</tr>")
    return "<table>" + "\n".join(rows) + "</table>"
