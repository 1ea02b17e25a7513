"""The least memory that a kernel machine takes, so that what cannot fit is refused at once."""

from nnstat._errors import InputError
from nnstat._margin.dual import Settings
from nnstat._margin.gram import LARGEST_WORKING_SET, SINGLE
from nnstat._memory import require_memory

MAX_PAIRED_CLASSES = 2_000

_BYTES_A_PAIR, _BYTES_A_COEFFICIENT = 800, 24


def require_pairs(n_classes: int, n_rows: int) -> None:
    """Each pair of classes is a problem, and a row has a coefficient for each other class."""
    remedy = "Use LinearSVC or a network, or group the rare classes."
    if n_classes > MAX_PAIRED_CLASSES:
        raise InputError(
            f"SVC fits each pair of classes, so its limit is {MAX_PAIRED_CLASSES:,} classes, and "
            f"the target has {n_classes:,}. {remedy}",
            kind="too_many_classes",
        )
    needed = (n_classes - 1) * (_BYTES_A_PAIR * n_classes // 2 + _BYTES_A_COEFFICIENT * n_rows)
    require_memory(needed, f"Fitting each pair of {n_classes:,} classes", remedy)


def require_cache(settings: Settings, n_rows: int) -> None:
    """`n_rows` is the size of the largest problem, which may leave most of the cache unused."""
    used = min(n_rows, LARGEST_WORKING_SET) ** 2 * SINGLE.itemsize
    needed = min(settings.cache_size * 2**20, used)
    require_memory(needed, "The cache of kernel values", "Lower cache_size.")
