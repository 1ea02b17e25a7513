"""A saved model's scores on a table of any length."""

from typing import Any

from nnstat._cluster.executors import Call
from nnstat._model.record import Model
from nnstat._reading import Reading
from nnstat._reading.options import Options
from nnstat._reading.sources.pieces import joined_fingerprints
from nnstat._scoring.tally import Tally
from nnstat._scoring.targets import task_of
from nnstat._table.frames import as_table
from nnstat._workflow.intervals import tally_of
from nnstat._workflow.loading import labelled_examples, no_rows_to_score, precedent_to_score
from nnstat._workflow.piecewise import over_pieces
from nnstat._workflow.provenance import Provenance


def evaluation(model: Model, path: str, options: Options) -> tuple[dict[str, Any], bool]:
    """What --json prints, and whether the rows had weights."""
    provenance = Provenance.of_model(model)
    score, precedent = Call(_scored, model, provenance, path), precedent_to_score(provenance)
    total, seen, is_weighted = Tally(), "", False
    for tally, mark, has_weights in over_pieces(path, options, precedent, score, "Scoring"):
        total, seen, is_weighted = total + tally, joined_fingerprints(seen, mark), has_weights
    if not total.rows:
        raise no_rows_to_score(provenance)
    description = {"task": task_of(provenance.targets), "rows": total.rows, **total.scores()}
    return description | {"training_rows": seen == model.encoding.fingerprint}, is_weighted


def _scored(
    model: Model, provenance: Provenance, path: str, reading: Reading
) -> tuple[Tally, str, bool]:
    named, encoding = bool(model.targets.names), model.encoding
    examples, mark = labelled_examples(path, provenance, named, reading), ""
    tally = tally_of(model, examples, provenance.targets)
    if len(examples):
        parsed = encoding.parse(as_table(examples.inputs), quiet=True)
        mark = encoding.fingerprint_of(parsed)
    return tally, mark, examples.weights is not None
