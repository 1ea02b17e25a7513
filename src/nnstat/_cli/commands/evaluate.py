"""nnstat evaluate"""

from typing import TYPE_CHECKING

from nnstat._cli import console, wording
from nnstat._cli.flags import AsJson, Data, ModelFile, with_reading_flags
from nnstat._errors import counted

if TYPE_CHECKING:
    from nnstat._table.reading.options import Options


@with_reading_flags
def evaluate(
    model_file: ModelFile, data: Data, as_json: AsJson = False, *, options: "Options"
) -> None:
    """Score a saved model on a table that has the target."""
    from nnstat._cli.loading import labelled_examples, load_model
    from nnstat._cli.provenance import Provenance
    from nnstat._cli.spreads import SCORED_LEVEL, has_spread, spread_metrics
    from nnstat._scoring.forecasts import forecast
    from nnstat._scoring.metrics import scores
    from nnstat._scoring.targets import task_of

    model = load_model(model_file)
    provenance = Provenance.of_model(model)
    targets, named = provenance.targets, bool(getattr(model, "_target_names", ()))
    examples = labelled_examples(data, options, provenance, has_target_names=named)
    answers = forecast(model, examples.inputs, targets)
    more = spread_metrics(model, examples, targets) if has_spread(model) else []
    account = {
        "task": task_of(targets),
        "rows": len(examples),
        **scores(examples, targets, answers, more),
        "training_rows": bool(model._was_trained_on(examples.inputs)),
    }
    if account["training_rows"]:
        console.note(
            "These are the model's training rows, so the scores flatter it. Use other rows, or "
            "see the held-out scores in nnstat inspect."
        )
    if as_json:
        console.say_json(account)
    else:
        weighted = "" if examples.weights is None else ", weighted"
        level = f" (coverage and width of the {SCORED_LEVEL:.0%} interval)" if more else ""
        title = f"Scores on {counted(len(examples), 'row')}{weighted}{level}:"
        console.say(f"{title}\n{wording.score_table(account)}")
