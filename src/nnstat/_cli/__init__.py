"""The command line.

Commands import the library only when they run, so that `nnstat --help` is instant.
"""

import gc
import os
import sys

from nnstat._cli.interrupts import answer_interrupts
from nnstat._cli.streams import open_standard_streams

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
"""Imports make a great many objects that all live to the end, so searching them is waste."""


def main() -> None:
    open_standard_streams()
    answer_interrupts()
    # or Numba sends the terminal an escape sequence at exit, after the results
    os.environ.setdefault("NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    from nnstat._cli.app import run

    status = run(sys.argv[1:])
    gc.freeze()  # or Python would search every object for cycles again as it exits
    sys.exit(status)
