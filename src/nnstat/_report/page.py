"""The sections in their order, and the file."""

import jinja2

from nnstat._errors import all_silenced, counted
from nnstat._files.atomic import PathLike, replacing
from nnstat._report.assessment import assessment_for
from nnstat._report.blocks import Aside, Code, PageSection
from nnstat._report.held_out import with_a_held_out_fit
from nnstat._report.inputs import ReportInputs
from nnstat._report.sections.cautions import cautions
from nnstat._report.sections.columns import columns
from nnstat._report.sections.drivers import drivers
from nnstat._report.sections.errors import coverage, errors
from nnstat._report.sections.inference import inference
from nnstat._report.sections.lift import lift
from nnstat._report.sections.stability import stability
from nnstat._report.sections.verdict import verdict
from nnstat._report.wording import in_words
from nnstat._scoring.refits import HeldOutResults
from nnstat._version import __version__


def render(inputs: ReportInputs, held_out: HeldOutResults) -> str:
    inputs.parsed  # noqa: B018  Warnings about the user's own rows are theirs to see, and only those.
    with all_silenced():
        held_out = with_a_held_out_fit(inputs, held_out)
        found, assessment = cautions(inputs, held_out), assessment_for(inputs, held_out)
        sections = [
            verdict(inputs, held_out, found),
            columns(inputs),
            PageSection("warnings", "Warnings", found or [_NO_WARNINGS]),
            (lift if held_out.rows.family and held_out.answers else errors)(inputs, held_out),
            coverage(inputs, assessment),
            *drivers(inputs, assessment),
            inference(inputs),
            stability(inputs, assessment),
            _reproduction(inputs),
        ]
    rows = counted(inputs.sampled_from or len(inputs.examples), "row")
    rows += inputs.source and f" of {inputs.source}"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nnstat._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("report.html").render(
        title=f"Predicting {in_words([target.name for target in inputs.targets], 3)}",
        facts=[inputs.model.name, rows, f"{counted(len(inputs.subject.used), 'column')} used"],
        sections=sections,
        version=__version__,
    )


def write(page: str, path: PathLike) -> None:
    with replacing(path) as stream:
        stream.write(page.encode(errors="backslashreplace"))


_NO_WARNINGS = (
    "None. The checks look for a column that gives the answer away, identifiers, rare classes, "
    "repeated rows and too few rows."
)


def _reproduction(inputs: ReportInputs) -> PageSection:
    note = f"With nnstat {__version__}."
    if not inputs.source and inputs.estimator.random_state is None:
        note += " No random_state was set, so a fit that draws random numbers will differ."
    return PageSection("reproduce", "Reproduce it", [Code(inputs.command), Aside(note)])
