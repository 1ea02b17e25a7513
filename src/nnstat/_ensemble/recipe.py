"""The members' sizes and schedules, as functions of the table's size and the effort."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nnstat._network.stochastic import Steps


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...] = (128, 128)
    activation: str = "silu"
    number_size: int = 4
    """Learned values for each numeric column."""
    category_size: int = 6
    gain: float = 1.0
    """How freely a numeric embedding learns, beside the weights."""
    roughness: float = 0.7
    """The standard deviation of its random walk at the start."""
    embedding_alpha: float = 1.0
    rate: float = 0.01
    shrinkage: float = 0.05
    thinning: float = 0.0
    dropout: float = 0.1
    length: float = 1.0
    """A factor on the epochs."""

    def steps(self, n_rows: int) -> Steps:
        batch = int(np.clip(n_rows // 8, 16, 256))
        n_batches = math.ceil(n_rows / batch)
        batch = min(n_rows, math.ceil(n_rows / n_batches / 16) * 16)
        # Small tables need enough steps, and large ones see enough rows in fewer epochs.
        epochs = max(60 * min(1, 16_000 / n_rows) ** 0.6, min(3000 / n_batches, 400))
        epochs = max(1, round(self.length * epochs))
        look_every = max(1, epochs // 50)
        return Steps(
            "adam",
            epochs,
            batch,
            self.rate,
            memory=0.95,
            dropout=self.dropout,
            patience=max(4, 0.2 * epochs / look_every),
            warm_up=0.05,
            shrinkage=self.shrinkage,
            thinning=self.thinning,
            longest=1.0,
            averaging=0.03 * epochs * n_batches,
            look_every=look_every,
        )


@dataclass(frozen=True)
class Menu:
    recipes: tuple[Recipe, ...]
    most_kept: int = 1
    """How many recipes may be blended."""
    care: float = 1.0
    """A factor on the rows that the recipes are compared on."""
    repeats: int = 2
    """How many members of one recipe hold each row out. Calibration needs two."""
    most_knots: int = 64
    most_indicators: int = 8
    components: int = 3
    mean_pull: float = 10.0


def menu_for(effort: str, n_rows: int, n_columns: int) -> Menu:
    size = 4 if n_columns <= 24 else 2
    sharp = Recipe(number_size=size, gain=1.5)
    smooth = Recipe(number_size=size, gain=0.15, roughness=0.3)
    if effort == "fast":
        return Menu((Recipe((64, 64), number_size=2, gain=0.6, roughness=0.5, length=0.4),))
    return Menu((sharp, smooth), most_kept=2 if n_rows <= 2500 else 1)
