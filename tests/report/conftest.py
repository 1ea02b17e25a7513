import html
import re

import pytest

import nnstat
from nnstat._report import pictures


class Page(str):
    def section(self, anchor):
        """The section's words, with a space for each tag."""
        content = re.search(rf'<section id="{anchor}">(.*?)</section>', self, re.DOTALL)[1]
        return html.unescape(" ".join(re.sub(r"<[^>]*>", " ", content).split()))

    def scores(self, title="This model"):
        cells = re.search(rf"{title}((?: [−\d.,%]+)+)", self.section("verdict"))[1]
        return [float(re.sub("[,%]", "", cell).replace("−", "-")) for cell in cells.split()]


@pytest.fixture
def page_at(monkeypatch):
    """Reads a report. Its figures are drawn but not laid out, which is most of the cost."""
    monkeypatch.setattr(pictures.Figure, "savefig", lambda *arguments, **keywords: None)
    return lambda path: Page(path.read_text())


@pytest.fixture
def report(page_at, tmp_path):
    def written(model, X, y, **keywords):
        nnstat.report(model, X, y, tmp_path / "report.html", **keywords)
        return page_at(tmp_path / "report.html")

    return written
