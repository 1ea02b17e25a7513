"""What the reader of an inference must be told, in sentences."""

import numpy as np

from nnstat._model.record import Model
from nnstat.inference._effects import contrasts_of
from nnstat.inference._laplace import is_linear_by_choice
from nnstat.inference._study import Study

ROWS = (100, 100_000)
MOST_VARIABLES, LEAST_GROUPS, LEAST_EVENTS = 100, 20, 30
LEAST_ROWS_PER_FEATURE, LEAST_ROWS_PER_FIXED_EFFECT = 8, 3
_LARGE_COUNT = 20

ASSOCIATION = (
    "Effects are associations in these rows, with the other columns held fixed. They are not what "
    "would happen if a column were changed."
)
TWO_ESTIMATES = (
    "The model's estimate is the effect in its own predictions, as its plots show it. A fit "
    "shrinks effects, so the estimate corrects it; the interval and the p-value are the estimate's."
)
TESTS = (
    "A test looks for a slope, a curve or an interaction by the weighted generalised covariance "
    "measure, and also heeds the average effects. Holm's p-values allow for the number of tests."
)


def beyond_validation(model: Model, study: Study) -> str:
    """One warning, if the problem is of a size or kind whose error rates were not simulated."""
    n_rows, n_variables, found = len(study.y), len(study.variables), []
    n_features, n_levels = sum(max(count, 1) for count in study.n_levels), max(study.n_levels)
    # Under a link, levels of few rows bias the other effects: the incidental parameter problem.
    if study.family.is_least_squares and n_rows >= LEAST_ROWS_PER_FIXED_EFFECT * n_levels:
        n_features -= n_levels
    if n_rows < ROWS[0] or (n_rows > ROWS[1] and not is_linear_by_choice(model)):
        found.append(f"{n_rows:,} rows (validated: {ROWS[0]} to {ROWS[1]:,})")
    elif n_rows < LEAST_ROWS_PER_FEATURE * n_features:
        found.append(
            f"{n_rows:,} rows for {n_features:,} features, counting levels (validated: "
            f"{LEAST_ROWS_PER_FEATURE} rows or more for each)"
        )
    if n_variables > MOST_VARIABLES:
        found.append(f"{n_variables:,} variables (validated: up to {MOST_VARIABLES})")
    if study.groups is not None and len(study.unit_counts) < LEAST_GROUPS:
        found.append(f"{len(study.unit_counts)} groups (validated: {LEAST_GROUPS} or more)")
    if study.family.classifies:
        rarer = min(study.frequencies @ study.y, study.frequencies @ (1 - study.y))
        if rarer < LEAST_EVENTS:
            found.append(f"{rarer:.0f} rows in a class (validated: {LEAST_EVENTS} or more)")
    if model.encoding.roles.directions:
        found.append("monotone constraints")
    if any(variable.column.basis for variable in study.variables):
        found.append("free text")
    if not found:
        return ""
    cases = "; ".join(found)
    return f"Intervals and p-values were not validated for {cases}. Read them as approximate."


def about_bands(study: Study) -> str:
    if not (names := [study.variables[j].name for j in study.grouping if study.n_levels[j]]):
        return ""
    return (
        f"{names[0]!r} names the groups, so its effects cannot be told from the noise that a group "
        "shares. The bands leave that noise out, and may be too narrow."
    )


def looks_like_a_survey(study: Study) -> bool:
    counts = study.frequencies
    return bool((counts != counts.round()).any() or np.median(counts) >= _LARGE_COUNT)


def about_frequencies(study: Study) -> str:
    return (
        f"Weights count as frequencies, so there are {study.size:,.6g} observations. For a "
        "survey's weights that makes the errors wrong: pass weight_type='sampling' (--weight-type)."
    )


def about_the_rows(study: Study) -> list[str]:
    notes, n_rows = [], len(study.y)
    if (study.coded.weights != study.given).any():
        notes.append(
            "class_weight shifts the probabilities: effects and confidence bands are those of the "
            "reweighted classes, not of the classes as they occur."
        )
    if study.is_sampled:
        notes.append("Weights are a survey's, so effects are those of its population.")
    elif (study.frequencies != 1).any():
        notes.append(about_frequencies(study))
    for contrasts in contrasts_of(study, None):
        if (most := contrasts.most_rows(n_rows)) < n_rows:
            notes.append(
                f"All rows inform the contrasts of {contrasts.variable.name!r}, but as they are so "
                f"many, each is averaged over a random {most:,}."
            )
    if study.groups is None:
        notes.append("Rows are taken as independent. For clustered rows pass groups (--group).")
    return notes
