"""Finding the training columns among those of new rows."""

from collections.abc import Sequence

from nnstat._errors import InputError, listing, warn
from nnstat._table.columns import Column
from nnstat._table.frames import Table


def locate_labels(table: Table, labels: tuple[str, ...], quiet: bool) -> Sequence[int] | None:
    """Where each training label is, when one table or both has whole numbers for names.

    None unless the table has them all, and its columns then go by position.
    """
    own = table.labels
    if own == labels or not own:
        return None
    found = {label: position for position, label in enumerate(own)}
    if all(label in found for label in labels):
        return [found[label] for label in labels]
    are_places = tuple(map(str, range(len(labels)))) in (own, labels)
    if len(own) == len(labels) and not (quiet or are_places):
        warn(
            f"The columns are named {listing(own)}, but were {listing(labels)} in training. They "
            "were matched by position. Give them the training names, or pass an array.",
            kind="matched_by_position",
            column=next(label for label, new in zip(labels, own, strict=True) if label != new),
        )
    return None


def locate_columns(
    table: Table, columns: Sequence[Column], by_name: bool, owner: str
) -> Sequence[int | None]:
    """Where each training column is in `table`. Only one that is unused may be absent."""
    if table.names is None or not by_name:
        if (width := table.n_columns) != len(columns):
            raise InputError(
                f"X has {table.n_columns} features, but {owner} is expecting "
                f"{len(columns)} features as input. Without names in both, columns go "
                "by position: pass those of the training table, in its order.",
                kind="column_count",
            )
        return range(width)
    positions = table.positions([column.name for column in columns])
    pairs = zip(columns, positions, strict=True)
    if lacking := [column.name for column, at in pairs if column.used and at is None]:
        spare = [name for j, name in enumerate(table.names) if j not in positions]
        advice = f" It also has {listing(spare)}: is one of them misnamed?" if spare else ""
        raise InputError(
            f"The table is missing {listing(lacking)}, which the model needs. Add the "
            f"column{'s' if len(lacking) > 1 else ''}, with missing values where the true ones "
            f"are unknown.{advice}",
            kind="missing_column",
            column=None if lacking[1:] else lacking[0],
        )
    return positions
