"""nnstat evaluate"""

from typing import Annotated

from nnstat._cli import console, wording
from nnstat._cli.flags import AsJson, Data, ModelFile, Options, Scheduler, flag, reads_a_table
from nnstat._cli.startup import load_model
from nnstat._errors import counted


@reads_a_table
def evaluate(
    model_file: ModelFile,
    data: Data,
    as_json: AsJson = False,
    threshold: Annotated[
        float | None, flag("P", "Also score calling rows positive from P up.")
    ] = None,
    scheduler: Scheduler = None,
    *,
    options: Options,
) -> None:
    """Score a saved model on a table that has the target."""
    from nnstat._cluster.connection import connected
    from nnstat._workflow.evaluation import SCORED_LEVEL, evaluation

    model = load_model(model_file)
    with connected(scheduler):
        description, is_weighted = evaluation(model, data, options, threshold)
    if description["training_rows"]:
        console.note(
            "These are the model's training rows, so the scores are optimistic. Use other rows, "
            "or see the held-out scores in nnstat inspect."
        )
    if as_json:
        console.say_json(description)
    else:
        weighted = ", weighted" if is_weighted else ""
        level = f" (coverage and width of the {SCORED_LEVEL:.0%} interval)"
        level = level if model.predictor.has_distribution else ""
        title = f"Scores on {counted(description['rows'], 'row')}{weighted}{level}:"
        console.say(f"{title}\n{wording.score_table(description)}", wording.decisions(description))
