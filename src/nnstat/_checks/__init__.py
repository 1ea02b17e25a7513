"""One check of a fit's data, with a module for each finding."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from nnstat._checks.categories import continuous_categories
from nnstat._checks.codes import odd_columns, odd_targets
from nnstat._checks.copies import Copies, find_copies
from nnstat._checks.leaks import leaks
from nnstat._checks.rows import CheckedRows
from nnstat._checks.weights import odd_weights
from nnstat._context import setting
from nnstat._errors import Notice, Placer, warn
from nnstat._table.coding import Targets
from nnstat._table.encoding import Encoding


@dataclass
class CheckLog:
    """What the check of a fit found, with rows counted as `row_number` says."""

    row_number: Placer | None = None
    findings: list[Notice] = field(default_factory=list)
    copies: Copies | None = None


_log: ContextVar[CheckLog | None] = ContextVar("nnstat_check_log", default=None)
logging_to = partial(setting, _log)


def findings_in(rows: CheckedRows, copies: Copies | None) -> list[Notice]:
    found = [
        *odd_weights(rows),
        *([] if rows.classifies else odd_targets(rows.targets, rows.target_names, rows.weights)),
        *odd_columns(rows.encoding, rows.parsed.numbers, rows.weights),
        *leaks(rows),
        *continuous_categories(rows.encoding, rows.weights),
        *([] if copies is None else copies.findings(rows.groups)),
    ]
    return [finding.placed(rows.row_number) for finding in found]


def check(rows: CheckedRows) -> Copies | None:
    """Warn of each finding. Returns the copied rows, for a fit that can keep them together."""
    log = _log.get() or CheckLog()
    log.copies = find_copies(rows)
    log.findings = [finding.placed(log.row_number) for finding in findings_in(rows, log.copies)]
    for finding in log.findings:
        warn(finding)
    return log.copies


def check_held_out(targets: Targets, y: Any, n_rows: int) -> None:
    """Warn of codes among the targets of rows that stop or calibrate a fit."""
    if not targets.classifies:
        values, weights = targets.numbers(y, n_rows), np.ones(n_rows)
        for finding in odd_targets(values, targets.titles, weights, "The held-out target"):
            warn(finding)


def check_columns(encoding: Encoding, numbers: Any, weights: np.ndarray) -> None:
    """Warn of the findings that need no target, and that a model could not see after encoding."""
    found = *odd_columns(encoding, numbers, weights), *continuous_categories(encoding, weights)
    for finding in found:
        warn(finding)
