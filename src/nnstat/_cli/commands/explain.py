"""nnstat explain"""

from typing import TYPE_CHECKING, Annotated

from nnstat._cli import console
from nnstat._cli.flags import AsJson, Data, ModelFile, Names, Text, flag, with_reading_flags

if TYPE_CHECKING:
    from nnstat._reading.options import Options


@with_reading_flags
def explain(
    model_file: ModelFile,
    data: Data,
    report: Annotated[Text, flag("HTML", "Also write a report on the model.")] = None,
    as_json: AsJson = False,
    label: Annotated[Text, flag("LABEL", "The class to explain.", "--class")] = None,
    target: Annotated[Text, flag("COL", "Which of several targets. Default: the first.")] = None,
    weight: Annotated[Names, flag("COL", "The rows' weights. Default: as in fit.")] = None,
    group: Annotated[Names, flag("COL", "The rows' groups. Default: as in fit.")] = None,
    *,
    options: "Options",
) -> None:
    """Show which columns matter to a saved model, and how."""
    from nnstat._workflow.loading import load_model
    from nnstat._workflow.reports import check_report, write_report

    if report is not None:
        check_report(report, [data], model_file)
    model = load_model(model_file)

    from nnstat._report.held_out import gather, on_other_rows
    from nnstat._scoring.examples import Roles
    from nnstat._workflow.explanation import explanation, in_text, study_of_file
    from nnstat.explain._subject import check_explainable

    check_explainable(model)
    given = Roles([] if target is None else [target], weight=weight or (), group=group or ())
    study = study_of_file(model, data, options, given, label)
    if study.may_be_training:
        console.note(
            f"These {'are' if study.is_training else 'may be'} the model's training rows, on which "
            "even noise that it has memorised looks important. Use other rows to see what helps it "
            "predict."
        )
    if label is None and target is None and (shown := study.what_is_shown()):
        console.note(shown)
    account = explanation(study)
    if report is not None:
        write_report(
            report, study, gather(study) if study.may_be_training else on_other_rows(study)
        )
        account["report"] = report
    if as_json:
        console.say_json(account)
    else:
        written = "" if report is None else f"Wrote the report to '{report}'."
        console.say(*in_text(account, study.findings), written)
