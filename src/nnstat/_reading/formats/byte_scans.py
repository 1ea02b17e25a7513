"""What the bytes of delimited text show without being split, at the speed of memory."""

from collections.abc import Iterator

import numpy as np

_PIECE = 1 << 17
_QUOTE, _FEED, _RETURN = b'"\n\r'


def _pieces(data: bytes, overlap: int = 0) -> Iterator[np.ndarray]:
    """The bytes as arrays that fit in the processor's cache."""
    codes = np.frombuffer(data, np.uint8)
    return (codes[start : start + _PIECE + overlap] for start in range(0, len(codes), _PIECE))


def count_of(mark: str, data: bytes) -> int:
    return sum(int(np.count_nonzero(piece == ord(mark))) for piece in _pieces(data))


def count_lines(data: bytes) -> int:
    return count_of("\n", data) + (data[-1] != _FEED)


def has_leading_zeros(data: bytes, separator: str) -> bool:
    """Whether any field starts like a code: a zero and a digit, but not as in 05:30 or 01/02."""
    for piece in _pieces(data, overlap=3):
        before, first, second = piece[:-2], piece[1:-1], piece[2:]
        starts = (before == ord(separator)) | (before <= _QUOTE)  # also a space or a line end
        found = np.flatnonzero(starts & (first == ord("0")) & (second - ord("0") < 10))
        if len(found):
            third = piece.take(found + 3, mode="clip")
            if not np.isin(third, list(b":/-.")).all():
                return True
    return False


def is_tidy(data: bytes, separator: str, n_lines: int) -> bool:
    """True only if all is ASCII, and no cell is padded, broken over lines or a quoted blank."""
    if not data.isascii() or data[-1:] in (b" ", b"\t") or b"\v" in data or b"\f" in data:
        return False
    quoted = b'"' in data
    if quoted and count_lines(data) != n_lines:
        return False
    blanks = [ord(blank) for blank in " \t" if blank != separator and blank.encode() in data]
    for piece in _pieces(data, overlap=1) if blanks or quoted else ():
        edges = (piece <= _QUOTE) | (piece == ord(separator))
        for blank in (piece == code for code in blanks):
            if (blank[1:] & edges[:-1]).any() or (edges[1:] & blank[:-1]).any():
                return False
        if quoted and ((quotes := piece == _QUOTE)[1:] & quotes[:-1]).any():
            return False
    return True


def record_shapes(data: bytes, separator: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Each record's first line, counted from 0, and its number of fields: none if it is empty.

    None if a quote stands anywhere but around a whole cell, or doubled inside one.
    """
    codes, quotes = np.frombuffer(data, np.uint8), _places(data, _QUOTE)
    bounds = [ord(separator), _QUOTE, _FEED, _RETURN]
    beside = codes.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    if len(quotes) % 2 or not np.isin(beside, bounds).all():
        return None

    def unquoted(places: np.ndarray) -> np.ndarray:
        return places[np.searchsorted(quotes, places) % 2 == 0] if len(quotes) else places

    feeds, marks = _places(data, _FEED), unquoted(_places(data, ord(separator)))
    ends = unquoted(feeds if data.endswith(b"\n") else np.append(feeds, len(data)))
    starts = np.concatenate([[0], ends[:-1] + 1])
    fields = np.diff(np.searchsorted(marks, ends), prepend=0) + 1
    fields[np.isin(codes[starts], [_FEED, _RETURN])] = 0
    return np.searchsorted(feeds, starts), fields


def _places(data: bytes, code: int) -> np.ndarray:
    found = (np.flatnonzero(piece == code) + at * _PIECE for at, piece in enumerate(_pieces(data)))
    return np.concatenate(list(found))
