"""Estimators to and from model files."""
