"""One check of a fit's data, with a module for each finding."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from nnstat._checks.categories import continuous_categories
from nnstat._checks.codes import odd_values
from nnstat._checks.copies import Copies, find_copies
from nnstat._checks.leaks import leaks
from nnstat._checks.rows import CheckedRows
from nnstat._checks.weights import odd_weights
from nnstat._errors import Notice, Placer, warn


@dataclass
class CheckLog:
    """What the check of a fit found, with rows counted as `row_number` says."""

    row_number: Placer | None = None
    findings: list[Notice] = field(default_factory=list)
    copies: Copies | None = None


_log: ContextVar[CheckLog | None] = ContextVar("nnstat_check_log", default=None)


@contextmanager
def logging_to(log: CheckLog) -> Iterator[None]:
    token = _log.set(log)
    try:
        yield
    finally:
        _log.reset(token)


def findings_in(rows: CheckedRows, copies: Copies | None) -> list[Notice]:
    found = [
        *odd_weights(rows.weights, None if rows.classifies else rows.targets),
        *odd_values(rows),
        *leaks(rows),
        *continuous_categories(rows),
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
