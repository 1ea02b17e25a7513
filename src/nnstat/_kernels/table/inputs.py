"""The ensemble's inputs, from scaled numbers and codes: see `Preparation`."""

import numpy as np

from nnstat._kernels.compiling import patient_kernel

_BLOCK = 64


@patient_kernel
def prepare(
    out: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
    rule: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    most_indicators: int,
    n_direct: int,
) -> None:
    """`out` is zeros. `rule` has the medians, spreads and clips.

    `values` are each number's knots and then each category's shares, which begin at `starts`.
    """
    n_numbers, first_code = numbers.shape[1], n_direct
    x, found, below = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK, np.uint64)
    for block in range(0, len(out), _BLOCK):
        rows, first_code = range(min(_BLOCK, len(out) - block)), n_direct
        for j in range(n_numbers):
            median, spread, clip = rule[0, j], rule[1, j], rule[2, j]
            first, last = starts[j], starts[j + 1] - 1
            for i in rows:
                x[i], below[i] = numbers[block + i, j], first
            for i in rows:
                scaled = min(max((x[i] - median) / spread, -1e6), 1e6)
                ratio = scaled / clip
                found[i] = scaled / np.sqrt(1 + ratio * ratio)
            for i in rows:
                out[block + i, j] = found[i]
            if last <= first:
                continue
            left, low, high = last - first, values[first], values[last]
            while left > 1:  # A block's searches go side by side, as vectors.
                half = np.uint64(left >> 1)
                for i in rows:
                    below[i] += half * np.uint64(x[i] >= values[below[i] + half])
                left -= left >> 1
            for i in rows:
                at, value = below[i], max(x[i], low)
                way = 1 / (values[at + np.uint64(1)] - values[at]) * (value - values[at])
                found[i] = way + (np.int64(at) - first) if value < high else last - first
            for i in rows:
                out[block + i, first_code] = found[i]
            first_code += 1
    for i in range(len(out) if codes.shape[1] else 0):
        direct, place = n_numbers, first_code
        for j in range(codes.shape[1]):
            first, code = starts[n_numbers + j], codes[i, j]
            count = starts[n_numbers + j + 1] - first
            if count > most_indicators:
                out[i, place] = count if code < 0 else code
                place += 1
                continue
            if code >= 0:
                out[i, direct + code] = 1
            for k in range(count if code < 0 else 0):  # An unseen level is the average level.
                out[i, direct + k] = values[first + k]
            direct += count
