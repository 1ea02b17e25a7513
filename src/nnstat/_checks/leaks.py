"""A column that is the target under another name, or in other units."""

from collections.abc import Iterator

import numpy as np

from nnstat._checks.rows import FEWEST_ROWS, CheckedRows
from nnstat._errors import Notice, listing

EXCEPTIONS = 0.01
"""The share of rows in which a column that restates the target may depart from it."""
_FEW_ROWS, _MOST_ROWS = 40, 5000
_FEWEST_AMOUNTS = 10
"""With fewer different values, a column that rises with the target may just be a good one."""
_ROUGHLY, _CLOSELY = 0.15, 0.015
"""For a column of the target's name: the share of exceptions, and how far apart in the target's
order its neighbouring values usually are."""
_STRAIGHT = 1e-3
"""How far from a line a change of units may leave a value, as a share of the range."""


def leaks(rows: CheckedRows) -> Iterator[Notice]:
    kept = rows.weights.nonzero()[0]
    if len(kept) < FEWEST_ROWS:
        return
    kept = kept[:: (len(kept) - 1) // _MOST_ROWS + 1].copy()
    # With a single column there is nothing else to learn from, and the fit is of a curve.
    is_one_of_many = len(rows.encoding.columns) > 1
    for at, title in enumerate(rows.target_names):
        target = rows.targets[:, at].astype(float)
        names = list(_restating(rows, target, title, kept)) if is_one_of_many else []
        if title not in names and _has_namesake(rows, target, title, kept):
            yield Notice.of(
                f"Column {title!r} has the target's name, and follows it closely. If it is the "
                "target or comes from it, scores will not hold in use: leave it out (--drop). If "
                "it is known beforehand, give it another name.",
                kind="target_leak",
                column=title,
            )
        if names:
            subject = "Columns {} are each" if names[1:] else "Column {} is"
            yield Notice.of(
                f"{subject.format(listing(names))} the target {title!r} itself, or it in other "
                "units. Scores will be near perfect and will not hold in use. Leave out (--drop) "
                "whatever is derived from the target.",
                kind="target_leak",
                column=None if names[1:] else names[0],
            )


def _restating(
    rows: CheckedRows, target: np.ndarray, title: str, kept: np.ndarray
) -> Iterator[str]:
    """A column is looked into only if it keeps the rule, or nearly, in a few of the `kept` rows."""
    encoding = rows.encoding
    for block, are_levels in (rows.parsed.numbers, False), (rows.parsed.codes, True):
        if not (isinstance(block, np.ndarray) and block.size):
            continue
        is_ordered = not (rows.classifies or are_levels)
        marks = followers(block, target, kept, is_ordered)
        if not are_levels:
            marks[list(encoding.text_numbers)] = False
        for j in marks.nonzero()[0].tolist():
            name = encoding.categories[j].name if are_levels else encoding.number_names[j]
            values, truth = _known(block[kept, j], target[kept])
            if len(values) < max(FEWEST_ROWS, len(kept) / 2):
                continue
            own, ranks = _ranks(values), _ranks(truth)
            if not is_ordered or min(own.max(), ranks.max()) + 1 < _FEWEST_AMOUNTS:
                is_leak = _match(own, ranks, EXCEPTIONS)
            else:
                # Any law without noise keeps the order. So it takes a line, or a telling name.
                is_leak = _keep_order(own, ranks) and (
                    _are_akin(name, title) or _lie_on_a_line(values, truth)
                )
            if is_leak:
                yield name


def followers(
    block: np.ndarray, target: np.ndarray, rows: np.ndarray, is_ordered: bool
) -> np.ndarray:
    """Marks the columns that follow the target in some `rows`: up, down, or in its changes."""
    few = rows[:: (len(rows) - 1) // _FEW_ROWS + 1]
    # The target's two ends make sure that it varies.
    order = [target.argmin(), *few[target[few].argsort(kind="stable")], target.argmax()]
    values, steps = block[order], np.diff(target[order]) != 0
    up, down = values[1:] > values[:-1], values[1:] < values[:-1]
    if is_ordered:
        least, most = np.sort([up[steps].sum(axis=0), down[steps].sum(axis=0)], axis=0)
        return (most > 0) & (8 * least <= most)
    # A missing value is no change within a class, and may hide one between two.
    within, across = (up | down)[~steps].sum(axis=0), (values[1:] != values[:-1])[steps].sum(axis=0)
    marks = (within <= 2) & (2 * across > steps.sum())
    pairs = rows[: len(rows) // 2 * 2].reshape(2, -1)
    for j in marks.nonzero()[0]:
        (first, second), alike = block[pairs, j], np.equal(*target[pairs])
        discordant = ((first == second) != alike) & (first == first) & (second == second)
        marks[j] = discordant.sum() <= 2 * EXCEPTIONS * len(rows)
    return marks


def _has_namesake(rows: CheckedRows, target: np.ndarray, title: str, kept: np.ndarray) -> bool:
    """Whether a column of the target's name goes with it, if only roughly or in some rows."""
    encoding, numbers = rows.encoding, rows.parsed.numbers
    if not encoding.has_names:
        return False
    if title in (categories := [column.name for column in encoding.categories]):
        values = rows.parsed.codes[kept, categories.index(title)]
    elif title in encoding.number_names and isinstance(numbers, np.ndarray):
        values = numbers[kept, encoding.number_names.index(title)]
    else:
        return False
    values, truth = _known(values, target[kept])
    if len(values) < FEWEST_ROWS:
        return False
    own, ranks = _ranks(values), _ranks(truth)
    if rows.classifies or title in categories:
        return _match(own, ranks, _ROUGHLY)
    # A target that is computed from a column and others may inherit its name, and is not so close.
    n_ranks, steps = ranks.max() + 1, np.abs(np.diff(ranks[np.argsort(own, kind="stable")]))
    if np.median(steps) > max(_CLOSELY * n_ranks, n_ranks >= _FEWEST_AMOUNTS):
        return False
    # The last value of a series goes with its level, but not with its changes from row to row.
    turns = np.sign(np.diff(own)) * np.sign(np.diff(ranks))
    count = np.count_nonzero(turns)
    return bool(count >= _FEWEST_AMOUNTS and abs(turns.sum()) >= (1 - 2 * _ROUGHLY) * count)


def _known(values: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = np.isfinite(values)
    return values[known].astype(float), target[known]


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values).searchsorted(values)


def _are_akin(name: str, title: str) -> bool:
    """As price and log_price are. A letter or two is within many names by accident."""
    short, long = sorted((name.casefold(), title.casefold()), key=len)
    return short == long or (len(short) > 2 and short in long)


def _keep_order(own: np.ndarray, ranks: np.ndarray) -> bool:
    """The same order or the opposite. Where values tie, few can be out of it, so fewer may be."""
    allowed = EXCEPTIONS * (min(own.max(), ranks.max()) + 1)
    return any(
        np.count_nonzero(np.diff(signed[np.lexsort((signed, ranks))]) < 0) <= allowed
        for signed in (own, -own)
    )


def _lie_on_a_line(first: np.ndarray, second: np.ndarray) -> bool:
    """But for the rounding of the one with fewer values, and for exceptions at the ends."""
    inner = np.ones(len(first), bool)
    for each in first, second:
        low, high = np.quantile(each, [EXCEPTIONS, 1 - EXCEPTIONS], method="nearest")
        inner &= (low <= each) & (each <= high)
    coarse, fine = sorted((first[inner], second[inner]), key=lambda each: len(np.unique(each)))
    if len(values := np.unique(coarse)) < 2:
        return False
    rounding = np.diff(values).min() / np.ptp(values)
    if len(values) == len(np.unique(fine)):  # The steps may be those of a grid.
        rounding = min(_last_digit(each) / np.ptp(each) for each in (coarse, fine))
    coarse, fine = ((each - each.mean()) / np.ptp(each) for each in (coarse, fine))
    errors = np.abs(coarse - fine * (fine @ coarse) / (fine @ fine))
    return bool(np.mean(errors > 0.75 * rounding + _STRAIGHT) <= EXCEPTIONS)


def _last_digit(values: np.ndarray) -> float:
    """The unit of the last decimal place in use, or 0 if there are many."""
    units = (10.0**-places for places in range(5))
    return next((u for u in units if np.abs(values / u - np.round(values / u)).max() < 1e-3), 0.0)


def _match(own: np.ndarray, ranks: np.ndarray, exceptions: float) -> bool:
    """Whether the two sets of classes match one to one."""
    count, n_values, n_targets = len(own), own.max() + 1, ranks.max() + 1
    if not 2 <= n_targets <= min(n_values, count / 4) or n_values > n_targets + exceptions * count:
        return False
    pairs = np.bincount(own * n_targets + ranks, minlength=n_values * n_targets)
    pairs = pairs.reshape(n_values, n_targets)
    # Measured against the rows outside the commonest class, so that a rare class is not lost.
    others = count - pairs.sum(axis=0).max()
    wrong = count - min(pairs.max(axis=0).sum(), pairs.max(axis=1).sum())
    return bool(others >= 5 and wrong <= exceptions * others)
