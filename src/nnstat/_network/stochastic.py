"""SGD and Adam."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

import numpy as np

from nnstat._errors import InputError
from nnstat._files.checkpoint import present_snapshot
from nnstat._files.records import require, require_array, storable
from nnstat._kernels.network import rows, steps
from nnstat._kernels.network.tape import AFTER_BATCH, BEFORE_EPOCH, EPOCH, ROWS, STEP, Tape, aligned
from nnstat._network.monotone import limits
from nnstat._network.objective import evaluate, full_batch, write_objective
from nnstat._network.passes import Dropout
from nnstat._network.problem import Feed, Problem
from nnstat._network.stopping import HeldOut, Patience
from nnstat._schedule import holding


@dataclass(frozen=True)
class Steps:
    solver: str
    """sgd or adam."""
    epochs: int
    batch: int
    rate: float
    schedule: str = "cosine"
    """cosine, constant, invscaling or adaptive."""
    momentum: float = 0.9
    """Also Adam's β₁."""
    memory: float = 0.999
    epsilon: float = 1e-8
    nesterov: bool = True
    power: float = 0.5
    shuffle: bool = True
    dropout: float = 0.0
    patience: float = math.inf
    tol: float = 0.0
    warm_up: float = 0.0
    hold: float = 0.0
    """The share of the steps before the cosine begins."""
    shrinkage: float = 0.0
    """Decoupled decay. It takes the place of the objective's, and the alphas scale it."""
    longest: float = math.inf
    """The limit on the gradient's norm."""
    averaging: float = 0.0
    """If positive, the result is an average of the weights over about this many steps."""
    look_every: int = 1
    """Epochs between two looks at the held-out rows."""


@storable("momentum")
@dataclass(frozen=True, eq=False)
class Momentum:
    """All that a later run needs, beside the weights, to go on where this one stopped."""

    solver: str
    seed: int
    moments: np.ndarray
    counts: tuple[int, int, int]
    """Epochs, steps and rows so far."""
    powers: tuple[float, float]
    slowdown: float
    patience: Patience

    def __post_init__(self) -> None:
        require_array(self.moments, (2, self.moments.shape[-1]), "fd", "optimiser state")
        require(len(self.counts) == 3 and all(type(n) is int for n in self.counts), "counts")


