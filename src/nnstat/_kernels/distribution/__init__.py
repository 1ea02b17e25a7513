"""Loops over the components of Gaussian mixtures."""
