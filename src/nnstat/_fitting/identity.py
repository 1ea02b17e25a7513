"""What lets a model know its training rows again."""

from dataclasses import replace

from nnstat._streaming.caching import RowCaches
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CodedRows
from nnstat._table.encoding import Encoding
from nnstat._table.fingerprint import Circumstances


def identified(
    encoding: Encoding, data: Dataset, rows: CodedRows, caches: RowCaches
) -> tuple[Encoding, Circumstances]:
    """After a streamed fit, nothing may take the sample for the training table."""
    if data.from_dask:
        encoding = replace(encoding, from_pandas=True)
    if data.stream is None:
        return encoding, rows.circumstances(encoding)
    return replace(encoding, fingerprint=caches.fingerprint), Circumstances()
