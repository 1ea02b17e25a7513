"""The sections in their order, and the file."""

import warnings

import jinja2

import nnstat
from nnstat._errors import counted
from nnstat._files.atomic import PathLike, replacing
from nnstat._report.blocks import Aside, Code, Section, in_words
from nnstat._report.held_out import Evidence, with_a_witness
from nnstat._report.inputs import Case
from nnstat._report.sections.cautions import cautions
from nnstat._report.sections.columns import columns
from nnstat._report.sections.drivers import drivers
from nnstat._report.sections.errors import coverage, errors
from nnstat._report.sections.inference import inference
from nnstat._report.sections.stability import stability
from nnstat._report.sections.verdict import verdict


def render(study: Case, evidence: Evidence) -> str:
    study.parsed  # noqa: B018  Warnings about the user's own rows are theirs to see, and only those.
    with warnings.catch_warnings(action="ignore"):
        evidence = with_a_witness(study, evidence)
        found = cautions(study, evidence)
        sections = [
            verdict(study, evidence, found),
            columns(study),
            Section("warnings", "Warnings", found or [_NO_WARNINGS]),
            errors(study, evidence),
            coverage(study, evidence),
            *drivers(study, evidence),
            inference(study),
            stability(study, evidence),
            _reproduction(study),
        ]
    rows = counted(study.sampled_from or len(study.examples), "row") + (
        study.source and f" of {study.source}"
    )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nnstat._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("report.html").render(
        title=f"Predicting {in_words([target.name for target in study.targets], 3)}",
        facts=[
            type(study.model).__name__,
            rows,
            f"{counted(len(study.subject.used), 'column')} used",
        ],
        sections=sections,
        version=nnstat.__version__,
    )


def write(page: str, path: PathLike) -> None:
    with replacing(path) as stream:
        stream.write(page.encode(errors="backslashreplace"))


_NO_WARNINGS = (
    "None. The checks look for a column that gives the answer away, identifiers, rare classes, "
    "repeated rows and too few rows."
)


def _reproduction(study: Case) -> Section:
    note = f"With nnstat {nnstat.__version__}."
    if not study.source and study.model.random_state is None:
        note += " No random_state was set, so a fit that draws random numbers will differ."
    return Section("reproduce", "Reproduce it", [Code(study.command), Aside(note)])
