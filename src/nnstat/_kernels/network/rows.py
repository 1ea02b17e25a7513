"""Moving rows between the caller's arrays and a block's lines."""

from nnstat._kernels.compiling import operation
from nnstat._kernels.network.counter_rng import scrambled
from nnstat._kernels.network.tape import COUNT, EPOCH, ROWS, START, STRIDE, WIDTH
from nnstat._kernels.network.transpose import rows_to_lines
from nnstat._kernels.simd import (
    Pointer,
    lanes,
    prefetch,
    shifted,
    store,
)

_AHEAD = 32  # rows


@operation
def shuffle(cursor: Pointer, order: Pointer, seed: int) -> None:
    """Fisher and Yates, with draws that depend only on the seed and the epoch."""
    key = scrambled(seed + cursor[EPOCH])
    for i in range(1, cursor[ROWS]):
        j = int(scrambled(key + i) * 2.0**-53 * (i + 1))
        order[i], order[j] = order[j], order[i]


@operation
def gather(
    cursor: Pointer,
    out: Pointer,
    table: Pointer,
    order: Pointer,
    row_size: int,
    first: int,
    n_columns: int,
) -> None:
    """Copy columns of the block's rows into lines, with zeros in the lanes beyond the rows."""
    table = shifted(table, first)
    start, count, stride = cursor[START], cursor[COUNT], cursor[STRIDE]
    if count < cursor[WIDTH]:
        for column in range(n_columns):
            store(out, column * stride + cursor[WIDTH] - lanes(out), 0)
    side, last = lanes(out), cursor[ROWS] - 1
    in_squares = count - count % side if n_columns >= side else 0
    for lane in range(0, in_squares, side):
        for ahead in range(start + lane + _AHEAD, min(start + lane + _AHEAD + side, last)):
            for column in range(0, n_columns + 2 * side - 1, 2 * side):
                prefetch(table, order[ahead] * row_size + min(column, n_columns - 1))
        for column in range(0, n_columns, side):
            at = min(column, n_columns - side)  # The last square overlaps the one before.
            corner, chosen = shifted(out, at * stride + lane), shifted(order, start + lane)
            rows_to_lines(corner, stride, shifted(table, at), chosen, row_size)
    for lane in range(in_squares, count):
        prefetch(table, order[min(start + lane + _AHEAD, last)] * row_size)
        row = shifted(table, order[start + lane] * row_size)
        for column in range(n_columns):
            out[column * stride + lane] = row[column]


@operation
def gather_sparse(
    cursor: Pointer,
    out: Pointer,
    values: Pointer,
    columns: Pointer,
    bounds: Pointer,
    order: Pointer,
    n_columns: int,
) -> None:
    """As `gather`, from compressed sparse rows."""
    stride = cursor[STRIDE]
    for column in range(n_columns):
        for lane in range(0, cursor[WIDTH], lanes(out)):
            store(out, column * stride + lane, 0)
    for lane in range(cursor[COUNT]):
        row = order[cursor[START] + lane]
        for k in range(bounds[row], bounds[row + 1]):
            out[columns[k] * stride + lane] += values[k]


@operation
def collect(cursor: Pointer, table: Pointer, source: Pointer, n_columns: int) -> None:
    """Copy lines into `table`, which has one row for each place in the order."""
    stride = cursor[STRIDE]
    for lane in range(cursor[COUNT]):
        row = shifted(table, (cursor[START] + lane) * n_columns)
        for column in range(n_columns):
            row[column] = source[column * stride + lane]
