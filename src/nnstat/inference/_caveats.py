"""What the reader of an inference must be told, in sentences."""

import numpy as np

from nnstat._families.log_link import LogLinkFamily
from nnstat._model.record import Model
from nnstat.inference._laplace import is_linear_by_choice
from nnstat.inference._study import Study

ROWS = (80, 2000)
MOST_VARIABLES = 20
LEAST_ROWS_PER_FEATURE = 8
LEAST_GROUPS = 16
LEAST_EVENTS = 20

ASSOCIATION = (
    "Effects are associations in these rows, with the other columns held fixed. They are not what "
    "would happen if a column were changed."
)


def beyond_validation(model: Model, study: Study) -> str:
    """One warning, if the problem is of a size or kind whose error rates were not simulated."""
    n_rows, n_variables, found = len(study.y), len(study.variables), []
    n_features = model.encoding.n_features
    if n_rows < ROWS[0] or (n_rows > ROWS[1] and not is_linear_by_choice(model)):
        found.append(f"{n_rows:,} rows (validated: {ROWS[0]} to {ROWS[1]:,})")
    elif n_rows < LEAST_ROWS_PER_FEATURE * n_features:
        found.append(
            f"{n_rows:,} rows for {n_features:,} features, counting levels (validated: "
            f"{LEAST_ROWS_PER_FEATURE} rows or more for each)"
        )
    if n_variables > MOST_VARIABLES:
        found.append(f"{n_variables:,} variables (validated: up to {MOST_VARIABLES})")
    if study.groups is not None and len(study.clusters) < LEAST_GROUPS:
        found.append(f"{len(study.clusters)} groups (validated: {LEAST_GROUPS} or more)")
    if study.family.classifies:
        rarer = min(study.frequencies @ study.y, study.frequencies @ (1 - study.y))
        if rarer < LEAST_EVENTS:
            found.append(f"{rarer:.0f} rows in a class (validated: {LEAST_EVENTS} or more)")
    elif isinstance(study.family, LogLinkFamily):
        found.append(f"a {study.family.title} loss (validated: squared error, and two classes)")
    if model.encoding.roles.directions:
        found.append("monotone constraints")
    if not found:
        return ""
    cases = "; ".join(found)
    return f"Intervals and p-values were not validated for {cases}. Read them as approximate."


def about_the_rows(model: Model, study: Study, n_used: int) -> list[str]:
    notes = []
    if (study.weights != study.frequencies).any():
        notes.append(
            "class_weight shifts the probabilities: effects and confidence bands are those of the "
            "reweighted classes, not of the classes as they occur."
        )
    if (study.frequencies != 1).any():
        whole = (study.frequencies == np.round(study.frequencies)).all()
        notes.append(
            f"Weights count as frequencies, so there are {study.size:,.6g} observations."
            + ("" if whole else " For survey weights the errors come out too small.")
        )
    if n_used < len(study.y):
        what = "tests" if is_linear_by_choice(model) else "tests, effects and confidence bands"
        notes.append(f"The {what} rest on a random {n_used:,} of the {len(study.y):,} rows.")
    if study.groups is None:
        notes.append("Rows are taken as independent. For clustered rows pass groups (--group).")
    return notes
