"""LIBSVM's sparse text: a label, then index:value for each feature that is not zero."""

import re
from array import array

import numpy as np
import polars as pl

from nnstat._reading import limits
from nnstat._reading.findings import Job, excerpt
from nnstat._reading.formats.definition import Content, Format, malformed, stored_numbers


def parse(data: bytes, job: Job) -> Content:
    """The columns are `label` or one for each, any `qid`, and `x1`, `x2`, … by their indices."""
    labels, queries = list[str | None](), dict[int, str]()
    rows, indices, values = array("q"), array("I"), array("d")
    for number, line in enumerate(data.decode().split("\n"), 1):
        if not (fields := line.partition("#")[0].split()):
            continue
        labels.append(None if ":" in fields[0] else fields.pop(0))
        for field in fields:
            index, _, value = field.partition(":")
            if index == "qid":
                queries[len(labels) - 1] = value
            else:
                try:
                    values.append(float(value))
                    indices.append(int(index))
                except (ValueError, OverflowError):
                    what = f"has {excerpt(field)} for an index:value. Correct it."
                    raise malformed(number, what) from None
                rows.append(len(labels) - 1)

    # A feature that training had is zero, not absent, in a file that never mentions it.
    known = [int(name[1:]) for name in job.precedent.styles if re.fullmatch("x[0-9]{1,9}", name)]
    first = min(1, min(indices, default=1), min(known, default=1))
    width = max(max(indices, default=0), max(known, default=0)) + 1 - first
    limits.check_columns(width + 1)
    limits.check_memory(8 * width * len(labels))
    dense = np.zeros((width, len(labels)))
    dense[np.asarray(indices, dtype=np.int64) - first, np.asarray(rows)] = values

    label = pl.Series("label", labels, dtype=pl.String)
    first_columns = [stored_numbers(label)]
    if label.str.contains(",", literal=True).any():
        sets = label.fill_null("").str.split(",")
        each = sorted({*sets.explode().to_list()} - {""}, key=lambda name: (len(name), name))
        limits.check_columns(width + len(each))
        first_columns = [sets.list.contains(name).alias(f"label_{name}") for name in each]
    if queries:
        first_columns.append(
            stored_numbers(pl.Series("qid", list(map(queries.get, range(len(labels))))))
        )
    features = (pl.Series(f"x{first + at}", column) for at, column in enumerate(dense))
    return Content(pl.DataFrame([*first_columns, *features]), is_typed=True)


FORMAT = Format(
    "LIBSVM",
    ("libsvm", "svmlight", "svm"),
    parse,
    signature=(
        rb"(?:#[^\n]*+\n|[-+]?[\d.]++\s*?\n){0,20}+"
        rb"[-+]?[\d.eE]++(?:,\d++)*+(?:[ \t]++(?:qid|\d++):[-+\d.eE]++)++[ \t]*+(?:[#\r\n]|$)"
    ),
)
