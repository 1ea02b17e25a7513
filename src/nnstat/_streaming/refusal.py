"""The refusal of a table that a method would have to gather, and that may not fit in memory."""

from typing import Any

import polars as pl

from nnstat._errors import InputError
from nnstat._reading.sources.frames import is_dask, open_lazy
from nnstat._streaming.budget import fits


def refuse_large(X: Any, owner: str) -> None:
    if is_dask(X) or (isinstance(X, pl.LazyFrame) and not fits(open_lazy(X).cells / 2, None)):
        raise InputError(
            f"{owner} needs all these rows in memory, and does not stream them here. The fit, "
            "predict and score of TabularRegressor, TabularClassifier and the MLP and MDN classes "
            "do; or else pass a sample, as a pandas or polars frame.",
            kind="cannot_stream",
        )
