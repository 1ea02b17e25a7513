"""Figures as images that are part of the page."""

import base64
import io
import textwrap
from collections.abc import Callable
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from nnstat._errors import all_silenced, filters_lock
from nnstat._report.blocks import Picture
from nnstat.plot._canvas import style_lock

_WIDTH = 4.4
_LETTERS_PER_INCH = 15
_LOOK = {
    "svg.fonttype": "none",  # Text stays text, so the browser finds a font for any script.
    "svg.hashsalt": "nnstat",
    "font.size": 9,
    "axes.edgecolor": "#888888",
    "xtick.color": "#555555",
    "ytick.color": "#555555",
}


def picture(draw: Callable[[Axes], Any], description: str, height: float = 3.1) -> Picture:
    with style_lock, filters_lock(), style.context(["default", _LOOK]), all_silenced():
        layout, drawn = ConstrainedLayoutEngine(), io.BytesIO()
        figure = FigureCanvasSVG(Figure((_WIDTH, height), dpi=72, layout=layout)).figure
        draw(ax := figure.add_subplot())
        for label, inches in ((ax.xaxis.label, _WIDTH - 1.2), (ax.yaxis.label, height - 0.4)):
            label.set_text(textwrap.fill(label.get_text(), int(_LETTERS_PER_INCH * inches)))
        layout.execute(figure)
        figure.set_layout_engine(None)  # or saving would draw it all twice
        figure.savefig(drawn, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
    content = base64.b64encode(drawn.getvalue()).decode()
    return Picture(f"data:image/svg+xml;base64,{content}", description)
