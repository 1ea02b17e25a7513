"""One hidden layer comes as close to a continuous function as its width allows."""

import numpy as np
from frame import SMALL, panels, save

from nnstat import MLPRegressor

x = np.linspace(-1, 1, 100 if SMALL else 400)[:, None]
y = np.sin(9 * x[:, 0]) * np.exp(x[:, 0]) + np.abs(x[:, 0])
widths = (1, 3, 8) if SMALL else (1, 2, 3, 5, 8, 16, 32)

left, right = panels(2)
left.plot(x, y, color="0.8", linewidth=5, label="function")
errors = []
for width in widths:
    model = MLPRegressor(width, activation="tanh", alpha=1e-7, tol=1e-7, n_init=4, random_state=0)
    fitted = model.fit(x, y).predict(x)
    errors.append(np.sqrt(np.mean((fitted - y) ** 2)))
    print(f"width {width}: RMSE {errors[-1]:.4f}")
    if width in (1, 3, 8):
        left.plot(x, fitted, label=f"width {width}")
left.legend(frameon=False)
left.set(xlabel="x", ylabel="y")
right.loglog(widths, errors, "o-")
right.set_xticks(widths, map(str, widths), minor=False)
right.set(xlabel="hidden units", ylabel="RMSE")
save("width")
