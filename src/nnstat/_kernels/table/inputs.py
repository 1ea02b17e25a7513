"""The ensemble's inputs, from scaled numbers and codes: see `Preparation`."""

import math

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
    for block in range(0, len(out), _BLOCK):
        rows, first_code = range(block, min(block + _BLOCK, len(out))), n_direct
        for j in range(n_numbers):
            for i in rows:
                scaled = min(max((numbers[i, j] - rule[0, j]) / rule[1, j], -1e6), 1e6)
                ratio = scaled / rule[2, j]
                out[i, j] = scaled / np.sqrt(1 + ratio * ratio)
            first, last, place = starts[j], starts[j + 1] - 1, first_code
            left = last - first
            while left > 1:  # Searches go side by side, on signs that cannot become branches.
                half = left >> 1
                for i in rows:
                    past = numbers[i, j] - values[np.uint64(first + half + int(out[i, place]))]
                    out[i, place] += half / 2 + math.copysign(half / 2, past + 0.0)
                left -= half
            for i in rows if last > first else range(0):
                at, x = first + int(out[i, place]), max(numbers[i, j], values[first])
                way = 1 / (values[at + 1] - values[at]) * (x - values[at])
                out[i, place] = way + (at - first) if x < values[last] else last - first
            first_code += last > first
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
