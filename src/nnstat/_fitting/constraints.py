"""Which models can have an exposure or monotone constraints, and the first guess of a family."""

import numpy as np

from nnstat._errors import InputError, listing
from nnstat._families import LOSSES, Family
from nnstat._families.log_link import LogLinkFamily, constant_means
from nnstat._table.coding import CodedRows, Targets
from nnstat._table.encoding import Encoding
from nnstat._table.roles import ColumnRoles


def check_roles(roles: ColumnRoles, family: Family, targets: Targets) -> None:
    if roles.exposure is not None and not isinstance(family, LogLinkFamily):
        losses = [name for name, each in LOSSES.items() if isinstance(each, LogLinkFamily)]
        raise InputError(
            "An exposure multiplies the mean of a count or an amount. Choose a loss (--loss) from "
            f"{listing(losses)}, or leave exposure out.",
            kind="unsupported_model",
        )
    if roles.directions and len(targets.classes) > 2 and not targets.is_multilabel:
        raise InputError(
            f"monotonic_cst binds the probability of one of two classes, and the target has "
            f"{len(targets.classes):,}. Leave it out, or join the classes into two.",
            kind="unsupported_model",
        )


def suited(family: Family, encoding: Encoding, rows: CodedRows) -> Family:
    """With its parameters as a constant rate leaves them."""
    if not isinstance(family, LogLinkFamily):
        return family
    rows = rows.take(np.flatnonzero(rows.weights))
    means = constant_means(rows.targets, encoding.exposures(rows.parsed), rows.weights)
    return family.suited_to(rows.targets, means, rows.weights)
