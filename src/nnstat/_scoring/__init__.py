"""Scoring a model on held-out rows, beside a constant and a linear model."""
