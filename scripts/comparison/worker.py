"""The process of one side. It reads a case's name from each line, and writes back its results."""

import contextlib
import faulthandler
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path

import nnstat
from comparison.cases import CASES
from comparison.record import Record, Results

_PATIENCE_SECONDS = 900


def run(name: str, model_files: Path) -> Results:
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder, contextlib.chdir(folder):
        record, began = Record(model_files), time.perf_counter()
        with record.step(""):
            CASES[name](record)
        record.results.seconds = time.perf_counter() - began
    return record.results


def main() -> None:
    source, model_files = map(Path, sys.argv[1:])
    if not Path(nnstat.__file__).is_relative_to(source):
        sys.exit(f"nnstat was imported from {nnstat.__file__}, and not from {source}.")
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # What a case prints must not get among the replies.
        faulthandler.enable()
        for line in sys.stdin:
            faulthandler.dump_traceback_later(_PATIENCE_SECONDS, exit=True)
            results = run(line.strip(), model_files)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(results, replies)
            replies.flush()


if __name__ == "__main__":
    main()
