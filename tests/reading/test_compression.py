"""A file read whole and a file read in blocks know the same compressions."""

import bz2
import functools
import gzip
import lzma

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nnstat import read_table
from nnstat._reading.options import Options
from nnstat._reading.sources.files import whole_folder

FASTEST_BZIP2 = functools.partial(bz2.compress, compresslevel=1)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, FASTEST_BZIP2, lzma.compress])
@pytest.mark.parametrize("name", ["mass", "BZh9"])
def test_the_content_tells_the_compression_and_a_columns_name_does_not(tmp_path, pack, name):
    table = pl.DataFrame({name: [1.5, 2.5, 4.0], "site": ["a", "b", "a"]})
    (path := tmp_path / "part.csv").write_bytes(pack(table.write_csv().encode()))
    assert_frame_equal(read_table(path), table)
    assert_frame_equal(whole_folder(str(tmp_path), Options(), None).table, table)
