"""The target's regression on the terms, under a link: Fisher scoring on a `Design`."""

from typing import NamedTuple

import numpy as np

from nnstat._errors import warn
from nnstat._families import ExponentialFamily
from nnstat._families.links import LOG
from nnstat.inference._design import Design
from nnstat.inference._selection import Selector
from nnstat.inference._terms import Terms

_MOST_STEPS, _LONGEST_STEP = 100, 2.0
ROUGHLY, CLOSELY, EXACTLY = 3.0, 0.1, 1e-14
"""Scoring stops at a step that is worth this much in χ²."""
LEAST_DECAY = 0.1
"""Keeps a line's weight finite where it separates the classes, or a level has no events."""


class Working(NamedTuple):
    """The least-squares problem that stands for a likelihood near one linear predictor."""

    design: Design
    responses: np.ndarray
    """(rows, targets), less the logs of the exposures. There are several only under no link."""


class TermRegression:
    def __init__(self, terms: Terms, family: ExponentialFamily, targets: np.ndarray) -> None:
        self.terms, self.family, self.targets = terms, family, targets
        study = terms.study
        self.offsets = study.offsets(study.parsed)[:, None]
        self.noise = 1.0 if family.classifies else None
        self.line_decay = 0.0 if family.has_dispersion else LEAST_DECAY

    def start(self) -> np.ndarray:
        """A constant, as a linear predictor without the offsets."""
        weights, exposures = self.terms.study.weights, LOG.mean(self.offsets)
        level = self.family.link.inverse(weights @ self.targets / (weights @ exposures))
        return level + 0 * self.offsets

    def pilot(self) -> tuple[Working, np.ndarray]:
        """Near a fit that owes nothing to the model; and its linear predictor."""
        terms, predictor = self.terms, self.start()
        if self.family.is_least_squares:
            return Working(terms.design, self.targets), predictor
        decay = np.full(terms.n_lines, self.line_decay)
        predictor = self.scored(terms.matrix[:, : terms.n_lines], decay, 0.0, predictor, ROUGHLY)[1]
        design, responses = self.working(terms.matrix, predictor)
        decay = Selector(terms, design).select(responses, self.noise).precisions[terms.term_of]
        decay[: terms.n_lines] = self.line_decay
        matrix = terms.matrix[:, decay < np.inf]
        predictor = self.scored(matrix, decay[decay < np.inf], 0.0, predictor, ROUGHLY)[1]
        return self.working(terms.matrix, predictor), predictor

    def working(self, matrix: np.ndarray, predictor: np.ndarray) -> Working:
        terms, family = self.terms, self.family
        if family.is_least_squares and matrix is terms.matrix:
            return Working(terms.design, self.targets)
        mean = family.link.mean(predictor + self.offsets)
        information = family.information(mean)
        design = Design.of(matrix, terms.levels, terms.study.weights * information[:, 0])
        return Working(design, predictor + family.score(self.targets, mean) / information)

    def scored(
        self,
        matrix: np.ndarray,
        decay: np.ndarray,
        known: np.ndarray | float,
        predictor: np.ndarray,
        tolerance: float,
    ) -> tuple[Working, np.ndarray]:
        """The last problem and its solution's predictor, of which `known` is a part."""
        for _ in range(_MOST_STEPS):
            working = design, responses = self.working(matrix, predictor)
            coefficients = design.solve(responses - known, design.root(decay))[0]
            residuals = design.residuals(responses - known, coefficients)
            if self.family.is_least_squares:
                return working, responses - residuals
            step = responses - residuals - predictor
            predictor = predictor + step.clip(-_LONGEST_STEP, _LONGEST_STEP)
            squares = design.curvature @ residuals**2 / self.terms.study.weights.sum()
            if design.curvature @ step**2 < tolerance * (
                squares if self.family.has_dispersion else 1
            ):
                break
        if tolerance == EXACTLY and np.abs(step).max() > 0.5:
            warn_of_separation()
        return working, predictor


def warn_of_separation() -> None:
    warn(
        "Some rows are predicted perfectly, so some unpenalised weights have no finite optimum and "
        "their standard errors mean nothing. Fit with alpha above 0.",
        kind="perfect_separation",
    )
