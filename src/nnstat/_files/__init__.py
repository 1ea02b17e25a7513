"""Whole-or-nothing writes and the array container of model files."""
