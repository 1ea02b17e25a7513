"""The page in a real browser, with names that are code in HTML and in matplotlib."""

import base64
import shutil
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import nnstat

SCRIPT = "<script>alert(1)</script>"
NAMES = [SCRIPT, "$x$ & $\\bad{$", "_体重\x07", "w" * 90]
LEVELS = ['"><img src=x>', "{{7*7}}"]
CLASSES = ["</td><b>$no$", "_да"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(150, 3))
    table = pl.DataFrame([*numbers.T, random.choice(LEVELS, 150)], NAMES)
    y = pl.Series("</title>" + "t" * 70, CLASSES)[(numbers[:, 0] > random.normal(size=150)) * 1]
    path = tmp_path_factory.mktemp("report") / "report.html"
    nnstat.report(nnstat.MLPClassifier((), alpha=1.0).fit(table, y), table, y, path)
    return path


@pytest.fixture(scope="module")
def visit(path):
    """The open page, and everything that it asked for or complained of."""
    names = ("chromium", "chromium-browser", "google-chrome")
    if (executable := next(filter(None, map(shutil.which, names)), None)) is None:
        pytest.skip("No chromium is on PATH. Install it, as .ci/run does.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page, events = browser.new_page(offline=True), []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("dialog", lambda dialog: (events.append("dialog"), dialog.dismiss()))
        page.goto(path.as_uri())
        yield page, events
        browser.close()


def test_it_fetches_nothing_runs_nothing_and_shows_every_picture(visit, path):
    page, events = visit
    assert events == [path.as_uri()] and page.locator("script, td b, th b").count() == 0
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 7 and min(widths) > 0


def test_names_stay_text_in_the_page_and_in_its_figures(visit):
    page, _ = visit
    assert all(name in page.text_content("main") for name in NAMES + LEVELS + CLASSES)
    assert page.title().startswith("Predicting </title>")
    sources = page.evaluate("[...document.images].map(image => image.src.split(',')[1])")
    drawn = " ".join(
        "".join(ElementTree.fromstring(base64.b64decode(source)).itertext()) for source in sources
    )
    assert all(name in drawn for name in [*NAMES[:2], "_体重", *LEVELS, "_да"])


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("screen", 1400), ("print", 680)])
def test_nothing_runs_off_the_side(visit, media, width):
    page, _ = visit
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("h2").first.inner_text() == "Verdict"
