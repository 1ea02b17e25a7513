"""Passes over a table of numbers."""
