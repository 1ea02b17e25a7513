"""The record of all that is fitted, and prediction from it. Nothing here imports scikit-learn.

`record.Model` is the same for every estimator. What is particular to an engine is its predictor.
"""
