"""L-BFGS against scikit-learn and R's nnet, and what each option adds to an epoch. One thread."""

import copy
import functools
import shutil
import subprocess
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import neural_network

import nnstat
from benchmarks.timing import interleaved, machine, print_table, restart_on_one_core
from benchmarks.training import CASES, make_data
from benchmarks.training_peers import Case

UNITS, ALPHA, SEEDS = 10, 0.01, range(9)

NNET = """
d <- as.matrix(read.csv("{path}", header = FALSE)); set.seed({seed})
time <- system.time(fit <- nnet::nnet(d[, -ncol(d)], d[, ncol(d)], size = {units}, linout = TRUE,
                                      decay = {alpha}, maxit = 200, trace = FALSE))
cat(time[["elapsed"]], fit$value / 2)
"""


def objective(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    (first, second), biases = model.coefs_, model.intercepts_
    residuals = (np.tanh(X @ first + biases[0]) @ second + biases[1])[:, 0] - y
    return 0.5 * (residuals @ residuals + ALPHA * (np.vdot(first, first) + np.vdot(second, second)))


def with_nnet(X: np.ndarray, y: np.ndarray, seed: int) -> list[str]:
    """Its seconds and objective. It has logistic units, and penalises biases too."""
    if not shutil.which("Rscript"):
        return ["not installed", ""]
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder) / "rows.csv", np.column_stack([X, y]), delimiter=",")
        script = NNET.format(path=path.as_posix(), seed=seed, units=UNITS, alpha=ALPHA)
        done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
    return [f"{float(word):.4g}" for word in done.stdout.split()] or ["not installed", ""]


def race_to_objective() -> None:
    """From the same weights, nnstat is timed until it matches scikit-learn's 200 iterations."""
    X, y = (array.astype(float) for array in make_data(Case((8, 1), 0, 0), 2000))
    rows, ratios = [], []
    for seed in SEEDS:
        shared = {"activation": "tanh", "solver": "lbfgs", "alpha": ALPHA, "random_state": seed}
        start = neural_network.MLPRegressor(hidden_layer_sizes=UNITS, max_iter=1, **shared).fit(
            X, y
        )

        def theirs(start: Any = start) -> Any:
            return copy.deepcopy(start).set_params(warm_start=True, max_iter=200).fit(X, y)

        def ours(iterations: int, start: Any = start, shared: Any = shared) -> Any:
            model = nnstat.MLPRegressor.from_weights(
                start.coefs_, start.intercepts_, activation="tanh"
            )
            return model.set_params(warm_start=True, tol=0, max_iter=iterations, **shared).fit(X, y)

        goal = objective(theirs(), X, y)
        reached = np.flatnonzero(np.array(ours(2000).loss_curve_) * len(y) <= goal)
        needed = int(reached[0]) + 1 if len(reached) else 2000
        times = interleaved({"ours": functools.partial(ours, needed), "peer": theirs}, 5)
        ratios.append(times["peer"][0] / times["ours"][0] if len(reached) else 0)
        cells = [f"{times['peer'][0]:.3f}", f"{goal:.2f}", f"{times['ours'][0]:.4f}"]
        cells += [f"{objective(times['ours'][1], X, y):.2f}", needed, f"{ratios[-1]:.1f}"]
        rows.append([seed, *cells, *with_nnet(X, y, seed)])
    titles = ["seed", "scikit-learn s", "objective", "nnstat s", "objective", "iterations", "ratio"]
    print_table([*titles, "nnet s", "objective"], rows)
    print(f"Median: {np.median(ratios):.1f} times as fast as scikit-learn.")


def cost_of_options() -> None:
    rows = []
    for case in CASES:
        X, y = make_data(case._replace(widths=(*case.widths[:-1], 1)))
        widths, generator = (*case.widths[:-1], 1), np.random.default_rng(0)
        shared = {
            "hidden_layer_sizes": widths[1:-1],
            "activation": "relu",
            "solver": "adam",
            "alpha": 0.1,
            "batch_size": case.batch,
            "max_iter": case.epochs // 2,
            "n_iter_no_change": case.epochs,
            "n_jobs": 1,
        }
        options: dict[str, dict[str, Any]] = {
            "plain": {},
            "masks": {"masks": [generator.random(shape) < 0.7 for shape in pairwise(widths)]},
            "dropout": {"dropout": 0.2},
            "decay per layer": {"alpha": np.linspace(0.1, 1, len(widths) - 1)},
        }
        models = {name: nnstat.MLPRegressor(**shared | extra) for name, extra in options.items()}
        models["5-component mixture"] = nnstat.MDNRegressor(n_components=5, **shared)
        fits = {name: functools.partial(model.fit, X, y) for name, model in models.items()}
        interleaved(
            {name: functools.partial(m.fit, X[:99], y[:99]) for name, m in models.items()}, 1
        )
        plain, *others = (seconds for seconds, _ in interleaved(fits, 5).values())
        rows.append(["-".join(map(str, widths)), *(f"{seconds / plain:.2f}" for seconds in others)])
    print("Time of a fit, as a multiple of the plain one's:")
    print_table(["network", *list(models)[1:]], rows)


if __name__ == "__main__":
    restart_on_one_core()
    warnings.simplefilter("ignore")
    print(machine())
    race_to_objective()
    cost_of_options()
