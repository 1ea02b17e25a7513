"""From recipes to members: each recipe runs on a few folds, and the best go on to the rest."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nnstat._cluster.executors import Call, executor
from nnstat._ensemble.folds import Fold
from nnstat._ensemble.members import Assignment, Member, timed_member
from nnstat._ensemble.preparation import Preparation
from nnstat._ensemble.recipe import Menu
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
        kept = (
            _best_recipes([trials[k] for k in recipes], self.menu.most_kept)
            if n_trial_folds
            else [0]
        )
        to_come = 2 * refit * len(kept) * len(folds)
        rest = self._train(kept, folds[n_trial_folds:], n_trial_folds, to_come, "Training")
        by_recipe = {k: trials[k] + rest[k] for k in kept}
        members = held = [member for fits in by_recipe.values() for member in fits]
        if refit:
            everything = [(self.sample.rows, self.sample.rows[:0])] * len(folds)
            shares = {
                k: float(np.median([m.best_share for m in fits])) for k, fits in by_recipe.items()
            }
            by_recipe = self._train(kept, everything, len(folds), 0, "Training on all rows", shares)
            members = [member for fits in by_recipe.values() for member in fits]
        everyone = [*members, *held, *(member for fits in trials.values() for member in fits)]
        return Ensemble(members, held, any(member.hurried for member in everyone))

    def _n_trial_folds(self, folds: Sequence[Fold]) -> int:
        if len(self.menu.recipes) == 1:
            return 0
        held_out = np.cumsum(
            [len(testing) for _, testing in folds[: len(folds) // self.menu.repeats]]
        )
        return min(
            len(held_out), 1 + int(np.searchsorted(held_out, _JUDGING_ROWS * self.menu.care))
        )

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
        tasks = [
            Assignment(
                self.menu.recipes[k],
                self._architecture(k),
                fold,
                (self.seed, k, at),
                (shares or {}).get(k, 1.0),
            )
            for k in recipes
            for at, fold in enumerate(folds, first)
        ]
        if tasks and executor().is_local:
            # A member holds its fold's outputs about eight times over, as it judges them.
            require_room(tasks[0].architecture, 8 * len(tasks[0].fold[1]), n_networks=len(tasks))
        calls = [Call(timed_member, t, self.sample, self.groups, seconds=seconds) for t in tasks]
        done = iter(run_resumably(calls, Member, self.n_jobs, task))
        return {k: [next(done) for _ in folds] for k in recipes}

    def _architecture(self, number: int) -> Architecture:
        recipe = self.menu.recipes[number]
        return replace(
            self.outline,
            n_inputs=self.preparation.n_direct,
            hidden=recipe.hidden,
            activation="silu",
            embeddings=self.preparation.embeddings(
                recipe.number_size, self.menu.category_size, recipe.gain
            ),
        )


def _best_recipes(by_recipe: Sequence[Sequence[Member]], most: int) -> list[int]:
    """The best recipe, and the next ones unless they are worse by over 1.5 standard errors."""
    losses = np.array([np.concatenate([member.losses for member in fits]) for fits in by_recipe])
    order = np.argsort(losses.mean(axis=1), kind="stable")[:most]
    excess = losses[order] - losses[order[0]]
    return order[
        excess.mean(axis=1) <= 1.5 * excess.std(axis=1) / np.sqrt(losses.shape[1])
    ].tolist()
