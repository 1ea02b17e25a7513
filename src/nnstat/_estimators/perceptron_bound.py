"""Novikoff's bound on the perceptron's updates."""

from typing import Any

import numpy as np
import scipy.sparse
from scipy.optimize import nnls

from nnstat._errors import InputError
from nnstat._estimators.encoder import TableEncoder
from nnstat._table.targets import as_class_target, require_two_classes, separate_target


def mistake_bound(X: Any, y: Any) -> float:
    """The most updates that `Perceptron` can make on two separable classes, in any order of rows.

    With a constant 1 appended to each row, the bound is ``B²‖β‖²``: B is the length of the longest
    row, and β the shortest vector with ``y_i⟨β, x_i⟩ ≥ 1`` for every row. It holds for a perceptron
    with an intercept, equal weights and ``standardize=False``.

    Parameters
    ----------
    X : array or data frame
        The rows.
    y : array or str
        Labels of two classes, or the name of their column.

    Returns
    -------
    float
        The bound.

    Raises
    ------
    ValueError
        If there are not two classes, or no plane separates them.

    Examples
    --------
    >>> round(mistake_bound([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 1]), 6)
    27.0
    """
    table, y, _ = separate_target(X, y)
    labels = as_class_target(y, table.n_rows)
    require_two_classes(labels, np.ones(table.n_rows))
    if len(labels.classes) > 2:
        raise InputError(
            f"The bound is for two classes, and y has {len(labels.classes)}. Pass y == label for "
            "one class against the rest.",
            kind="too_many_classes",
        )
    features = TableEncoder(standardize=False).fit(table).transform(table)
    if scipy.sparse.issparse(features):
        features = features[:, np.unique(features.indices)].toarray()
    signed = np.column_stack([features, np.ones(table.n_rows)]) * (2 * labels.codes - 1)[:, None]
    signed /= np.abs(signed).max()
    # Least-distance programming: the rows that hold β in place are those with positive
    # coefficients in a non-negative least squares problem, and β meets them with equality.
    system = np.vstack([signed.T, np.ones(table.n_rows)])
    goal = np.append(np.zeros(signed.shape[1]), 1)
    holding = signed[nnls(system, goal, maxiter=30 * sum(system.shape))[0] > 0]
    beta = np.linalg.lstsq(holding, np.ones(len(holding)))[0]
    if not (least := (signed @ beta).min()) > 0.5:
        raise InputError(
            "The classes are not separable by a plane, or too narrowly to compute, so the "
            "perceptron's mistakes have no bound. Use LinearSVC, which allows slack.",
            kind="not_separable",
        )
    return float(np.square(signed).sum(axis=1).max() * (beta @ beta) / least**2)
