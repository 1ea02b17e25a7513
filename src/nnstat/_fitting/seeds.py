"""The one number from which all of a fit's randomness follows."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from nnstat._files.checkpoint import present_checkpoint


def draw_seed(random_state: Any) -> int:
    """A RandomState moves on with each call, so the order of the calls affects the result."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    if random_state is None and (checkpoint := present_checkpoint()):
        return checkpoint.seed()
    return int(check_random_state(random_state).randint(2**31))
