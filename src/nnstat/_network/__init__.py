"""The network engine: architecture, heads, penalties and solvers."""
