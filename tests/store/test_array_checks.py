import numpy as np
import pytest

from nnstat._files.records import require_array

CHARACTERS = "?bBhHiIlLqQefd"


@pytest.mark.parametrize("wanted", CHARACTERS)
def test_a_dtype_counts_by_its_kind_and_size(wanted):
    """C's long is another name for int32 on Windows, and for int64 elsewhere."""
    for given in CHARACTERS:
        array = np.zeros(2, given)
        if array.dtype == np.dtype(wanted):
            require_array(array, (2,), wanted, "codes")
        else:
            with pytest.raises(ValueError, match="inconsistent codes"):
                require_array(array, (2,), wanted, "codes")
