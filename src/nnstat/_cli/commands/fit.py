"""nnstat fit"""

import os
from typing import Annotated

from nnstat._cli import console, wording
from nnstat._cli.flags import (
    AsJson,
    Data,
    Names,
    Options,
    Scheduler,
    Text,
    WeightType,
    flag,
    reads_a_table,
)
from nnstat._cli.reporting import check_report, command_line, saving, write_page
from nnstat._cli.settings import parse_settings
from nnstat._cli.startup import import_scikit_learn_lightly
from nnstat._errors import InputError
from nnstat._files.atomic import check_destination
from nnstat._workflow.model_kinds import MODEL_KINDS, kind_named


@reads_a_table
def fit(
    data: Data,
    target: Annotated[list[str], flag("COL", "The column to predict. Repeatable.")],
    output: Annotated[Text, flag("MODEL", "Where to save. Default: DATA's name + .nnstat")] = None,
    report: Annotated[Text, flag("HTML", "Also write a report on the model.")] = None,
    test: Annotated[Text, flag("DATA", "Score on this table instead of on folds.")] = None,
    as_json: AsJson = False,
    model: Annotated[str, flag("|".join(MODEL_KINDS), "The kind of model. Default: auto")] = "auto",
    task: Annotated[Text, flag("regression|classification", "Default: by the target.")] = None,
    drop: Annotated[Names, flag("COL", "Leave a column out. Repeatable.")] = None,
    categorical: Annotated[Names, flag("COL", "A column that holds codes. Repeatable.")] = None,
    text: Annotated[Names, flag("COL", "Learn from a column's words. Repeatable.")] = None,
    weight: Annotated[Names, flag("COL", "How many times each row counts.")] = None,
    weight_type: WeightType = None,
    group: Annotated[Names, flag("COL", "Hold related rows out together.")] = None,
    time: Annotated[Names, flag("COL", "Score later rows from earlier ones.")] = None,
    positive: Annotated[Text, flag("LABEL", "Which of two classes is the event.")] = None,
    loss: Annotated[Text, flag("NAME", "poisson, negative_binomial, gamma or tweedie.")] = None,
    exposure: Annotated[Text, flag("COL", "It multiplies the mean. Needs --loss.")] = None,
    increasing: Annotated[Names, flag("COL", "Never fall as it rises. Repeatable.")] = None,
    decreasing: Annotated[Names, flag("COL", "Never rise as it rises. Repeatable.")] = None,
    settings: Annotated[Names, flag("NAME=VALUE", "Set a parameter. Repeatable.", "--set")] = None,
    effort: Annotated[Text, flag("fast|balanced|best", "How hard to try.")] = None,
    time_limit: Annotated[float | None, flag("S", "Stop training after S seconds.")] = None,
    seed: Annotated[int, flag("N", "The seed of all random choices. Default: 0")] = 0,
    jobs: Annotated[int | None, flag("N", "Threads to use. Default: all cores.")] = None,
    memory_limit: Annotated[Text, flag("SIZE", "Stream a table that needs more, as 4GB.")] = None,
    checkpoint: Annotated[Text, flag("DIR", "Keep progress here, and go on from it.")] = None,
    scheduler: Scheduler = None,
    *,
    options: Options,
) -> None:
    """Fit a model to a table, score it on held-out rows and save it."""
    import_scikit_learn_lightly()
    import nnstat
    from nnstat._cluster.connection import connected
    from nnstat._reading.source import label, plain_name
    from nnstat._scoring.examples import Roles
    from nnstat._streaming.budget import checked_limit
    from nnstat._workflow.evaluation import test_pieces
    from nnstat._workflow.fit_tables import refusal_to_stream, table_to_fit
    from nnstat._workflow.piecewise import reopenable
    from nnstat._workflow.responses import Response
    from nnstat._workflow.table_description import describe_table
    from nnstat._workflow.training import FitRequest, Training

    parameters = parse_settings(settings or ())
    limit = checked_limit(parameters.get("memory_limit", memory_limit), "--memory-limit")
    if not kind_named(model).streams and limit is not None:
        raise refusal_to_stream(model)
    columns = (
        drop,
        categorical,
        weight,
        group,
        time,
        text,
        exposure and [exposure],
        increasing,
        decreasing,
    )
    roles = Roles(target, *(names or () for names in columns))
    flags = {
        "effort": effort,
        "time_limit": time_limit,
        "n_jobs": jobs,
        "checkpoint": checkpoint,
        "loss": loss,
    }
    request = FitRequest(roles, model, task, positive, seed, flags, parameters, limit, weight_type)
    if not output:
        output = f"{'model' if data == '-' else plain_name(os.path.abspath(data)).stem}.nnstat"
    check_destination(output, filter(None, (data, test)))
    if report is not None:
        check_report(report, filter(None, (data, test)), output)
    if data == "-" and scheduler is not None and limit is not None:
        raise InputError("The workers cannot stream standard input. Name a file that they see.")

    with connected(scheduler), reopenable(data) as file:
        reading, stream = table_to_fit(data, file, options, request)
        training = Training(reading, request, stream)
        expected = training.provenance, Response.of_parameters(training.estimator.get_params())
        pieces = None if test is None else test_pieces(test, options, *expected)
        if not as_json:
            table = describe_table(reading) | ({"rows": stream.survey.n_read} if stream else {})
            is_streamed = stream is not None and not stream.is_whole
            with console.beside_a_file():
                console.say(wording.how_read(label(data), table, is_streamed) + "\n")
        description = training.run(pieces) | {"output": output}
    with saving(output):
        nnstat.save(training.estimator, output)
    if report is not None:
        from nnstat._workflow.reports import fit_report

        write_page(fit_report(training, reading, label(data), command_line()), report)
        description["report"] = report
    with console.beside_a_file():
        if as_json:
            console.say_json(description)
        else:
            console.say(
                wording.model_in_brief(description),
                wording.choices_made(description),
                wording.held_out_scores(description),
                f"Saved the model to '{output}'."
                + (f"\nWrote the report to '{report}'." if report else ""),
            )
