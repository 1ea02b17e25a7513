"""The scripts under examples/ all run."""

import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import image, pyplot

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples/frame.py"})


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_an_example_draws_its_picture(script, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(script), "--small", "--output", str(tmp_path)])
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.delitem(sys.modules, "frame", raising=False)
    runpy.run_path(str(script))
    pyplot.close("all")
    assert image.imread(tmp_path / f"{script.stem}.png").std() > 0.05
