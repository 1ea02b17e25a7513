"""The parts of `compare_commits.py`, whose docstring is the manual."""
