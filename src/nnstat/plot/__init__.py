"""Figures. Each function draws on `ax`, or on a new figure, and returns the axes."""

from nnstat.plot._boundary import boundary
from nnstat.plot._calibration import calibration
from nnstat.plot._density import density
from nnstat.plot._effect import effect
from nnstat.plot._importance import importance
from nnstat.plot._loss import loss
from nnstat.plot._network import network
from nnstat.plot._residuals import residuals

__all__ = [
    "boundary",
    "calibration",
    "density",
    "effect",
    "importance",
    "loss",
    "network",
    "residuals",
]
