"""Finding the table in a grid of cells: its header, its rows of data and its columns."""

import polars as pl

from nnstat._reading.findings import Job
from nnstat._reading.layout.body import body_of
from nnstat._reading.layout.grid import Grid, Sketch
from nnstat._reading.layout.header import find_start
from nnstat._reading.layout.names import named

__all__ = ["Grid", "table_in"]


def table_in(grid: Grid, job: Job) -> pl.DataFrame:
    """The rows of data, still as text, under their names."""
    sketch = Sketch(grid)
    if not sketch.rows:
        return pl.DataFrame()
    header, first = find_start(sketch, job)
    job.has_header = header is not None
    body = body_of(grid[first:], header, sketch, job)
    return named(body, header, job) if body.cells.height else pl.DataFrame()
