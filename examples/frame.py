"""What the examples share: their two options, and where their pictures go."""

import argparse
import warnings
from pathlib import Path

from matplotlib import pyplot
from sklearn.exceptions import ConvergenceWarning

_parser = argparse.ArgumentParser()
_parser.add_argument("--small", action="store_true", help="a quick run, with less to see")
_parser.add_argument("--output", type=Path, default=Path(), help="the folder for the picture")
_options = _parser.parse_args()

SMALL = _options.small

# Several examples fit on a fixed budget, or without a penalty, on purpose.
warnings.simplefilter("ignore", ConvergenceWarning)


def panels(count):
    _, axes = pyplot.subplots(1, count, figsize=(4 * count, 3.4), layout="constrained")
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def save(name):
    path = _options.output / f"{name}.png"
    pyplot.savefig(path, dpi=80)
    print(f"Wrote {path}")
