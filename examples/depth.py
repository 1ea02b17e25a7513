"""At an equal number of parameters, depth wins on a function that is a composition."""

import numpy as np
from frame import SMALL, panels, save

from nnstat import MLPRegressor, theory

rng = np.random.default_rng(0)
X, X_test = rng.uniform(-1, 1, (2, 300 if SMALL else 2000, 2))


def rings(points):
    return np.cos(8 * (points**2).sum(axis=1))


grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 100)] * 2), axis=-1).reshape(-1, 2)
axes = panels(3)
axes[0].set_title("The function")
surfaces = [rings(grid)]
for ax, hidden in zip(axes[1:], [(27,), (6, 6, 6)], strict=True):
    model = MLPRegressor(hidden, activation="tanh", alpha=1e-3, n_init=4, random_state=0)
    model.set_params(max_iter=50 if SMALL else 3000).fit(X, rings(X))
    error = np.sqrt(np.mean((model.predict(X_test) - rings(X_test)) ** 2))
    ax.set_title(f"{hidden}: {theory.capacity(model).n_parameters} parameters, RMSE {error:.3f}")
    print(ax.get_title())
    surfaces.append(model.predict(grid))
for ax, surface in zip(axes, surfaces, strict=True):
    ax.imshow(surface.reshape(100, 100), "RdBu", vmin=-1.2, vmax=1.2, extent=(-1, 1, -1, 1))
save("depth")
