"""The command line.

Commands import the library only when they run, so that `nnstat --help` is instant.
"""

import sys

from nnstat._cli.interrupts import answer_interrupts


def main() -> None:
    answer_interrupts()

    from nnstat._cli.app import run

    sys.exit(run(sys.argv[1:]))
