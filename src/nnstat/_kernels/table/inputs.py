"""The ensemble's inputs, from scaled numbers and codes: see `Preparation`."""

import numpy as np

from nnstat._kernels.compiling import patient_kernel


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
    n_numbers = numbers.shape[1]
    for i in range(len(out)):
        for j in range(n_numbers):
            scaled = min(max((numbers[i, j] - rule[0, j]) / rule[1, j], -1e6), 1e6)
            ratio = scaled / rule[2, j]
            out[i, j] = scaled / np.sqrt(1 + ratio * ratio)
        direct, place = n_numbers, n_direct
        for j in range(n_numbers):
            count = starts[j + 1] - starts[j]
            if count:
                at, last, left = starts[j], starts[j + 1] - 1, count - 1
                x = min(max(numbers[i, j], values[at]), values[last])
                while left > 1:  # A binary search without a branch to guess wrong.
                    at += (values[at + (left >> 1)] <= x) * (left >> 1)
                    left -= left >> 1
                way = 1 / (values[at + 1] - values[at]) * (x - values[at])
                out[i, place] = way + (at - starts[j]) if x < values[last] else count - 1
                place += 1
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
