"""Average effects and a test for each variable, where they are valid."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from nnstat._report.blocks import Aside, Block, Heading, PageSection, TableBlock
from nnstat._report.inputs import ReportInputs
from nnstat._report.wording import amount
from nnstat.inference._caveats import TWO_ESTIMATES

_MOST_LINES, _MOST_LEVELS = 120, 12


def inference(inputs: ReportInputs) -> PageSection:
    notes, effects, tests, result = inputs.findings
    if result is None:
        return PageSection("inference", "Inference", notes)
    each = itertools.groupby(effects, lambda effect: effect["variable"])
    every, effects = effects, [e for _, own in each for e in itertools.islice(own, _MOST_LEVELS)]
    if len(effects) < len(every):
        notes = [f"Of a column's contrasts, only the first {_MOST_LEVELS} are shown.", *notes]
    blocks: list[Block] = [
        Heading("Does a column matter, given the others?"),
        *_grid(
            ["Column", "Statistic", "p", "Adjusted p"],
            [
                [t["variable"], amount(t["statistic"]), _p(t["p_value"]), _p(t["p_adjusted"])]
                for t in tests
            ],
            tests,
            "p_adjusted",
        ),
        Heading(f"Average effects on {inputs.subject.response_name}"),
        "The mean change for one more unit of a number, or for a level against its reference. "
        + TWO_ESTIMATES,
        *_grid(
            [
                "Column",
                "Contrast",
                "Model's estimate",
                "Estimate",
                "Standard error",
                "95% interval",
                "p",
            ],
            [_effect_line(effect) for effect in effects],
            effects,
            "p_value",
        ),
        Aside(" ".join(["Rows in bold are significant at 5%.", *notes])),
    ]
    return PageSection("inference", "Inference", blocks)


def _effect_line(effect: dict[str, Any]) -> list[str]:
    estimate, error = amount(effect["estimate"]), amount(effect["std_error"], 2)
    interval = f"{amount(effect['lower'])} to {amount(effect['upper'])}".replace("– to –", "–")
    contrast, own = effect["contrast"] or "", amount(effect["model_estimate"])
    return [effect["variable"], contrast, own, estimate, error, interval, _p(effect["p_value"])]


def _grid(
    titles: list[str], lines: list[list[str]], records: Sequence[dict[str, Any]], decisive: str
) -> list[Block]:
    numeric = range(1 + ("Contrast" in titles), len(titles))
    strong = [at for at, r in enumerate(records) if r[decisive] is not None and r[decisive] < 0.05]
    if any(record["note"] for record in records):
        titles = [*titles, "Note"]
        lines = [[*line, r["note"] or ""] for line, r in zip(lines, records, strict=True)]
    rest = len(lines) - _MOST_LINES
    more = [Aside(f"And {rest:,} more lines, which nnstat.infer gives.")] if rest > 0 else []
    return [TableBlock(titles, lines[:_MOST_LINES], numeric, strong), *more]


def _p(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "–"
    return "<0.001" if value < 0.001 else f"{value:.3f}"
