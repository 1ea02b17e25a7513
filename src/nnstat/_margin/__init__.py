"""The perceptron, the dual solver, the linear solver and kernel functions."""
