"""The command line.

Commands import the library only when they run, so that `nnstat --help` is instant.
"""

import gc
import sys

from nnstat._cli.interrupts import answer_interrupts
from nnstat._cli.startup import collect_garbage_rarely


def main() -> None:
    answer_interrupts()
    collect_garbage_rarely()

    from nnstat._cli.app import run

    status = run(sys.argv[1:])
    gc.freeze()  # or Python would search every object for cycles again as it exits
    sys.exit(status)
