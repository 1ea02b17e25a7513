"""Using a fitted model, beside CatBoost on one thread: one row, a batch, and a whole command.

python -m benchmarks.serving --data FOLDER [--tables adult abalone]
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

import nnstat
from benchmarks.suite import ensemble
from benchmarks.suite_tables import catboost, split, suite
from benchmarks.timing import interleaved, machine, print_table

_CALLS, _COMMAND_ROWS, _ROUNDS = 300, 100, 5
_SCRIPT = """
import sys, catboost, pandas
model = getattr(catboost, sys.argv[1])().load_model(sys.argv[2])
answer = getattr(model, sys.argv[4])(pandas.read_csv(sys.argv[3], keep_default_na=False))
print(pandas.DataFrame(answer).to_csv())
"""


def speed(ours, theirs, calls: int = 1) -> str:
    """CatBoost's time over ours."""
    runs = [lambda run=run: [run() for _ in range(calls)] for run in (ours, theirs)]
    ours(), theirs()
    (own, _), (other, _) = interleaved(dict(enumerate(runs)), _ROUNDS).values()
    return f"{other / own:.2f}"


def commands(model, peer, method: str, rows: pd.DataFrame) -> str:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, table = (str(Path(folder, name)) for name in ("ours", "theirs", "rows.csv"))
        nnstat.save(model, ours)
        peer.save_model(theirs)
        rows.to_csv(table, index=False)
        lines = (
            [sys.executable, "-m", "nnstat", "predict", ours, table],
            [sys.executable, "-c", _SCRIPT, type(peer).__name__, theirs, table, method],
        )
        return speed(*(partial(subprocess.run, a, check=True, capture_output=True) for a in lines))


def measure(table: pd.DataFrame, classifies: bool) -> list[str]:
    data, method = split(table, classifies, 0), "predict_proba" if classifies else "predict"
    (model, same), (peer, prepare) = ensemble(data, 2), catboost(data, 2)
    student = nnstat.distill(model, data.X, random_state=0)
    ours, small = (getattr(each.set_params(n_jobs=1), method) for each in (model, student))
    theirs, whole = partial(getattr(peer, method), thread_count=1), data.X.dropna()
    row, prepared = whole.iloc[:1].to_dict("records")[0], prepare(data.X)
    return [
        speed(partial(ours, row), partial(theirs, list(row.values())), _CALLS),
        speed(partial(small, row), partial(theirs, list(row.values())), _CALLS),
        speed(partial(small, data.X), partial(theirs, prepared), 3),
        f"{data.error(student, same) / data.error(model, same):.3f}",
        commands(model, peer, method, whole.head(_COMMAND_ROWS)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds the folder tabular")
    parser.add_argument("--tables", nargs="+", default=["adult", "churn", "diamonds", "magic"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    compileall.compile_dir(Path(nnstat.__file__).parent, quiet=1)  # as an installed peer's is
    tasks, folder = suite(options.data), options.data / "tabular"
    rows = [[n, *measure(pd.read_csv(folder / f"{n}.csv.gz"), tasks[n])] for n in options.tables]
    print(f"{machine()}. Speeds as multiples of CatBoost's:")
    titles = "one row", "one row, distilled", "batch, distilled", "its error over the teacher's"
    print_table(["table", *titles, "`nnstat predict`"], rows)


if __name__ == "__main__":
    main()
