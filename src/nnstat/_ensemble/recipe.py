"""The members' sizes and schedules, as functions of the table's size and the effort."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nnstat._margin.metric import Schedule
from nnstat._network.stochastic import Steps


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...] = (128, 128)
    number_size: int = 4
    """Learned values for each numeric column."""
    gain: float = 1.0
    """How freely a numeric embedding learns, beside the weights."""
    roughness: float = 0.7
    """The standard deviation of its random walk at the start."""
    rate: float = 0.01
    shrinkage: float = 0.05
    dropout: float = 0.1
    length: float = 1.0
    """A factor on the epochs."""
    is_guided: bool = True
    """Whether the inputs are scaled by the metric, which also mutes minor columns."""
    is_screened: bool = True
    """Whether that is the metric after screening, which drops weak columns with useless ones."""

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
            longest=1.0,
            averaging=0.03 * epochs * n_batches,
            look_every=look_every,
        )


@dataclass(frozen=True)
class MachineRecipe:
    norm: int
    schedule: Schedule
    leaf_rows: int
    most_rows: int
    """It learns from a sample of a larger table."""
    screens: bool = False


@dataclass(frozen=True)
class Menu:
    recipes: tuple[Recipe, ...]
    most_kept: int = 1
    """How many recipes may be blended."""
    care: float = 1.0
    """A factor on the rows that the recipes are compared on."""
    repeats: int = 2
    """How many members of one recipe hold each row out. Calibration needs two."""
    most_knots: int = 96
    most_indicators: int = 8
    """A category with more levels is embedded."""
    category_size: int = 6
    components: int = 5
    mean_pull: float = 6.0


PLAIN = Recipe((32, 32), number_size=1, gain=0.15, roughness=0.1, shrinkage=0.3, dropout=0.0)
"""Joins the race where there are channels, whose targets are smooth and often all but noiseless."""


def machines_for(effort: str, n_rows: int) -> tuple[MachineRecipe, ...]:
    """The L2 norm suits smooth functions of many columns, and the L1 norm steps in single ones."""
    norms, steps, most_growth, batch, leaf_rows, most_rows = {
        "fast": ((2,), 12, 4, 160, 1024, 20_000),
        "balanced": ((2, 1), 24, 9, 320, 2048, 100_000),
        "best": ((2, 1), 40, 9, 640, 4096, 300_000),
    }[effort]
    # More rows can tell a finer metric.
    schedule = Schedule(round(steps * np.clip(n_rows / 1000, 0.35, most_growth) ** 0.5), batch)
    # One machine and one recipe keep every column, for the held-out rows to choose.
    return tuple(
        MachineRecipe(norm, schedule, leaf_rows, most_rows, screens=norm == 2 and 1 in norms)
        for norm in norms
    )


def menu_for(effort: str, n_rows: int, n_columns: int) -> Menu:
    """Some tables turn on sharp steps in single columns, and others on smooth functions of many."""
    size = 4 if n_columns <= 24 else 2 if n_columns <= 200 else 1
    hidden = (128, 128) if n_rows > 1000 or effort == "best" else (64, 64)
    sharp = Recipe(number_size=size, gain=1.5, roughness=0.6, dropout=0.0, is_guided=size < 4)
    smooth = Recipe(hidden, size, gain=0.15, roughness=0.3, is_screened=False)
    smooth = replace(smooth, dropout=0.1 if n_rows > 2500 else 0.2)
    linear = Recipe((), number_size=size, gain=0.03, roughness=0.1, shrinkage=1.0, length=0.5)
    if effort == "fast":
        haste = float(np.clip(n_rows / 1000, 1, 4)) ** 0.5  # Fewer epochs, in longer steps.
        rate, length = 0.011 * haste**0.6, 0.4 / haste
        return Menu((Recipe((64, 64), min(size, 2), 0.5, 0.4, rate, dropout=0.03, length=length),))
    scarce = (linear,) if n_rows <= 1000 else ()
    if effort == "balanced":
        return Menu((sharp, smooth, *scarce), most_kept=2 if n_rows <= 8000 else 1)
    longer = [replace(recipe, hidden=(128, 128, 128), length=1.5) for recipe in (sharp, smooth)]
    wide = Recipe((256, 128), number_size=size, gain=0.5, roughness=0.5, dropout=0.1, rate=0.006)
    spiky = replace(sharp, gain=4, roughness=0.3, shrinkage=0.15)
    return Menu((*longer, wide, spiky, *scarce), most_kept=3, care=2)
