"""Different starts end at different minima. `n_init` runs many, and keeps the lowest."""

import numpy as np
from frame import SMALL, panels, save

from nnstat import MLPRegressor

rng = np.random.default_rng(0)
x = np.sort(rng.uniform(-3, 3, 120))[:, None]
y = np.sin(3 * x[:, 0]) + 0.15 * rng.normal(size=120)
settings = {"hidden_layer_sizes": 4, "activation": "tanh", "alpha": 1e-3}

left, right = panels(2)
left.scatter(x, y, 8, "0.6")
for seed in range(6):
    single = MLPRegressor(random_state=seed, **settings).fit(x, y)
    left.plot(x, single.predict(x), color="C1", linewidth=0.8, label=None if seed else "one start")
best = MLPRegressor(n_init=5 if SMALL else 50, random_state=0, **settings).fit(x, y)
left.plot(x, best.predict(x), color="C0", linewidth=2, label=f"best of {best.n_init}")
left.legend(frameon=False, ncols=2, loc="lower center")
left.set(xlabel="x", ylabel="y", ylim=(-1.9, 1.5))
right.plot(np.arange(best.n_init) + 1, np.sort(best.init_objectives_), "o", markersize=3)
right.set(xlabel="start, in order of its result", ylabel="objective")
print(f"objectives from {best.objective_:.2f} to {best.init_objectives_.max():.2f}")
save("local_minima")
