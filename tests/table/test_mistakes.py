"""What a library refuses of the user's input is an InputError, in the library's own words."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold

from nnstat._ensemble.folds import make_folds
from nnstat._errors import InputError
from nnstat._table.frames import as_table
from nnstat._table.targets import as_class_target, as_groups, as_numeric_target, as_weights

RAGGED = [[1], [1, 2]]


@pytest.mark.parametrize(
    ("check", "arguments", "words"),
    [
        (as_table, [RAGGED], "inhomogeneous"),
        (as_table, [[1, 2]], "Expected 2D array"),
        (as_table, [np.ones((2, 2), complex)], "Complex data not supported"),
        (as_numeric_target, [RAGGED, 2], "inhomogeneous"),
        (as_class_target, [[[1j], [2j]], 2], "Complex data not supported"),
        (as_weights, [["a", "b"], 2], "could not convert string"),
        (as_groups, [RAGGED, 2], "inhomogeneous"),
        (make_folds, [KFold(9), 4], "n_splits=9"),
        (make_folds, [GroupKFold(2), 4], "'groups' parameter"),
        (make_folds, [[(RAGGED, [3])], 4], "inhomogeneous"),
    ],
)
def test_a_librarys_refusal_is_the_users_mistake(check, arguments, words):
    with pytest.raises(InputError, match=words):
        check(*arguments)
