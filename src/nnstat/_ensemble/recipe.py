"""The members' size and training schedule, as functions of the table's size and the effort."""

import math
from dataclasses import dataclass

import numpy as np

from nnstat._network.stochastic import Steps


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...] = (128, 128)
    activation: str = "silu"
    most_knots: int = 48
    number_size: int = 4
    category_size: int = 6
    most_indicators: int = 8
    gain: float = 1.0
    start_scale: float = 1.0
    embedding_alpha: float = 1.0
    rate: float = 0.01
    shrinkage: float = 0.05
    dropout: float = 0.1
    batch: int = 256
    epochs: int = 30
    least_steps: int = 1500
    averaging: float = 0.03
    patience: float = 0.3
    repeats: int = 2
    components: int = 3
    mean_pull: float = 10.0

    def steps(self, n_rows: int) -> Steps:
        n_batches = math.ceil(n_rows / np.clip(n_rows // 8, 16, self.batch))
        batch = math.ceil(n_rows / n_batches)
        batch = min(n_rows, -(-batch // 16) * 16)
        epochs = max(self.epochs, min(math.ceil(self.least_steps / n_batches), 400))
        look_every = max(1, epochs // 40)
        return Steps(
            "adam",
            epochs,
            batch,
            self.rate,
            memory=0.95,
            dropout=self.dropout,
            patience=max(4, self.patience * epochs / look_every),
            warm_up=0.05,
            shrinkage=self.shrinkage,
            longest=1.0,
            averaging=self.averaging * epochs * n_batches,
            look_every=look_every,
        )


def recipe_for(effort: str, n_rows: int, n_columns: int) -> Recipe:
    size = 4 if n_columns <= 24 else 2
    if effort == "fast":
        return Recipe(hidden=(64, 64), number_size=2, epochs=15, least_steps=700)
    if effort == "best":
        return Recipe(hidden=(256, 256), number_size=size, epochs=60, least_steps=3000)
    return Recipe(number_size=size)
