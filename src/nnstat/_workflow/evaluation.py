"""A model's scores on a table of any length: for `evaluate`, and for `fit --test`."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from nnstat._cluster.executors import Call
from nnstat._errors import InputError, listing, warn
from nnstat._model.record import Model
from nnstat._reading import Reading
from nnstat._reading.options import Options
from nnstat._reading.sources.pieces import joined_fingerprints
from nnstat._scoring.decisions import check_threshold, decision_shares, with_counts
from nnstat._scoring.examples import Examples, Roles
from nnstat._scoring.forecasts import forecast, from_output
from nnstat._scoring.tally import Tally
from nnstat._scoring.targets import sole, task_of
from nnstat._table.frames import as_table
from nnstat._workflow.loading import columns_named, examples_for, inputs_in, targets_by_elimination
from nnstat._workflow.piecewise import over_pieces
from nnstat._workflow.provenance import Provenance
from nnstat._workflow.responses import Response
from nnstat.distributions._internal import marginal

SCORED_LEVEL = 0.9


def evaluation(
    model: Model, path: str, options: Options, threshold: float | None = None
) -> tuple[dict[str, Any], bool]:
    """What --json prints, and whether the rows had weights."""
    provenance = Provenance.of_model(model)
    if threshold is not None:
        check_threshold(threshold, model, provenance.targets)
        if len(provenance.targets) > 1:
            raise InputError(
                "--threshold counts the decisions on one target, and this model has several. "
                "Leave it out, or use nnstat predict.",
                kind="unsupported_model",
            )
    score = Call(_scored, model, provenance, path, threshold)
    total, seen, is_weighted = Tally(), "", False
    for tally, own, has_weights in _over_scored_rows(path, options, provenance, score):
        total, seen, is_weighted = total + tally, joined_fingerprints(seen, own), has_weights
    if not total.rows:
        raise _no_rows_to_score(provenance)
    description = {"task": task_of(provenance.targets), "rows": total.rows, **total.scores()}
    if threshold is not None:
        description["metrics"] = with_counts(description["metrics"], total.mass)
        description["threshold"] = threshold
    return description | {"training_rows": seen == model.encoding.fingerprint}, is_weighted


def test_pieces(
    path: str, options: Options, provenance: Provenance, response: Response
) -> Iterator[Examples]:
    """The rows of --test. The first are read at once, so that a mistake costs no training."""
    found = _over_scored_rows(
        path, options, provenance, Call(_examples, path, provenance, True, response)
    )
    pieces = (examples for examples in found if len(examples))
    if (first := next(pieces, None)) is None:
        raise _no_rows_to_score(provenance)
    return itertools.chain([first], pieces)


def _over_scored_rows(path: str, options: Options, provenance: Provenance, do: Call) -> Iterator:
    precedent = provenance.precedent_for([*provenance.target_names, *provenance.weight])
    return over_pieces(path, options, precedent, do, "Scoring")


def _no_rows_to_score(provenance: Provenance) -> InputError:
    names = listing(provenance.target_names)
    return InputError(
        f"No row has a value of {names}, so there is nothing to score against.",
        kind="missing_target",
        column=sole(provenance.target_names),
    )


def _examples(
    path: str, provenance: Provenance, are_named: bool, response: Response, reading: Reading
) -> Examples:
    """The rows, if any, of a file or of a piece of it on which a model can be scored.

    `are_named` tells whether the model's targets had names of their own.
    """
    names = provenance.target_names
    if len(targets := columns_named(names, reading)) < len(names):
        if are_named:
            raise InputError(
                f"'{path}' lacks the target {listing(names)}, so there is nothing to score "
                "against. Add it, or use nnstat predict.",
                kind="no_target",
                column=sole(names),
            )
        targets = targets_by_elimination(reading, provenance)
    if len(weights := columns_named(provenance.weight, reading)) < len(provenance.weight):
        warn(
            f"'{path}' lacks {listing(provenance.weight)}, so its rows are scored unweighted.",
            kind="missing_role_column",
            column=sole(provenance.weight),
        )
        weights = []
    columns = inputs_in(reading, provenance, targets)
    response.check(reading.table, roles := Roles(targets, weight=weights))
    return examples_for(reading, provenance, roles, columns, may_be_empty=True)


def _scored(
    model: Model, provenance: Provenance, path: str, threshold: float | None, reading: Reading
) -> tuple[Tally, str, bool]:
    """A piece's scores, its fingerprint, and whether it has weights."""
    are_named, response = bool(model.targets.names), Response.of_model(model)
    examples, own = _examples(path, provenance, are_named, response, reading), ""
    tally = _tally(model, examples.scored_as(model), threshold)
    if len(examples):
        parsed = model.encoding.parse(as_table(examples.inputs), quiet=True)
        own = model.encoding.fingerprint_of(parsed)
    return tally, own, examples.weights is not None


def _tally(model: Model, examples: Examples, threshold: float | None) -> Tally:
    """A distribution adds `nll`, `crps`, and the `coverage` and `width` of its 90% interval."""
    weights = examples.frequencies
    if not weights.any():
        return Tally(len(examples))
    if not model.predictor.has_distribution:
        answers = forecast(model, examples.inputs, examples.targets)
        decided = [] if threshold is None else [decision_shares(examples, answers[0], threshold)]
        return Tally.of(examples, answers, decided)
    point, distribution = model.predict_with_distribution(examples.inputs)
    model.predictor.warn_if_too_narrow()
    bounds = model.interval_of(distribution, SCORED_LEVEL).reshape(len(examples), -1, 2)
    more, counts = [], weights > 0
    for k, y in enumerate(examples.truth().T):
        own, (lower, upper) = marginal(distribution, k), bounds[:, k].T
        each = {
            "nll": -own.logpdf(y),
            "crps": own.crps(y),
            "coverage": (lower <= y) & (y <= upper),
            "width": upper - lower,
        }
        more.append({n: float(np.average(v[counts], 0, weights[counts])) for n, v in each.items()})
    return Tally.of(examples, from_output(point, model, examples.targets), more)
