"""Which rows are held out from which, so that scores are not optimistic."""

import numpy as np

from nnstat._checks.copies import Copies
from nnstat._ensemble.folds import Fold, make_folds
from nnstat._errors import InputError
from nnstat._scoring.examples import Examples

FOLDS = 5
ONE_SPLIT_ROWS = 20_000
"""From this many rows on, a model that has to be refitted is scored on one fold only."""


def folds_for(
    examples: Examples, seed: int, count: int, copies: Copies | None = None
) -> list[Fold]:
    """By time or by group, or else stratified by the first target, with `copies` in one fold."""
    if examples.moments is not None:
        return forward_folds(examples.moments, examples.groups, count)
    first = examples.targets[0]
    labels = first.numbers(examples.cells.to_series()).astype(np.int64) if first.classes else None
    groups, originals = examples.groups, None if copies is None else copies.originals
    return make_folds(
        count, len(examples), labels=labels, groups=groups, copies=originals, seed=seed
    )


def forward_folds(moments: np.ndarray, groups: np.ndarray | None, count: int) -> list[Fold]:
    """The later half in `count` stretches, each predicted from the rows before it.

    Rows of one moment stay together. With groups, a stretch is scored on its new groups and on a
    third of the others, and the earlier rows of all those groups are kept out of its training.
    """
    ordered = np.sort(moments)
    count = min(count, len(ordered))
    cuts = ordered[(len(ordered) * np.linspace(0.5, 1, count, endpoint=False)).astype(int)]
    starts = np.unique(np.maximum(cuts, ordered[0] + 1))
    folds = []
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], np.inf], strict=True)):
        train, test = moments < start, (moments >= start) & (moments < end)
        if groups is not None:
            shared = np.intersect1d(groups[train], groups[test])
            held = shared[number % 3 % max(len(shared), 1) :: 3]
            train &= ~np.isin(groups, held)
            test &= ~np.isin(groups, np.setdiff1d(shared, held))
        if train.sum() > 1 and test.any():
            folds.append((np.flatnonzero(train), np.flatnonzero(test)))
    if not folds:
        raise InputError(
            "--time leaves no later rows to score on: the table has too few different times"
            f"{'' if groups is None else ' or groups'}. Check the column, or leave --time out.",
            kind="bad_folds",
        )
    return folds


def describe_holdout(examples: Examples) -> str:
    is_grouped = examples.groups is not None
    if examples.moments is None:
        return "cross-validation" + " by group" * is_grouped
    return "later rows predicted from earlier ones" + " of other groups" * is_grouped
