"""One file of arrays and JSON: safetensors, with a format version and a checksum."""

import functools
import hashlib
import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from nnstat._errors import InputError
from nnstat._files.atomic import PathLike, replacing

_RESTORE = "Copy it again from its source, or fit the model again."
_MOST_HEADER_BYTES = 100_000_000
"""safetensors reads no longer header."""
_ENTRY_BYTES = 200
"""More than an array takes in the header."""


def write_container(
    path: PathLike, version: int, content: Any, arrays: dict[str, np.ndarray]
) -> None:
    text = json.dumps(content, allow_nan=False, separators=(",", ":"))
    metadata = {
        "format": "nnstat",
        "version": str(version),
        "content": text,
        "sha256": _checksum(str(version), text, arrays),
    }
    if (size := len(json.dumps(metadata)) + _ENTRY_BYTES * (len(arrays) + 1)) > _MOST_HEADER_BYTES:
        raise InputError(
            f"Cannot write '{path}': its text takes {size:,} bytes, and the limit for a model file "
            f"is {_MOST_HEADER_BYTES:,}.",
            kind="too_much_text",
        )
    with replacing(path) as stream:
        stream.write(safetensors.numpy.save(arrays, metadata))


def is_container(path: PathLike) -> bool:
    """Whether a file begins as a container does, even if the rest is damaged."""
    if not Path(path).is_file():
        return False
    with open(path, "rb") as stream:
        return _has_header(stream.read(32))


def read_container(path: PathLike, newest: int) -> tuple[int, Any, dict[str, np.ndarray]]:
    """The version, the content and the arrays."""
    refusal = functools.partial(InputError, file=f"'{path}'")
    try:
        data = Path(path).read_bytes()
    except FileNotFoundError:
        raise refusal(
            f"There is no model file '{path}'. Check the path.", kind="no_such_file"
        ) from None
    except OSError as error:
        raise refusal(f"Cannot read '{path}': {error.strerror}.", kind="unreadable_file") from error
    foreign = refusal(
        f"'{path}' is not an nnstat model. Give a file written by `nnstat fit` or nnstat.save.",
        kind="not_a_model",
    )
    damaged = functools.partial(refusal, kind="damaged_file")
    truncated = damaged(f"The model file '{path}' is truncated. {_RESTORE}")
    altered = damaged(f"The model file '{path}' has been altered or damaged. {_RESTORE}")
    if not _has_header(data):
        raise foreign
    header_end = 8 + struct.unpack_from("<Q", data)[0]
    if len(data) < header_end:
        raise truncated
    try:
        header = json.loads(data[8:header_end])
        metadata = dict(header.pop("__metadata__"))
        size = header_end + max((entry["data_offsets"][1] for entry in header.values()), default=0)
        version = int(metadata.get("version", 0)) if metadata.get("format") == "nnstat" else None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise altered from error
    if version is None:
        raise foreign
    if version > newest:
        raise refusal(
            f"The model file '{path}' has format version {version}, and this nnstat reads up to "
            f"{newest}. Upgrade nnstat to open this newer file.",
            kind="newer_format",
        )
    if len(data) < size:
        raise truncated
    try:
        arrays = {name: np.array(array) for name, array in safetensors.numpy.load(data).items()}
        sound = metadata["sha256"] == _checksum(metadata["version"], metadata["content"], arrays)
        content = json.loads(metadata["content"])
    except (safetensors.SafetensorError, ValueError, LookupError, RecursionError) as error:
        raise altered from error
    if not sound:
        raise altered
    return version, content, arrays


def _has_header(data: bytes) -> bool:
    return data[8:].startswith(b'{"__metadata__"')


def _checksum(version: str, text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(f"{version}\n{text}".encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"\n{name} {array.dtype.name} {list(array.shape)}\n".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
