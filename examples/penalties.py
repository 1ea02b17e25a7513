"""Decay shrinks a fit toward a constant. Curvature straightens it toward a line."""

import numpy as np
from frame import SMALL, panels, save

from nnstat import MLPRegressor

rng = np.random.default_rng(0)
x = rng.uniform(-2, 2, (80, 1))
y = 0.6 * x[:, 0] + np.sin(3 * x[:, 0]) + 0.4 * rng.normal(size=80)
grid = np.linspace(-2, 2, 200)[:, None]

strengths = {"alpha": (1e-4, 0.05, 100), "curvature": (0, 1, 1e5)}
for ax, (name, values) in zip(panels(2), strengths.items(), strict=True):
    ax.scatter(x, y, 8, "0.6")
    for value in values:
        model = MLPRegressor(12, activation="tanh", alpha=0.01, random_state=0)
        model.set_params(max_iter=50 if SMALL else 2000, **{name: value}).fit(x, y)
        ax.plot(grid, model.predict(grid), label=f"{name}={value:g}")
    ax.legend(frameon=False)
    ax.set(xlabel="x", ylabel="y", ylim=(-3, 3.5))
save("penalties")
