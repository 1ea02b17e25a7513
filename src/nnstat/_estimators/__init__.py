"""The scikit-learn classes: each validates, encodes and calls one engine."""
