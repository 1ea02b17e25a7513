"""Confidence bands, average effects and tests for a fitted network or ensemble."""

from nnstat.inference._inference import Inference, infer

__all__ = ["Inference", "infer"]
