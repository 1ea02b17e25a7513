"""The same network and Adam in each library. Every `fit` returns the trained (weights, biases)."""

import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

Layers = list[tuple[np.ndarray, np.ndarray]]
Fit = Callable[[], Layers]

RATE = 0.001


class Case(NamedTuple):
    widths: tuple[int, ...]
    batch: int
    epochs: int

    @property
    def classifies(self) -> bool:
        return self.widths[-1] > 1


def _like_sklearn(module: Any, case: Case, X: np.ndarray, y: np.ndarray, **extra: Any) -> Fit:
    def fit() -> Layers:
        model = (module.MLPClassifier if case.classifies else module.MLPRegressor)(
            hidden_layer_sizes=case.widths[1:-1],
            activation="relu",
            solver="adam",
            alpha=0.0,
            batch_size=case.batch,
            learning_rate="constant",
            learning_rate_init=RATE,
            max_iter=case.epochs,
            early_stopping=False,
            n_iter_no_change=case.epochs + 1,
            random_state=0,
            **extra,
        )
        with warnings.catch_warnings(action="ignore"):
            model.fit(X, y)
        assert model.n_iter_ == case.epochs and model.coefs_[0].dtype == np.float32
        return list(zip(model.coefs_, model.intercepts_, strict=True))

    return fit


def with_nnstat(case: Case, X: np.ndarray, y: np.ndarray, **extra: Any) -> Fit:
    import nnstat

    return _like_sklearn(nnstat, case, X, y, n_jobs=1, **extra)


def with_sklearn(case: Case, X: np.ndarray, y: np.ndarray) -> Fit:
    from sklearn import neural_network

    return _like_sklearn(neural_network, case, X, y)


def _glorot(case: Case) -> Layers:
    generator = np.random.default_rng(0)

    def draw(shape: Any, fan: int) -> np.ndarray:
        return (generator.uniform(-1, 1, shape) * np.sqrt(6 / fan)).astype(np.float32)

    return [(draw((a, b), a + b), draw(b, a + b)) for a, b in pairwise(case.widths)]


def with_torch(case: Case, X: np.ndarray, y: np.ndarray) -> Fit:
    """Fused Adam, and slices of one shuffled tensor in place of a DataLoader."""
    import torch
    from torch.nn import functional

    torch.set_num_threads(1)

    def fit() -> Layers:
        torch.manual_seed(0)
        layers = [
            (torch.tensor(w.T.copy(), requires_grad=True), torch.tensor(b, requires_grad=True))
            for w, b in _glorot(case)
        ]
        adam = torch.optim.Adam([p for layer in layers for p in layer], RATE, fused=True)
        inputs, targets = torch.from_numpy(X), torch.from_numpy(y)
        for _ in range(case.epochs):
            order = torch.randperm(len(X))
            batches = inputs[order].split(case.batch), targets[order].split(case.batch)
            for z, t in zip(*batches, strict=True):
                for layer in layers[:-1]:
                    z = functional.linear(z, *layer).relu_()
                a = functional.linear(z, *layers[-1])
                loss = (
                    functional.cross_entropy(a, t)
                    if case.classifies
                    else functional.mse_loss(a[:, 0], t)
                )
                adam.zero_grad()
                loss.backward()
                adam.step()
        return [(w.detach().numpy().T, b.detach().numpy()) for w, b in layers]

    return fit


def with_jax(case: Case, X: np.ndarray, y: np.ndarray) -> Fit:
    """A whole epoch under `jit` and `scan`. It skips the rows of the last, partial batch."""
    import jax
    import jax.numpy as jnp

    def loss(layers: Any, z: Any, t: Any) -> Any:
        for w, b in layers[:-1]:
            z = jax.nn.relu(z @ w + b)
        a = z @ layers[-1][0] + layers[-1][1]
        if case.classifies:
            return -jnp.mean(jnp.sum(jax.nn.log_softmax(a) * jax.nn.one_hot(t, a.shape[1]), axis=1))
        return 0.5 * jnp.mean((a[:, 0] - t) ** 2)

    def step(state: Any, batch: Any) -> Any:
        layers, first, second, count = state
        gradient, count = jax.grad(loss)(layers, *batch), count + 1
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
        rate = RATE * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        layers = jax.tree.map(
            lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8), layers, first, second
        )
        return (layers, first, second, count), None

    @jax.jit
    def epoch(state: Any, inputs: Any, targets: Any, order: Any) -> Any:
        return jax.lax.scan(step, state, (inputs[order], targets[order]))[0]

    def fit() -> Layers:
        generator, layers = np.random.default_rng(0), jax.tree.map(jnp.asarray, _glorot(case))
        zeros = jax.tree.map(jnp.zeros_like, layers)
        state, inputs, targets = (
            (layers, zeros, zeros, jnp.float32(0)),
            jnp.asarray(X),
            jnp.asarray(y),
        )
        for _ in range(case.epochs):
            order = generator.permutation(len(X))[: len(X) - len(X) % case.batch]
            state = epoch(state, inputs, targets, order.reshape(-1, case.batch))
        return [(np.asarray(w), np.asarray(b)) for w, b in state[0]]

    return fit
