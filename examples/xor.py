"""XOR needs a hidden layer: a network built by hand, and one that is learned."""

import numpy as np
from frame import panels, save

from nnstat import MLPClassifier, plot

X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]

# One hidden unit is AND and the other NOR. The output is on when both are off.
by_hand = MLPClassifier.from_weights(
    coefs=[[[20, -30], [20, -30]], [[-20], [-20]]],
    intercepts=[[-30, 20], [10]],
    activation="logistic",
)
learned = MLPClassifier(2, activation="tanh", alpha=1e-3, n_init=10, random_state=0).fit(X, y)
print("by hand:", by_hand.predict(X), " learned:", learned.predict(X))

left, middle, right = panels(3)
plot.network(by_hand, ax=left).set_title("Weights set by hand")
plot.boundary(by_hand, X, y, ax=middle).set_title("Their decisions")
plot.boundary(learned, X, y, ax=right).set_title("Learned, best of ten starts")
save("xor")
