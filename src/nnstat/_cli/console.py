"""Results on standard output; notes, errors and progress on standard error."""

import json
import math
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from nnstat._cli.streams import ClosedOutput, discard_output
from nnstat._files.terminal import harmless
from nnstat._progress import Listener, listener, listening


class _Bars(Listener):
    """One bar for the task at hand, drawn only on a terminal."""

    def __init__(self) -> None:
        self._display: Any = None

    def progress(self, task: str, done: float) -> None:
        if not sys.stderr.isatty():
            return
        if self._display is None:
            from rich import progress
            from rich.console import Console

            self._display = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._display.add_task(task, total=1.001)  # a full bar would stop its clock
            self._display.start()
        self._display.update(self._display.task_ids[0], description=task, completed=done)

    def note(self, message: str) -> None:
        print(harmless(message), file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._display is not None:
            self._display.stop()
            self._display = None


@contextmanager
def session() -> Iterator[None]:
    """Draw progress, and show each warning once as a plain note."""
    shown: set[str] = set()

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            note(str(message))

    with suppress(AttributeError):
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    bars = _Bars()
    with warnings.catch_warnings(), listening(bars):
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        try:
            yield
        finally:
            bars.clear()


def clear_progress() -> None:
    if isinstance(current := listener(), _Bars):
        current.clear()


def note(message: str) -> None:
    listener().note(f"Note: {message}")


def error(message: str) -> None:
    print(f"Error: {harmless(message)}", file=sys.stderr, flush=True)


def say(*paragraphs: str) -> None:
    """Print results, with a blank line between paragraphs."""
    clear_progress()
    print(harmless("\n\n".join(filter(None, paragraphs))), flush=True)


@contextmanager
def beside_a_file(writes_one: bool = True) -> Iterator[None]:
    """Around what a command prints if its result is a file: it goes on though nobody reads."""
    try:
        yield
    except (BrokenPipeError, ClosedOutput):
        if not writes_one:
            raise
        discard_output()


def say_json(content: dict[str, Any]) -> None:
    say(json.dumps(_finite(content), indent=2, default=str))


def aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
    """An indented table. The columns at the positions `right` hold numbers."""
    rows = [[harmless(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [min(max(map(len, cells)), 40) for cells in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        pad = (str.rjust if at in right else str.ljust for at in range(len(row)))
        return "  " + "  ".join(f(c, w) for f, c, w in zip(pad, row, widths, strict=True)).rstrip()

    return "\n".join(map(line, rows))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
