"""Compiled loops of the least-squares support vector machine."""
