"""A network that grows with the rows, under a bound on its output weights, finds the truth."""

import numpy as np
from frame import SMALL, panels, save

from nnstat import theory


def truth(x):
    return np.sin(4 * x[:, 0]) + 2 * np.abs(x[:, 0] - 0.3)


rng, grid = np.random.default_rng(0), np.linspace(-1, 1, 500)[:, None]
sizes, errors = (50, 200) if SMALL else (200, 2000, 20_000), []

left, right = panels(2)
left.plot(grid, truth(grid), color="0.8", linewidth=5, label="truth")
for n in sizes:
    x = rng.uniform(-1, 1, (n, 1))
    model = theory.sieve_regressor(n).set_params(random_state=0, tol=1e-5)
    fitted = model.fit(x, truth(x) + 0.5 * rng.normal(size=n)).predict(grid)
    errors.append(np.mean((fitted - truth(grid)) ** 2))
    print(f"{n} rows, {model.hidden_layer_sizes[0]} units: squared error {errors[-1]:.4f}")
    left.plot(grid, fitted, linewidth=1, label=f"{n:,} rows")
left.legend(frameon=False)
left.set(xlabel="x", ylabel="y")
right.loglog(sizes, errors, "o-")
right.set(xlabel="rows", ylabel="mean squared distance from the truth")
save("consistency")
