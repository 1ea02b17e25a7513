"""nnstat explain"""

from typing import Annotated

from nnstat._cli import console, wording
from nnstat._cli.flags import (
    AsJson,
    Data,
    ModelFile,
    Names,
    Options,
    Text,
    WeightType,
    flag,
    reads_a_table,
)
from nnstat._cli.reporting import check_report, command_line, write_page
from nnstat._cli.startup import load_estimator


@reads_a_table
def explain(
    model_file: ModelFile,
    data: Data,
    report: Annotated[Text, flag("HTML", "Also write a report on the model.")] = None,
    as_json: AsJson = False,
    label: Annotated[Text, flag("LABEL", "The class to explain.", "--class")] = None,
    target: Annotated[Text, flag("COL", "Which of several targets. Default: the first.")] = None,
    weight: Annotated[Names, flag("COL", "The rows' weights. Default: as in fit.")] = None,
    weight_type: WeightType = None,
    group: Annotated[Names, flag("COL", "The rows' groups. Default: as in fit.")] = None,
    *,
    options: Options,
) -> None:
    """Show which columns matter to a saved model, and how."""
    if report is not None:
        check_report(report, [data], model_file)
    estimator = load_estimator(model_file)

    from nnstat._report.sections.drivers import MOST_EFFECTS
    from nnstat._scoring.examples import Roles
    from nnstat._workflow.explanation import explanation, inputs_from_file

    given = Roles([] if target is None else [target], weight=weight or (), group=group or ())
    inputs = inputs_from_file(estimator, data, options, given, label, command_line(), weight_type)
    if inputs.may_be_training:
        console.note(
            f"These {'are' if inputs.is_training else 'may be'} the model's training rows, on "
            "which even noise that it has memorised looks important. Use other rows to see what "
            "helps it predict."
        )
    if label is None and target is None and (shown := inputs.what_is_shown()):
        console.note(shown)
    description = explanation(inputs)
    if report is not None:
        from nnstat._workflow.reports import explanation_report

        write_page(explanation_report(inputs), report)
        description["report"] = report
    with console.beside_a_file(report is not None):
        if as_json:
            console.say_json(description)
        else:
            written = "" if report is None else f"Wrote the report to '{report}'."
            text = wording.explanation_in_full(description, inputs.findings.inference, MOST_EFFECTS)
            console.say(*text, written)
