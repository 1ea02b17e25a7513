"""Settling a network's "auto" choices on its coded rows, and training it as settled."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nnstat._checks.weights import require_representable
from nnstat._cluster.executors import Call
from nnstat._ensemble import selection
from nnstat._ensemble.folds import Fold, hold_out, make_folds, one_group
from nnstat._ensemble.selection import Candidate, Hidden, Selection
from nnstat._errors import InputError, warn
from nnstat._families.log_link import LogLinkFamily
from nnstat._families.mixture import MixtureFamily
from nnstat._fitting.network_settings import (
    NetworkSettings,
    activation_for,
    dtype_for,
    is_auto,
    penalties_for,
    search_for,
    stated_hidden,
    steps_for,
    suits_alpha,
    wants_steps,
)
from nnstat._fitting.rivals import rival_settings
from nnstat._network.architecture import Architecture, Network
from nnstat._network.evidence import evidence_is_cheap
from nnstat._network.footprint import has_room_to_search, require_room
from nnstat._network.problem import Penalties, Problem, Sample
from nnstat._network.quasi_newton import Search
from nnstat._network.shortfall import falls_short
from nnstat._network.starts import Start, starting_point
from nnstat._network.stochastic import Steps
from nnstat._network.training import Fit, Plan, train_starts
from nnstat._streaming.caching import RowCaches, RowEncoder
from nnstat._streaming.feed import StreamedSample
from nnstat._table.coding import CodedRows, Targets
from nnstat._table.encoding import Encoding

_TOO_FEW_TO_JUDGE = 10
"""Fewer rows than this are a truth table, not a sample: the evidence would only flatten the fit."""
_SLIGHT_ALPHA, _FINER = 0.001, 1e-4
_COMPONENT_COUNTS = (1, 2, 3, 5, 8)
_FOLDS = 4
_NO_SEARCH = Selection(())


class Result(NamedTuple):
    plan: Plan
    fits: list[Fit]
    candidates: tuple[Candidate, ...] = ()
    is_rival: bool = False
    """Whether a conventional network won, perhaps just because it stops early."""

    @property
    def best(self) -> Fit:
        return min(self.fits, key=lambda fit: fit.objective)


@dataclass
class Planner:
    """One call of `fit`. `outline` has the right inputs and head; the rest is settled here."""

    settings: NetworkSettings
    encoding: Encoding
    targets: Targets
    outline: Architecture
    rows: CodedRows
    seed: int
    validation: CodedRows | None = None
    caches: RowCaches = field(default_factory=lambda: RowCaches(None))
    new_to_encoder: bool = False
    """Whether the encoding was fixed on other rows, so that these may have surprises."""
    originals: np.ndarray | None = None
    """For each row the first that it equals, if the table has copied rows."""

    def __post_init__(self) -> None:
        self._samples: dict[tuple[bool, np.dtype], Sample] = {}
        self.n_rows = int(np.count_nonzero(self.rows.weights))

    def afresh(self) -> Result:
        """Choose what is "auto", and train from new starting points."""
        small, stochastic = self._scale()
        result = self._choose_and_train(small, stochastic)
        if not (stochastic and self._misses_the_optimum(result)):
            return result
        if has_room_to_search(self.outline, result.plan.problem.sample.inputs.size):
            return self._choose_and_train(small, False)
        warn(
            "Adam stopped short of this linear model's optimum, and there is no memory for "
            "L-BFGS. Raise max_iter, or use fewer rows, columns or levels.",
            ConvergenceWarning,
            kind="not_converged",
        )
        return result

    def _misses_the_optimum(self, result: Result) -> bool:
        """Of a linear model that took steps only for speed, and not to the end of a set budget."""
        settings, best = self.settings, result.best
        is_convex = stated_hidden(settings) == () and self.outline.family.marginal is not None
        is_finished = best.converged or is_auto(settings.max_iter)
        may_search = is_convex and is_finished and not self.needs_steps()
        return may_search and falls_short(result.plan, best)

    def _choose_and_train(self, small: bool, stochastic: bool) -> Result:
        settings = self.settings
        self.outline = replace(self.outline, activation=activation_for(settings, small))
        sizes, adapt = self._sizes(small), is_auto(settings.alpha)
        stops = self._stops(automatically=stochastic and adapt and not small)
        # On a large table, a stated budget of epochs is not spent again on other alphas.
        adapt = adapt and (small or is_auto(settings.max_iter))
        if self.n_rows < _TOO_FEW_TO_JUDGE:
            return self._train(self.plan(sizes[len(sizes) // 2], stochastic, stops, _SLIGHT_ALPHA))
        if not adapt and len(sizes) == 1:
            return self._train_best(self.plan(sizes[0], stochastic, stops), small)
        if small:
            problems = [self.plan(hidden, False, False, double=True).problem for hidden in sizes]
            found = selection.by_evidence(problems, adapt, self.first_start, settings.n_jobs)
        else:
            plans = [self.plan(hidden, stochastic, True) for hidden in sizes]
            found = self._by_held_out_loss(plans, adapt)
        plan = self.plan(found.choice.hidden, stochastic, stops, found.choice.alphas)
        return self._train_best(plan, small, found)

    def _train_best(self, plan: Plan, small: bool, found: Selection = _NO_SEARCH) -> Result:
        """Of `plan` and its rivals."""
        plans, stops = [plan], plan.validation is not None
        for settings in () if self.caches.stream else rival_settings(self.settings, plan, small):
            outline = replace(self.outline, activation=settings.activation)
            rival = replace(self, settings=settings, outline=outline)
            plans.append(rival.plan(stated_hidden(settings) or (), rival.needs_steps(), stops))
        if len(plans) == 1:
            return self._train(plan, found)
        units = None if self._units is None else self._units[plan.problem.sample.rows]
        if units is not None and len(np.unique(units)) < _FOLDS:
            return self._train(plan, found)
        folds = make_folds(_FOLDS, len(plan.problem.sample.rows), groups=units, seed=self.seed)
        raced = selection.by_folds(plans, folds, self.first_start, self.seed, self.settings.n_jobs)
        if best := raced.candidates.index(raced.choice):
            return self._train(plans[best], raced)._replace(is_rival=True)
        return self._train(plan, found)

    @property
    def _units(self) -> np.ndarray | None:
        """For each row, the group or the set of copies that no split may part."""
        return self.originals if self.rows.groups is None else self.rows.groups

    def choose_components(self) -> None:
        """Give the mixture in `outline` as many as the masks have, or else the likeliest number."""
        outline, masks = self.outline, self.settings.masks
        assert isinstance(outline.family, MixtureFamily)
        each = outline.family.shape_for(1, outline.floors).n_outputs
        if masks is not None and np.ndim(masks[-1]) == 2:
            counts = [max(1, np.shape(masks[-1])[1] // each)]
        else:
            counts = [k for k in _COMPONENT_COUNTS if k == 1 or 15 * k <= self.n_rows]
        outlines = [replace(outline, n_outputs=k * each) for k in counts]
        self.outline = outlines[self._likeliest(outlines) if len(outlines) > 1 else 0]

    def _likeliest(self, outlines: Sequence[Architecture]) -> int:
        """Which of several heads, from the smallest up, best predicts held-out rows."""
        settings, self.outline = self.settings, outlines[-1]
        small, stochastic = self._scale()
        sizes = self._sizes(small)
        hidden, plans = sizes[min(len(sizes) - 1, 2 if small else 1)], []
        for outline in outlines:
            self.outline = replace(outline, activation=activation_for(settings, small))
            plans.append(self.plan(hidden, stochastic and not small, not small, double=small))
        if not small:
            return [c.chosen for c in self._by_held_out_loss(plans, False).candidates].index(True)
        problems, adapt = [plan.problem for plan in plans], is_auto(settings.alpha)
        if self.originals is not None:  # The folds would part the copies.
            distinct = problems[0].sample.take(np.unique(self.originals))
            problems = [replace(problem, sample=distinct) for problem in problems]
        return selection.by_likelihood(
            problems, adapt, self.first_start, self.rows.groups, self.seed, settings.n_jobs
        )

    def _scale(self) -> tuple[bool, bool]:
        """Whether the problem is small enough for the evidence, and whether to take steps."""
        settings, given = self.settings, stated_hidden(self.settings)
        if settings.dropout and settings.solver == "lbfgs":
            raise InputError("dropout needs a stochastic solver. Pass solver='adam', or dropout=0.")
        typical = replace(self.outline, hidden=(8,) if given is None else given)
        small = evidence_is_cheap(typical, self.n_rows) and self.caches.stream is None
        stated = given is not None and not is_auto(settings.alpha)
        light = small or (stated and self.n_rows * typical.size <= 5e6)
        if self._is_regression and not light:
            width = self.encoding.n_numbers if self.encoding.keeps_every_level else typical.n_inputs
            light = has_room_to_search(typical, self.n_rows * width)
        return small, self.needs_steps() or (settings.solver == "auto" and not light)

    @property
    def _is_regression(self) -> bool:
        """A linear model of counts, amounts or fixed effects, whose users compare its digits."""
        is_stated = stated_hidden(self.settings) == () and not is_auto(self.settings.alpha)
        has_rates = isinstance(self.outline.family, LogLinkFamily)
        return is_stated and (has_rates or self.encoding.keeps_every_level)

    def needs_steps(self) -> bool:
        """Whether the settings, or a streamed table, call for a stochastic solver."""
        is_streamed = self.caches.stream is not None
        if is_streamed and self.settings.solver == "lbfgs":
            raise InputError(
                "solver='lbfgs' needs the whole table in memory, and this one is streamed. Pass "
                "solver='adam', or raise memory_limit."
            )
        return is_streamed or wants_steps(self.settings)

    def _by_held_out_loss(self, plans: list[Plan], adapt: bool) -> Selection:
        seed, n_jobs = self._seeds()[0], self.settings.n_jobs
        return selection.by_held_out_loss(plans, adapt, self.first_start, seed, n_jobs)

    def untrained(self) -> tuple[Network, Penalties]:
        """A network and its penalties for a first `partial_fit`, which chooses nothing."""
        given = stated_hidden(self.settings)
        self.outline = replace(self.outline, activation=activation_for(self.settings, small=False))
        problem = self.plan((128,) if given is None else given, True, False, _SLIGHT_ALPHA).problem
        parameters = self.first_start(problem).astype(problem.sample.dtype)
        return Network(problem.architecture, parameters), problem.penalties

    def going_on(self, network: Network, alphas: tuple[float, ...], stochastic: bool) -> Plan:
        """The plan for more training of a fitted network."""
        settings, present = self.settings, network.architecture
        hidden = stated_hidden(settings)
        hidden = present.hidden if hidden is None else hidden
        activation = activation_for(settings, True, present.activation)
        if replace(self.outline, hidden=hidden, activation=activation) != present:
            raise InputError(
                "Training cannot go on, because the settings no longer describe the fitted "
                f"network (hidden layers {present.hidden}, {present.activation}, "
                f"skip={present.skip}, {present.head} head). Restore them, or fit afresh with "
                "warm_start=False."
            )
        self.outline = present
        return self.plan(hidden, stochastic, self._stops(automatically=False), alphas)

    def plan(
        self,
        hidden: Hidden,
        stochastic: bool,
        stops: bool,
        alphas: float | tuple[float, ...] | None = None,
        double: bool = False,
    ) -> Plan:
        settings, architecture = self.settings, replace(self.outline, hidden=hidden)
        penalties = penalties_for(settings, self.encoding, architecture, alphas)
        given = self.rows.parsed.numbers.dtype
        dtype = np.dtype(float) if double else dtype_for(settings, stochastic, given)
        sample, held = self._sample(dtype), None
        if stops and self.validation is not None:
            held = self._sample(dtype, held_out=True)
        elif stops:
            split = self._split(sample, architecture)
            sample, held = (sample.take(sample.rows[side]) for side in split)
        unasked = stops and is_auto(settings.early_stopping) and self.validation is None
        solver = steps_for(settings, sample.n_rows, unasked) if stochastic else search_for(settings)
        if isinstance(solver, Search) and self._is_regression:  # What is rare has small gradients.
            solver = replace(solver, tol=_FINER * solver.tol)
        left_to_us = is_auto(settings.solver) and is_auto(settings.max_iter)
        if isinstance(solver, Steps) and stops and left_to_us:
            # Early stopping comes before the rate has fallen, so average out the steps' noise.
            solver = replace(solver, averaging=3 * sample.n_rows / solver.batch)
        require_room(
            architecture, len(sample.rows), quasi_newton=not stochastic, n_networks=settings.n_init
        )
        return Plan(Problem(architecture, sample, penalties), solver, held)

    def _split(self, sample: Sample, architecture: Architecture) -> Fold:
        share = self.settings.validation_fraction
        if isinstance(sample, StreamedSample):
            return sample.hold_out(share, self.seed)
        classes = architecture.family.classifies and sample.targets.shape[1] == 1
        labels = sample.targets[:, 0] if classes else None
        if (units := self._units) is None:
            return hold_out(sample.n_rows, share, labels, self.seed)
        _, first, which = np.unique(units[sample.rows], True, True)
        if len(first) < 2 and self.rows.groups is not None:
            raise one_group()
        # The rows of a group may differ in their class, unlike copies.
        labels = None if labels is None or self.rows.groups is not None else labels[first]
        held = np.isin(which, hold_out(len(first), share, labels, self.seed)[1])
        return np.flatnonzero(~held), np.flatnonzero(held)

    def _sizes(self, small: bool) -> list[Hidden]:
        if (given := stated_hidden(self.settings)) is not None:
            return [given]
        sizes = selection.SMALL_SIZES if small else selection.LARGE_SIZES
        if small:
            shapes = (replace(self.outline, hidden=hidden) for hidden in sizes)
            sizes = tuple(each.hidden for each in shapes if evidence_is_cheap(each, self.n_rows))
        suited = [hidden for hidden in sizes if suits_alpha(self.settings, hidden)]
        return suited or [(8 if small else 128,) * max(len(self.settings.alpha) - 1, 0)]

    def _stops(self, automatically: bool) -> bool:
        """Rows given for validation are for stopping, unless early_stopping=False says not."""
        stated = self.settings.early_stopping
        if not is_auto(stated):
            return bool(stated)
        return self.validation is not None or (automatically and self.n_rows >= 50)

    def _sample(self, dtype: np.dtype, held_out: bool = False) -> Sample:
        if (held_out, dtype) not in self._samples:
            rows = (held_out and self.validation) or self.rows
            require_representable(rows.weights, dtype)
            quiet = not (held_out or self.new_to_encoder)
            inputs = self.encoding.features(rows.parsed, dtype, quiet)
            inputs_of = Call(self.encoding.features, dtype=dtype, quiet=True)
            encoder = RowEncoder(self.encoding, self.targets, self.outline.family, inputs_of)
            caches = RowCaches(None) if held_out else self.caches
            self._samples[held_out, dtype] = caches.sample(inputs, rows, encoder)
        return self._samples[held_out, dtype]

    def _seeds(self) -> list[int]:
        return np.random.default_rng(self.seed).integers(2**40, size=self.settings.n_init).tolist()

    def _start(self, problem: Problem, seed: int) -> np.ndarray:
        start = Start(self.settings.init, self.settings.init_scale)
        return starting_point(problem, start, np.random.default_rng(seed))

    def first_start(self, problem: Problem) -> np.ndarray:
        return self._start(problem, self._seeds()[0])

    def _train(self, plan: Plan, found: Selection = _NO_SEARCH) -> Result:
        """Train from each start. The search's own result may stand in for the first."""
        starts = [(self._start(plan.problem, seed), seed) for seed in self._seeds()]
        n_jobs, stops = self.settings.n_jobs, plan.validation is not None
        unbudgeted = isinstance(plan.settings, Search) and is_auto(self.settings.max_iter)
        if found.fit and stops:
            fits = [found.fit, *train_starts(plan, starts[1:], n_jobs)]
        elif found.parameters is not None and unbudgeted and not stops:
            # Under the tuned alphas, a new start can miss the optimum that they were tuned at.
            tuned, *fits = train_starts(plan, [(found.parameters, 0), *starts], n_jobs)
            if tuned.objective < fits[0].objective - 0.001 * abs(tuned.objective):
                fits[0] = tuned
        else:
            fits = train_starts(plan, starts, n_jobs)
        return Result(plan, fits, found.candidates)
