"""Compiled loops of the perceptron and the support vector machines."""
