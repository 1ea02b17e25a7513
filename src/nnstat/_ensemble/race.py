"""From recipes to members: each recipe runs on a few folds, and the best go on to the rest."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nnstat._cluster.executors import Call, executor
from nnstat._ensemble.folds import Fold
from nnstat._ensemble.members import Assignment, Member, train_member
from nnstat._ensemble.preparation import Preparation
from nnstat._ensemble.recipe import Menu, Recipe
from nnstat._files.checkpoint import run_resumably
from nnstat._network.architecture import Architecture
from nnstat._network.footprint import require_room
from nnstat._network.problem import Sample

_JUDGING_ROWS = 3000
"""The recipes are compared on enough folds to hold out this many rows, or on one round of them."""


class Ensemble(NamedTuple):
    members: list[Member]
    """Those that predict."""
    held: list[Member]
    """Those with held-out outputs: the same, unless the folds only guided a fit to all rows."""
    hurried: bool


@dataclass
class Race:
    menu: Menu
    outline: Architecture
    """Has the right head."""
    preparation: Preparation
    sample: Sample
    groups: np.ndarray | None
    seed: int
    n_jobs: int | None
    deadline: float
    relevances: Sequence[np.ndarray] = ()
    """The `FoldMetric.relevance` of each fold; or none."""
    directions: tuple[int, ...] = ()
    """As `Penalties` has them."""

    def run(self, folds: Sequence[Fold]) -> Ensemble:
        """`folds` goes through the rows `menu.repeats` times."""
        # Time-ordered folds never train on the latest rows, so they only guide a fit to all rows.
        learned = np.zeros(len(self.sample.truth), bool)
        for training, _ in folds:
            learned[training] = True
        refit = not learned[self.sample.rows].all()

        recipes, n_trial_folds = range(len(self.menu.recipes)), self._n_trial_folds(folds)
        to_come = self.menu.most_kept * (len(folds) * (1 + 2 * refit) - n_trial_folds)
        trials = self._train(recipes, folds[:n_trial_folds], 0, to_come, "Comparing settings")
        kept = _best_recipes(list(trials.values()), self.menu.most_kept) if n_trial_folds else [0]
        to_come = 2 * refit * len(kept) * len(folds)
        rest = self._train(kept, folds[n_trial_folds:], n_trial_folds, to_come, "Training")
        by_recipe = {k: trials[k] + rest[k] for k in kept}
        members = held = _flattened(by_recipe)
        if refit:
            everything = [(self.sample.rows, self.sample.rows[:0])] * len(folds)
            shares = {k: float(np.median([m.best_share for m in by_recipe[k]])) for k in kept}
            by_recipe = self._train(kept, everything, len(folds), 0, "Training on all rows", shares)
            members = _flattened(by_recipe)
        everyone = members + held + _flattened(trials)
        return Ensemble(members, held, any(member.hurried for member in everyone))

    def _n_trial_folds(self, folds: Sequence[Fold]) -> int:
        if len(self.menu.recipes) == 1:
            return 0
        one_round = folds[: len(folds) // self.menu.repeats]
        held_out = np.cumsum([len(testing) for _, testing in one_round])
        enough = 1 + int(np.searchsorted(held_out, _JUDGING_ROWS * self.menu.care))
        return min(len(one_round), enough)

    def _train(
        self,
        recipes: Sequence[int],
        folds: Sequence[Fold],
        first: int,
        to_come: int,
        task: str,
        shares: dict[int, float] | None = None,
    ) -> dict[int, list[Member]]:
        """One member for each recipe and fold, leaving time for as many again as are `to_come`."""
        left, count = self.deadline - time.monotonic(), len(recipes) * len(folds)
        seconds = left * max(count, 1) / max(count + to_come, 1) * executor().share_at_once(count)
        tasks = []
        for k in recipes:
            recipe, share = self.menu.recipes[k], shares[k] if shares else 1.0
            architecture = self._architecture(recipe)
            guides = [each[int(recipe.is_screened)] for each in self.relevances if recipe.is_guided]
            for at, fold in enumerate(folds, first):
                relevance = guides[at % len(guides)] if guides else None
                seed = self.seed, k, at
                tasks.append(
                    Assignment(recipe, architecture, fold, seed, relevance, share, self.directions)
                )
        if tasks and executor().is_local:
            # A member holds its fold's outputs about eight times over, as it judges them.
            require_room(tasks[0].architecture, 8 * len(tasks[0].fold[1]), n_networks=len(tasks))
        calls = [Call(train_member, t, self.sample, self.groups, seconds=seconds) for t in tasks]
        done = iter(run_resumably(calls, Member, self.n_jobs, task))
        return {k: [next(done) for _ in folds] for k in recipes}

    def _architecture(self, recipe: Recipe) -> Architecture:
        return replace(
            self.outline,
            n_inputs=self.preparation.n_direct,
            hidden=recipe.hidden,
            activation="relu" if self.directions else "silu",
            embeddings=self.preparation.embeddings(
                recipe.number_size, self.menu.category_size, recipe.gain
            ),
        )


def _flattened(by_recipe: dict[int, list[Member]]) -> list[Member]:
    return [member for members in by_recipe.values() for member in members]


def _best_recipes(by_recipe: Sequence[Sequence[Member]], most: int) -> list[int]:
    """The best recipe, and the next ones unless they are worse by over 1.5 standard errors."""
    losses = np.array([np.concatenate([member.losses for member in fits]) for fits in by_recipe])
    order = np.argsort(losses.mean(axis=1), kind="stable")[:most]
    excess = losses[order] - losses[order[0]]
    is_close = excess.mean(axis=1) <= 1.5 * excess.std(axis=1) / np.sqrt(losses.shape[1])
    return order[is_close].tolist()
