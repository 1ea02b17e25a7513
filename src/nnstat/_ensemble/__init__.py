"""Folds, members and the automatic choices."""
