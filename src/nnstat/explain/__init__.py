"""What a fitted model has learned, in the user's own columns and units."""

from nnstat.explain._contributions import contributions
from nnstat.explain._effects import effect
from nnstat.explain._importance import importance
from nnstat.explain._interactions import interactions

__all__ = ["contributions", "effect", "importance", "interactions"]
