"""`format.txt` pins each record's fields, and `attributes.txt` what a fit sets on each estimator.

A new field needs a default, and then only a longer line. Any other change of a record needs a new
format version. Run this file to print today's lists.
"""

import dataclasses
from pathlib import Path

import pytest
from store.specimens import SAVED

import nnstat
from nnstat._files.records import RECORDS, saved_fields
from nnstat._store import FORMAT_VERSION

HERE = Path(__file__).parent


def records():
    """A field that a file may lack is marked with a question mark."""
    for tag, record in sorted(RECORDS.items()):
        fields = [f for f in dataclasses.fields(record) if f.name in saved_fields(record)]
        needed = {f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING}
        yield " ".join([f"{tag}:", *(f.name + "?" * (f.name not in needed) for f in fields)])


def attributes(version):
    for path in sorted(SAVED.glob(f"*.v{version}.nnstat")):
        model = nnstat.load(path)
        names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
        yield " ".join([f"{type(model).__name__}:", *(n for n in names if hasattr(model, n))])


def test_the_records_have_their_pinned_fields():
    assert list(records()) == (HERE / "format.txt").read_text().splitlines()


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_any_version_opens_with_every_fitted_attribute(version):
    found = set(attributes(version))
    assert found and found <= set((HERE / "attributes.txt").read_text().splitlines())


if __name__ == "__main__":
    print(*records(), "", *attributes(FORMAT_VERSION), sep="\n")
