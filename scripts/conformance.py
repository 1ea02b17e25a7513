"""Run the installed scikit-learn's own tests of its networks and machines on nnstat's classes.

The wording of messages is ignored. `conformance.toml` gives the reason for each test that fails.
The run fails if any other does, or if too few pass.
"""

import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

import pytest
import sklearn
from sklearn import linear_model, neural_network, svm

import nnstat

FILES = (
    "neural_network/tests/test_mlp.py",
    "svm/tests/test_svm.py",
    "svm/tests/test_sparse.py",
    "linear_model/tests/test_perceptron.py",
)
SWAPPED = {
    neural_network: "MLPClassifier MLPRegressor",
    svm: "SVC SVR NuSVC NuSVR OneClassSVM LinearSVC LinearSVR",
    linear_model: "Perceptron",
}
FEWEST_PASSES = 305


def without_wording(check):
    return lambda *arguments, match=None, **options: check(*arguments, **options)


class Swap:
    def __init__(self):
        self.outcomes = {}

    def pytest_configure(self):
        for module, names in SWAPPED.items():
            for name in names.split():
                setattr(module, name, getattr(nnstat, name))
        pytest.raises, pytest.warns = map(without_wording, (pytest.raises, pytest.warns))

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.outcomes[report.nodeid.rpartition("/")[2]] = report.outcome


def main():
    swap, root = Swap(), Path(sklearn.__file__).parent
    with tempfile.TemporaryDirectory() as empty:  # Keeps this project's settings out.
        (settings := Path(empty, "pytest.ini")).touch()
        options = ["-q", "--tb=no", "-rN", "--disable-warnings", "-p", "no:cacheprovider"]
        options += ["-c", str(settings), "--rootdir", str(root), *sys.argv[1:]]
        pytest.main([*options, *(str(root / name) for name in FILES)], [swap])
    reasons = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    unexplained = 0
    for test in (test for test, outcome in swap.outcomes.items() if outcome == "failed"):
        name = test.partition("[")[0].rpartition("::")[2]
        found = [why for why, tests in reasons.items() if name in tests]
        unexplained += not found
        print(f"{test}: {found[0] if found else 'UNEXPLAINED'}")
    counts = Counter(swap.outcomes.values())
    print(f"scikit-learn {sklearn.__version__}: {counts['passed']} of {counts.total()} pass.")
    if unexplained or counts["passed"] < FEWEST_PASSES:
        sys.exit(f"{unexplained} failures have no reason; {FEWEST_PASSES} tests must pass.")


if __name__ == "__main__":
    main()
