"""Where a model of counts or amounts goes wrong: its lift, and actual against expected."""

import numpy as np

from nnstat._report.blocks import Aside, Block, Gallery, Heading, PageSection, Picture
from nnstat._report.inputs import ReportInputs
from nnstat._report.pictures import picture
from nnstat._report.wording import amount
from nnstat._scoring.rates import Totals, equal_parts
from nnstat._scoring.refits import HeldOutResults
from nnstat._table.variables import Variable, variables_of
from nnstat.plot._totals import draw_totals

_PARTS, _MOST_LEVELS, _MOST_VARIABLES = 10, 12, 12


def lift(inputs: ReportInputs, held_out: HeldOutResults) -> PageSection:
    rows, encoding, name = held_out.rows, inputs.model.encoding, inputs.target.name
    assert rows.exposures is not None
    means = held_out.answers["model"][inputs.at].point
    totals = Totals.of(rows.truth()[:, inputs.at], means, rows.exposures, rows.frequencies)
    mass = "rows" if encoding.offset is None else "exposure"
    up = name if encoding.offset is None else f"{name} / {encoding.number_names[encoding.offset]}"
    tenths = totals.by(equal_parts(totals.rates, totals.exposure, _PARTS))
    labels = [str(at + 1) for at in range(len(tenths.actual))]
    across = f"equal parts of the {mass}, by predicted rate"
    chart = picture(lambda ax: draw_totals(ax, tenths, labels, across, up, True), "Lift chart")
    low, high = (tenths.actual / tenths.exposure)[[0, -1]]
    parsed = inputs.model.parse(rows.inputs)
    variables = [v for v in variables_of(encoding) if _has_sets(v)]
    blocks: list[Block] = [
        f"Sorted by their predicted rate, the held-out rows have an actual {up} of {amount(low)} "
        f"in the lowest part, and of {amount(high)} in the highest.",
        Gallery([chart]),
        Heading("Actual against expected, by variable"),
        Gallery([_by(v, v.values(parsed), totals, up) for v in variables[:_MOST_VARIABLES]]),
        Aside(
            "The lines on the actual rates are 95% intervals, with rows taken as independent. An "
            f"expected rate outside them shows bias. The grey bars are the shares of the {mass}."
            + _left_out(len(variables))
        ),
    ]
    return PageSection("errors", "Lift, and actual against expected", blocks)


def _left_out(count: int) -> str:
    return f" The first {_MOST_VARIABLES} of {count:,} variables are shown." * (
        count > _MOST_VARIABLES
    )


def _has_sets(variable: Variable) -> bool:
    return variable.column.used and not variable.column.basis


def _by(variable: Variable, values: np.ndarray, totals: Totals, up: str) -> Picture:
    has_order = variable.code is None
    sets, labels = (_ranges if has_order else _levels)(variable, values, totals.exposure)
    labels = [labels[at] for at in np.flatnonzero(np.bincount(sets, totals.exposure))]
    return picture(
        lambda ax: draw_totals(ax, totals.by(sets), labels, variable.name, up, has_order),
        f"Actual against expected by {variable.name}",
    )


def _levels(
    variable: Variable, codes: np.ndarray, exposures: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """The largest levels in their order, and then the rest, with those that training lacked."""
    levels = variable.column.levels
    mass = np.bincount(codes[codes >= 0], exposures[codes >= 0], len(levels))
    shown = np.argsort(-mass, kind="stable")[:_MOST_LEVELS]
    shown = shown[np.argsort(variable.column.ranks[shown])]
    places = np.full(len(levels) + 1, len(shown))
    places[shown] = np.arange(len(shown))
    return places[codes], [*(levels[at] or "(missing)" for at in shown), "(others)"]


def _ranges(
    variable: Variable, values: np.ndarray, exposures: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Each of a few values, or else parts of like exposure under their mean; then missing ones."""
    known = ~np.isnan(values) & (exposures > 0)
    values, exposures = values[known], exposures[known]
    distinct, parts = np.unique(values, return_inverse=True)
    if len(distinct) > _MOST_LEVELS:
        parts = np.unique(equal_parts(values, exposures, _PARTS), return_inverse=True)[1]
    centres = np.bincount(parts, exposures * values) / np.bincount(parts, exposures)
    sets = np.full(len(known), len(centres))
    sets[known] = parts
    return sets, [*(_spelt(variable.column.kind, centre) for centre in centres), "(missing)"]


def _spelt(kind: str, value: float) -> str:
    if kind == "date":
        return str(np.datetime64(int(value), "D"))
    return str(value > 0.5).lower() if kind == "boolean" else _number(value)


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) < 1e6 and round(value, 9).is_integer() else amount(value)
