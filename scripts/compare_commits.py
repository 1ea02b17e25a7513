"""Check that two commits of nnstat give the same results, bit for bit.

    python scripts/compare_commits.py OLD [NEW] [--only PATTERN] [--cache FOLDER] [--numbers]
    python scripts/compare_commits.py OLD [NEW] --times [--rounds N] [--only PATTERN]

OLD and NEW are git revisions, and NEW defaults to the working tree. Each side's `src` runs the
same seeded cases, those of the working tree, in a process of its own. The cases use only the public
API and the command line. The model files that they load are those of OLD's tests. Results depend on
the processor and the libraries, so both sides run here, with this interpreter and the `test` extra.

What is found comes under three headings:

    crashes   a case raised an exception that it did not ask for, on either side
    numbers   an array's type, shape or bytes; a label or a name; which attributes exist; an exit
              status; the class of a warning or an error; the numbers within a text
    wording   any other change to a text: a message, a note, printed output or a report

The exit status is 1 if anything is found. With `--numbers`, wording is shown but does not count.
A text whose numbers change is under both headings, and the second shows the line. Times, sizes of
memory, addresses, temporary paths and the note about compiling are first taken out of every text,
by the patterns in `comparison/record.py`. A commit compared with itself is run twice, which shows
whether the cases are repeatable.

nnstat compiles its kernels anew for each copy of its source, which takes minutes. `--cache FOLDER`
keeps a commit's source, kernels and results, so that a later run executes only the working tree.
A kept result is used while the case's code, the model files and the libraries are unchanged. The
results are pickles, so the folder should be your own.

`--times` compares speed instead. After one run to warm up, the sides take turns at each case, and
the least time of each is shown with the ratio of NEW to OLD.

To add a case, write a public function of a `Record` in a module of `comparison/cases`. It is named
`module.function`, and runs in an empty folder. `--list` shows the names.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from comparison.cases import CASES
from comparison.differences import Findings
from comparison.sides import Side, commit_of, extract_model_files


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("old", metavar="OLD", help="a git revision")
    add("new", metavar="NEW", nargs="?", help="a git revision; by default the working tree")
    add("--only", metavar="PATTERN", default="", help="a regular expression for the cases' names")
    add("--list", action="store_true", help="show the cases' names, and run nothing")
    add("--cache", metavar="FOLDER", type=Path, help="keep the results of commits here")
    add("--numbers", action="store_true", help="do not fail for differences in wording")
    add("--most", metavar="N", type=int, default=8, help="differences shown for a case (8)")
    add("--times", action="store_true", help="compare speed instead of results")
    add("--rounds", metavar="N", type=int, default=3, help="timed runs of each side (3)")
    return parser.parse_args()


def compare_results(old: Side, new: Side, names: Sequence[str]) -> Findings:
    findings = Findings()
    for name in names:
        before = old.results(name)
        after = new.run(name) if new.commit == old.commit else new.results(name)
        verdict = findings.add(name, before, after)
        print(f"{name:32}{after.seconds:6.1f} s  {verdict}", flush=True)
    return findings


def compare_times(old: Side, new: Side, names: Sequence[str], rounds: int) -> bool:
    """Print a table of times, and tell whether every case ran to its end."""
    print(f"{'seconds':32}{'old':>8}{'new':>8}{'ratio':>8}")
    totals, is_whole = dict.fromkeys((old, new), 0.0), True
    for name in names:
        if crashes := [crash for side in (old, new) for crash in side.run(name).crashes]:
            print(f"{name} crashed: {crashes[0]}")
            is_whole = False
            continue
        least = dict.fromkeys((old, new), float("inf"))
        for turn in range(rounds):
            for side in (new, old) if turn % 2 else (old, new):
                least[side] = min(least[side], side.run(name).seconds)
        totals = {side: totals[side] + least[side] for side in totals}
        print_times(name, least[old], least[new])
    if totals[old]:
        print_times("all", totals[old], totals[new])
    return is_whole


def print_times(name: str, old: float, new: float) -> None:
    print(f"{name:32}{old:8.2f}{new:8.2f}{new / old:8.2f}", flush=True)


def main() -> int:
    arguments = parse_arguments()
    names = [name for name in CASES if re.search(arguments.only, name)]
    if not names:
        sys.exit(f"No case matches {arguments.only!r}. Choose from: {', '.join(CASES)}.")
    if arguments.list:
        print(*names, sep="\n")
        return 0
    old_commit = commit_of(arguments.old)
    new_commit = commit_of(arguments.new) if arguments.new else None
    with tempfile.TemporaryDirectory(prefix="nnstat-compare-") as scratch:
        model_files = extract_model_files(old_commit, Path(scratch, "models"))
        cache = arguments.cache.resolve() if arguments.cache else None
        with (
            closing(Side(old_commit, model_files, Path(scratch), cache)) as old,
            closing(Side(new_commit, model_files, Path(scratch), cache)) as new,
        ):
            if arguments.times:
                return 0 if compare_times(old, new, names, max(1, arguments.rounds)) else 1
            findings = compare_results(old, new, names)
    print(findings.account(arguments.most))
    fails_on_wording = findings.wording and not arguments.numbers
    return 1 if findings.crashes or findings.numbers or fails_on_wording else 0


if __name__ == "__main__":
    sys.exit(main())
