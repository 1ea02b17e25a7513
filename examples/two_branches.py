"""Where one input has several outcomes the mean is no answer, and a mixture is."""

import numpy as np
from frame import SMALL, panels, save

from nnstat import MDNRegressor, plot

rng = np.random.default_rng(0)
y = rng.uniform(0, 1, 600 if SMALL else 3000)
x = (y + 0.3 * np.sin(2 * np.pi * y) + 0.04 * rng.normal(size=len(y)))[:, None]
train, test = slice(len(y) // 3), slice(len(y) // 3, None)

model = MDNRegressor(random_state=0).fit(x[train], y[train])
print(f"{model.n_components_} components, hidden layers {model.hidden_layer_sizes_}")

left, middle, right = panels(3)
plot.density(model, x[train], y[train], ax=left)
plot.density(model, [[0.2], [0.5]], ax=middle).set_title("At x0 = 0.2 and 0.5")
plot.calibration(model, x[test], y[test], ax=right)
save("two_branches")
