"""Generated policies with a known rate."""

import numpy as np
import polars as pl

LOSSES = ("poisson", "negative_binomial", "gamma", "tweedie")


def drawn(loss, means, random):
    if loss == "poisson":
        return random.poisson(means).astype(float)
    if loss == "negative_binomial":
        return random.negative_binomial(1.5, 1.5 / (1.5 + means)).astype(float)
    if loss == "gamma":
        return random.gamma(3, means / 3)
    return random.gamma(random.poisson(np.sqrt(means)), np.sqrt(means))  # power 1.5, dispersion 2


def policies(loss="poisson", n_rows=600, seed=0, bend=0.0, level=1.0):
    """The table, its outcomes and their means."""
    random = np.random.default_rng(seed)
    age, power = random.normal(size=(2, n_rows))
    area, years = random.choice(["city", "town", "village"], n_rows), random.uniform(0.1, 2, n_rows)
    logs = 0.5 * age - 0.3 * power + 0.4 * (area == "town") + bend * np.sin(2 * age)
    means = level * years * np.exp(logs)
    table = pl.DataFrame({"age": age, "years": years, "area": area, "power": power})
    return table, pl.Series("claims", drawn(loss, means, random)), means
