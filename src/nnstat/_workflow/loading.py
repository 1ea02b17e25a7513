"""Reading the table that a command was given, alone or for a model."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from nnstat._errors import InputError, counted, listing, warn
from nnstat._files.container import is_container
from nnstat._reading import Reading, read
from nnstat._reading.options import Options
from nnstat._reading.sources.files import whole_folder
from nnstat._reading.styles import Precedent
from nnstat._scoring.examples import Examples, Roles, examples_in, warn_about_reading
from nnstat._scoring.targets import sole
from nnstat._table.names import matching
from nnstat._workflow.provenance import Provenance


def read_data(path: str, options: Options, precedent: Precedent | None = None) -> Reading:
    if path == "-" and sys.stdin.isatty():
        raise InputError("DATA is - but nothing is piped in. Name a file, or pipe a table.")
    if is_container(path):
        raise InputError(
            f"'{path}' is a model, where a table is expected. Check the order.",
            kind="unknown_format",
        )
    if os.path.isdir(os.path.expanduser(path)):
        return whole_folder(path, options, precedent)
    return read(path, options, precedent)


def inputs_in(reading: Reading, provenance: Provenance, others: Sequence[str] = ()) -> list[str]:
    """The table's columns that the model needs, as the table spells them."""
    columns = reading.table.columns
    if provenance.inputs is None:
        return [name for name in columns if name not in others]
    # A column that has one trained name exactly cannot stand in for another.
    trained, present = set(provenance.precedent.orders[0]), set(columns)
    renamed = [name for name in columns if name not in trained]
    found = {
        name: name if name in present else matching(name, renamed) for name in provenance.inputs
    }
    if lacking := [name for name, column in found.items() if column is None]:
        used = {*found.values(), *others, *provenance.target_names}
        spare = [name for name in columns if name not in used]
        raise InputError(
            f"The table is missing {counted(len(lacking), 'column')} that the model needs: "
            f"{listing(lacking)}. Add what is lacking, with missing values where the true ones are "
            "unknown."
            + (f" It also has {listing(spare)}: is one of those misnamed?" if spare else ""),
            kind="missing_column",
            column=sole(lacking),
        )
    return [column for column in found.values() if column is not None]


def model_inputs(table: pl.DataFrame, columns: list[str], provenance: Provenance) -> pl.DataFrame:
    """Those columns under the names that the model knows."""
    names = provenance.inputs or columns
    return pl.DataFrame({name: table[own] for name, own in zip(names, columns, strict=True)})


def examples_for(
    reading: Reading, provenance: Provenance, roles: Roles, columns: list[str], may_be_empty: bool
) -> Examples:
    """The rows that have a target, with the inputs `columns` under the model's names."""
    warn_about_reading(reading, [*columns, *roles.weight], roles.target)
    examples = examples_in(reading.table, roles, columns, may_be_empty)
    inputs = model_inputs(examples.inputs, columns, provenance)
    return replace(examples, inputs=inputs, targets=provenance.targets)


def columns_named(names: Sequence[str], reading: Reading) -> list[str]:
    """Those of the names that the table has, as it spells them."""
    return [column for name in names if (column := matching(name, reading.table.columns))]


def targets_by_elimination(reading: Reading, provenance: Provenance) -> list[str]:
    """For a model that was given a nameless y: the columns that are left, or else the last."""
    columns, count = reading.table.columns, len(provenance.targets)
    known = provenance.precedent.orders[-1] if provenance.inputs else columns[:-count]
    inputs = {matching(name, columns) for name in known}
    left = [name for name in columns if name not in inputs]
    if len(left) != count:
        wanted = listing(provenance.target_names)
        raise InputError(
            f"The model was fitted to a target without a name. Call that column {wanted} here.",
            kind="no_target",
        )
    warn(
        f"The model's target has no name, so {listing(left)} was taken for it.",
        kind="guessed_target",
        column=sole(left),
    )
    return left