class Descent:
    """One run of a stochastic solver. Afterwards `parameters` holds its result."""

    _REMEMBERED = ("losses", "hurried", "_rows_seen", "_slowdown", "_patience", "_chunk", "_mass")

    def __init__(
        self,
        problem: Problem,
        settings: Steps,
        start: np.ndarray,
        seed: int,
        held_out: HeldOut | None = None,
        resume: Momentum | None = None,
    ) -> None:
        self.problem, self.settings, self.held_out = problem, settings, held_out
        self.losses: list[float] = []
        self.converged = self.hurried = self._finishing = False
        self._seed = resume.seed if resume else seed
        self._rows_seen, self._slowdown = 0, 1.0
        self._patience = Patience(settings.patience, settings.tol)
        # the chunks of this epoch that are behind, and their weight
        self._chunk, self._mass = 0, 0.0
        self._snapshot = present_snapshot()
        self._write_tape()
        start = start * problem.penalties.free(problem.architecture, start.dtype)
        if directions := problem.penalties.directions:
            start = start.clip(*limits(problem.architecture, directions, start.dtype))
        self._work.parameters[:] = self.parameters[:] = start
        if resume:
            self._resume(resume)

    def _write_tape(self) -> None:
        settings, sample, size = self.settings, self.problem.sample, self.problem.architecture.size
        self._batch = batch = min(settings.batch, sample.n_rows)
        self._steps_per_epoch = -(-sample.n_rows // batch)
        self._feed = feed = sample.feed(batch)
        problem = replace(self.problem, sample=feed.window) if feed else self.problem
        self._order = order = feed.window.rows if feed else sample.rows.copy()
        tape = Tape(sample.dtype, len(order), batch)
        if feed or (settings.shuffle and batch < len(order)):
            tape.add(rows.shuffle, order, self._seed ^ 1 << 56, when=BEFORE_EPOCH)
        noise = Dropout(settings.dropout, self._seed)
        self._work = work = write_objective(tape, problem, order, noise)
        self._moments = first, second = aligned(size, tape.dtype), aligned(size, tape.dtype)
        self._dials = dials = self._set_dials()
        if settings.schedule == "cosine":
            tape.add(steps.anneal, dials, when=AFTER_BATCH)
        if settings.longest < math.inf:
            tape.add(steps.clip, work.gradient, size, dials, when=AFTER_BATCH)
        state = (work.parameters, work.gradient, work.decay, first)
        if settings.solver == "adam":
            tape.add(steps.adam, *state, second, size, dials, when=AFTER_BATCH)
        else:
            tape.add(steps.sgd, *state, size, dials, when=AFTER_BATCH)
            second[:] = 1
        if (bound := self.problem.penalties.output_bound) is not None:
            last, metric = (self.problem.architecture.layers(a)[-1] for a in (state[0], second))
            ball = np.array(last.shape, np.int64), np.array([bound], float)
            tape.add(steps.project, last, metric, *ball, dials, when=AFTER_BATCH)
        if directions := self.problem.penalties.directions:
            box = limits(self.problem.architecture, directions, tape.dtype)
            tape.add(steps.confine, work.parameters, *box, size, when=AFTER_BATCH)
        self.parameters = aligned(size, tape.dtype) if settings.averaging else work.parameters
        if settings.averaging:
            tape.add(steps.average, self.parameters, work.parameters, size, dials, when=AFTER_BATCH)

    def _set_dials(self) -> np.ndarray:
        settings = self.settings
        values = {
            steps.PER_WEIGHT: 1 / self.problem.sample.mass,
            steps.MOMENTUM: settings.momentum,
            steps.MEMORY: settings.memory,
            steps.EPSILON: settings.epsilon,
            steps.NESTEROV: settings.nesterov,
            steps.SHRINKAGE: settings.shrinkage,
            steps.MOMENTUM_POWER: 1,
            steps.MEMORY_POWER: 1,
            steps.PEAK_RATE: settings.rate,
            steps.WARM_UP: settings.warm_up,
            steps.HOLD: settings.hold,
            steps.PACE: 1 / (settings.epochs * self._steps_per_epoch),
            steps.LONGEST: settings.longest,
            steps.FORGETTING: 1 / max(settings.averaging, 1),
        }
        dials = aligned(steps.N_DIALS, np.float64)
        dials[list(values)] = list(values.values())
        return dials

    def _resume(self, state: Momentum) -> None:
        cursor = self._work.tape.cursor
        cursor[EPOCH], cursor[STEP], self._rows_seen = state.counts
        self._moments[0][:], self._moments[1][:] = state.moments
        self._dials[[steps.MOMENTUM_POWER, steps.MEMORY_POWER]] = state.powers
        self._slowdown = state.slowdown
        self._patience.best, self._patience.waited = state.patience.best, state.patience.waited

    def momentum(self) -> Momentum:
        cursor, dials = self._work.tape.cursor, self._dials
        return Momentum(
            self.settings.solver,
            self._seed,
            np.array(self._moments),
            (int(cursor[EPOCH]), int(cursor[STEP]), self._rows_seen),
            (float(dials[steps.MOMENTUM_POWER]), float(dials[steps.MEMORY_POWER])),
            self._slowdown,
            self._patience,
        )

    def keep_up(self, share: float) -> None:
        """Move the schedule on to at least this share, of a time limit, and end the run at 1."""
        # Threads take turns, so a run that has time to spare may still lag a little at first.
        if share > self._dials[steps.ELAPSED] + 0.2 * (1 - share) and not self.converged:
            self._dials[steps.ELAPSED], self.hurried = share - 0.2 * (1 - share), True
        self._finishing |= self.hurried and self._dials[steps.ELAPSED] >= 1

    def run(self, until: float = 1.0) -> Iterator[float]:
        """Stop after the epoch that ends nearest to the share `until` of the schedule."""
        settings, start = self.settings, self.parameters.copy()
        self._recall()
        for epoch in range(len(self.losses), settings.epochs):
            loss = yield from self._epoch(epoch)
            done = (epoch + 1) / settings.epochs
            last = self._finishing or done + 0.5 / settings.epochs >= until
            if (settings.epochs - epoch - 1) % settings.look_every and not last:
                yield done
                continue
            if self.held_out:
                loss = yield from self.held_out.look(self.parameters, done)
            if self._patience.runs_out_at(loss):
                if settings.schedule != "adaptive" or self._dials[steps.RATE] <= 1e-6:
                    self.converged = True
                    break
                self._slowdown, self._patience.waited = 5 * self._slowdown, 0
            if last:
                break
            yield done
        if self.held_out and self.held_out.best is not None:
            self.parameters = self.held_out.best
        yield from self._refuse_blow_up(start)

    def _epoch(self, epoch: int) -> Generator[float, None, float]:
        settings, work = self.settings, self._work
        fading = (self._rows_seen + 1) ** settings.power if settings.schedule == "invscaling" else 1
        if not self._chunk:
            self._dials[steps.RATE] = settings.rate / self._slowdown / fading
            work.running[0] = 0
        self._remember()
        for share in self._play_chunks(self._feed, epoch) if self._feed else work.tape.play():
            yield (epoch + share) / settings.epochs
            if self._finishing:
                break
        if self._feed:
            work.running[0] *= self.problem.sample.mass / (self._mass or math.inf)
            work.decay[:] = self.problem.penalties.decay(self.problem.architecture, work.tape.dtype)
            self._chunk, self._mass = 0, 0.0
        self._rows_seen += self.problem.sample.n_rows
        penalty = 0.0 if settings.shrinkage else work.decay_term()
        loss = (float(work.running[0]) + penalty) / self.problem.sample.mass
        if not math.isfinite(loss):
            raise self._diverged(f"its loss was not finite in epoch {epoch + 1}")
        self.losses.append(loss)
        return loss

    def _play_chunks(self, feed: Feed, epoch: int) -> Iterator[float]:
        """The tape takes a chunk for the table, so the chunk gets its part of the objective."""
        sample, work, dials = self.problem.sample, self._work, self._dials
        decay = self.problem.penalties.decay(self.problem.architecture, work.tape.dtype)
        for count, mass in feed.chunks(epoch, self._chunk):
            if count:
                work.tape.cursor[ROWS], part = count, count / sample.n_rows
                work.decay[:] = decay if self.settings.shrinkage else part * decay
                dials[steps.PER_WEIGHT] = 1 / (part * sample.mass)
                dials[steps.PACE] = self._batch / (count * feed.n_chunks * self.settings.epochs)
                self._mass += mass
                for share in work.tape.play():
                    yield (self._chunk + share) / feed.n_chunks
            self._chunk += 1
            self._remember()
            yield self._chunk / feed.n_chunks

    def _state(self) -> tuple[list[np.ndarray], list[tuple[object, str]]]:
        """The arrays and attributes that say, between two plays of the tape, where the run is."""
        work, held = self._work, self.held_out
        arrays = [work.parameters, self.parameters, *self._moments, self._dials, work.running]
        arrays += [work.tape.cursor] if self._feed else [work.tape.cursor, self._order]
        places: list[tuple[object, str]] = [(self, name) for name in self._REMEMBERED]
        return arrays, places + [(held, name) for name in (held.remembered if held else ())]

    def _remember(self) -> None:
        if self._snapshot and self._snapshot.is_due():
            arrays, places = self._state()
            self._snapshot.write((arrays, [getattr(*place) for place in places]))

    def _recall(self) -> None:
        if self._snapshot and (kept := self._snapshot.read()):
            arrays, places = self._state()
            for array, values in zip(arrays, kept[0], strict=True):
                array[:] = values
            for (owner, name), value in zip(places, kept[1], strict=True):
                setattr(owner, name, value)

    def _refuse_blow_up(self, start: np.ndarray) -> Iterator[float]:
        """Saturating units keep the loss finite, so a blow-up is told from where the run began."""
        if not np.isfinite(self.parameters).all():
            raise self._diverged("its weights are not finite")
        if np.abs(self.parameters).max() > 100 * (1 + np.abs(start).max()):
            work, mass = full_batch(self.problem, backward=False), self.problem.sample.mass
            values = []
            for point in (start, self.parameters):
                values.append((yield from holding(1.0, evaluate(work, point))) / mass)
            if not values[1] < values[0] + 10 * (1 + abs(values[0])):
                raise self._diverged(f"its loss rose from {values[0]:.3g} to {values[1]:.3g}")

    def _diverged(self, symptom: str) -> InputError:
        return InputError(
            f"The fit diverged: {symptom}. The learning rate is too high for this data: lower "
            f"learning_rate_init from {self.settings.rate:g}, and keep standardize=True.",
            kind="diverged",
        )
