"""The whole `fit` call against scikit-learn, PyTorch and JAX: one thread, float32, ReLU, Adam."""

import argparse
from itertools import pairwise

import numpy as np
from scipy.special import log_softmax

from benchmarks import training_peers as peers
from benchmarks.peak import spin
from benchmarks.timing import interleaved, machine, print_table, restart_on_one_core
from benchmarks.training_peers import Case, Layers

ROWS = 20_000
CASES = (
    Case((8, 50, 1), 32, 20),
    Case((32, 128, 128, 1), 256, 20),
    Case((64, 256, 256, 256, 10), 256, 5),
)
_SQUARE = np.ones((1536, 1536), np.float32)
PEERS = {"scikit-learn": peers.with_sklearn, "PyTorch": peers.with_torch, "JAX": peers.with_jax}


def make_data(case: Case, n_rows: int = ROWS) -> tuple[np.ndarray, np.ndarray]:
    """A random tanh network plus noise, standardised so that all libraries see the same data."""
    generator, n_inputs = np.random.default_rng(1), case.widths[0]
    X = generator.normal(size=(n_rows, n_inputs))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    signal = np.tanh(X @ generator.normal(0, 1.5 / n_inputs**0.5, (n_inputs, 16)))
    signal = signal @ generator.normal(size=(16, case.widths[-1]))
    signal += 0.4 * signal.std() * generator.normal(size=signal.shape)
    if case.classifies:
        return X.astype(np.float32), signal.argmax(axis=1)
    return X.astype(np.float32), ((signal[:, 0] - signal.mean()) / signal.std()).astype(np.float32)


def training_loss(layers: Layers, X: np.ndarray, y: np.ndarray) -> float:
    for weights, biases in layers[:-1]:
        X = np.maximum(X @ weights + biases, 0)
    a = X @ layers[-1][0] + layers[-1][1]
    if a.shape[1] == 1:
        return 0.5 * float(np.mean((a[:, 0] - y) ** 2))
    return -float(log_softmax(a, axis=1)[np.arange(len(y)), y].mean())


def gigaflops(case: Case) -> float:
    """Of the matrix products: forward, the weights' gradients, and δ for all but the inputs."""
    sizes = [a * b for a, b in pairwise(case.widths)]
    return 2 * (3 * sum(sizes) - sizes[0]) * ROWS * case.epochs / 1e9


def sgemm() -> int:
    """Returns the operations of one product."""
    np.matmul(_SQUARE, _SQUARE)
    return 2 * len(_SQUARE) ** 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    options = parser.parse_args()
    restart_on_one_core()
    speeds, losses = [], []
    spin()
    for case in CASES:
        X, y = make_data(case)
        makers = {"nnstat": peers.with_nnstat} | {name: PEERS[name] for name in options.peers}
        fits = {name: make(case, X, y) for name, make in makers.items()}
        interleaved({name: fits[name] for name in fits.keys() & {"nnstat", "JAX"}}, 1)  # compiles
        results = interleaved(fits | {"sgemm": sgemm, "peak": spin}, options.rounds)
        limits = [flops / seconds / 1e9 for seconds, flops in map(results.pop, ("sgemm", "peak"))]
        ours, name = results["nnstat"][0], "-".join(map(str, case.widths))
        ratios = [f"{results[peer][0] / ours:.2f}" for peer in options.peers]
        speed = gigaflops(case) / ours
        shares = [f"{speed / limit:.0%}" for limit in limits]
        speeds.append([name, case.batch, case.epochs, f"{speed:.0f}", *shares, *ratios])
        losses.append(
            [name, *(f"{training_loss(found, X, y):.4f}" for _, found in results.values())]
        )
    print(f"{machine()}. Times as fast as each peer:")
    print_table(
        ["network", "batch", "epochs", "GFLOP/s", "of sgemm", "of the peak", *options.peers], speeds
    )
    print("Final training loss:")
    print_table(["network", "nnstat", *options.peers], losses)


if __name__ == "__main__":
    main()
