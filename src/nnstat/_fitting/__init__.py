"""From settings and a `Dataset` to a `Model`: one module for each engine.

Each learns the encoding, codes the rows, calls its engine, and returns the record of the fit.
"""
