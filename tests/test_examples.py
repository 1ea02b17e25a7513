"""The scripts under examples/, the docstrings' examples and the manual's code all run."""

import doctest
import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import image, pyplot

import nnstat

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples/frame.py"})
PAGES = ["README.md", "docs/networks.md", "docs/uncertainty.md", "docs/ensemble.md"]
PUBLIC = [getattr(nnstat, name) for name in nnstat.__all__ if name[0].isupper()]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_an_example_draws_its_picture(script, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(script), "--small", "--output", str(tmp_path)])
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.delitem(sys.modules, "frame", raising=False)
    runpy.run_path(str(script))
    pyplot.close("all")
    assert image.imread(tmp_path / f"{script.stem}.png").std() > 0.05


@pytest.mark.parametrize(
    "thing", [*PUBLIC, nnstat.theory.sieve_regressor], ids=lambda t: t.__name__
)
def test_a_docstrings_example_gives_what_it_shows(thing):
    test = doctest.DocTestParser().get_doctest(thing.__doc__, {}, thing.__name__, None, 0)
    assert doctest.DocTestRunner().run(test).failed == 0
    assert not re.search(r"\{(network|ensemble) ", thing.__doc__)


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
    pyplot.close("all")
