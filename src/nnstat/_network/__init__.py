"""The network engine: architecture, penalties and solvers."""
