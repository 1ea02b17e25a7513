"""Fonts for names in scripts that matplotlib's own font lacks."""

import functools
from collections.abc import Callable
from typing import ParamSpec

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.text import Text

from nnstat.plot._canvas import style_lock

Arguments = ParamSpec("Arguments")


def legible(draw: Callable[Arguments, Axes]) -> Callable[Arguments, Axes]:
    """Let each text of a figure fall back on installed fonts that have its letters."""

    @functools.wraps(draw)
    def drawing(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Axes:
        with style_lock:
            ax = draw(*arguments, **keywords)
            for text in ax.findobj(Text):
                if not text.get_text().isascii():
                    own = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
                    lacking = [c for c in text.get_text() if not own.get_char_index(ord(c))]
                    spare = dict.fromkeys(filter(None, map(_family_with, lacking)))
                    text.set_fontfamily([*text.get_fontfamily(), *spare])
        return ax

    return drawing


@functools.cache
def _family_with(letter: str) -> str | None:
    for entry in font_manager.fontManager.ttflist:
        # The font of last resort has a box for every letter.
        if entry.style == "normal" and not entry.name.startswith("Last Resort"):
            try:
                if font_manager.get_font(entry.fname).get_char_index(ord(letter)):
                    return entry.name
            except (OSError, RuntimeError):
                continue
    return None
