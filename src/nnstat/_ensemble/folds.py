"""Which rows train and which are held out."""

import heapq
import numbers
from typing import Any

import numpy as np

from nnstat._errors import InputError, blaming_input, counted, warn

Fold = tuple[np.ndarray, np.ndarray]


def make_folds(
    cv: Any,
    n_rows: int,
    *,
    labels: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    copies: np.ndarray | None = None,
    seed: int = 0,
    data: tuple[Any, Any] | None = None,
) -> list[Fold]:
    """The (train, test) rows for a count of folds, a splitter, or a list of such pairs.

    A count keeps `groups` whole, or else spreads each class of `labels` evenly, however rare it is.
    Rows with the same number in `copies` are then dealt as one.
    `data` is the X and y that a splitter gets to see.
    """
    if isinstance(cv, numbers.Integral):
        generator = np.random.default_rng(seed)
        if copies is None or groups is not None:
            fold_of = _deal(int(cv), n_rows, labels, groups, generator)
        else:
            _, first, which = np.unique(copies, return_index=True, return_inverse=True)
            own = None if labels is None else labels[first]
            fold_of = _deal(int(cv), len(first), own, None, generator)[which]
        return [_apart(fold_of == fold) for fold in range(fold_of.max() + 1)]
    with blaming_input("bad_folds"):
        if hasattr(cv, "split"):
            cv = cv.split(*(data or (np.zeros((n_rows, 1)), labels)), groups)
        pairs = [list(map(np.asarray, pair)) if np.iterable(pair) else [] for pair in cv]
    folds = [_checked(number, pair, n_rows) for number, pair in enumerate(pairs, 1)]
    if not folds:
        raise InputError(
            "cv gave no folds. Pass a count, a splitter, or a list of (train, test) rows.",
            kind="bad_folds",
        )
    if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in folds):
        warn(
            "cv puts rows of one group on both sides of a split, which makes the held-out "
            "scores optimistic. Pass a count of folds, or a group splitter.",
            kind="group_leakage",
        )
    return folds


def hold_out(n_rows: int, share: float, labels: np.ndarray | None, seed: int) -> Fold:
    """One split, stratified by `labels`. Every class keeps a row for training."""
    order = np.random.default_rng(seed).permutation(n_rows)
    if labels is not None:
        order = order[np.argsort(labels[order], kind="stable")]
        order = order[1:][labels[order[1:]] == labels[order[:-1]]]
    else:
        order = order[1:]
    count = min(len(order), max(1, round(share * n_rows)))
    if not count:
        raise InputError(
            f"Too few rows to hold any out for early stopping (n_samples = {n_rows}). Pass "
            "early_stopping=False.",
            kind="too_few_rows",
            count=n_rows,
        )
    held = np.zeros(n_rows, bool)
    held[order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]] = True
    return _apart(held)


def _deal(
    count: int,
    n_rows: int,
    labels: np.ndarray | None,
    groups: np.ndarray | None,
    generator: np.random.Generator,
) -> np.ndarray:
    if n_rows < 2:
        raise InputError(
            f"Folds need two rows or more, but there is {n_rows} sample. Add rows.",
            kind="too_few_rows",
            count=n_rows,
        )
    if groups is not None:
        return _deal_groups(count, groups, generator)
    order = generator.permutation(n_rows)
    if labels is not None and np.ndim(labels) == 1:
        order = order[np.argsort(np.asarray(labels)[order], kind="stable")]
    fold_of = np.empty(n_rows, np.int64)
    fold_of[order] = np.arange(n_rows) % count
    return fold_of


def _deal_groups(count: int, groups: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Each group in turn, roughly from the largest down, joins the fold with the fewest rows."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise one_group()
    count = min(count, len(sizes))
    fold_of, loads = np.empty(len(sizes), np.int64), [(0, fold) for fold in range(count)]
    for group in np.argsort(-sizes * generator.uniform(0.5, 1, len(sizes))):
        load, fold_of[group] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[group]), loads[0][1]))
    return fold_of[group_of]


def one_group() -> InputError:
    return InputError(
        "All rows are in one group, so none can be held out. Give two or more.", kind="one_group"
    )


def _apart(held: np.ndarray) -> Fold:
    return np.flatnonzero(~held), np.flatnonzero(held)


def _checked(number: int, sides: list[np.ndarray], n_rows: int) -> Fold:
    sides = [np.flatnonzero(s) if s.dtype == bool and s.shape == (n_rows,) else s for s in sides]
    if len(sides) != 2 or not all(
        s.ndim == 1 and s.size and s.dtype.kind in "iu" and s.min() >= 0 and s.max() < n_rows
        for s in sides
    ):
        raise InputError(
            f"Fold {number} of cv must be two lists, neither empty, of positions among "
            f"{counted(n_rows, 'row')}.",
            kind="bad_folds",
        )
    if np.isin(sides[1], sides[0]).any():
        raise InputError(
            f"Fold {number} of cv tests on rows that it trains on. Keep them apart.",
            kind="bad_folds",
        )
    return sides[0].astype(np.int64), sides[1].astype(np.int64)
