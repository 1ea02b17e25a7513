"""Fitting one network: afresh, on from a fitted one, or not at all, from given weights."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nnstat._checks import check, check_held_out
from nnstat._checks.rows import CheckedRows
from nnstat._cluster.executors import Call
from nnstat._errors import InputError, counted, listing, warn
from nnstat._families import Family, HeadShape
from nnstat._files.checkpoint import run_resumably
from nnstat._fitting.balancing import balanced_network
from nnstat._fitting.constraints import check_roles, suited
from nnstat._fitting.dispersion import outgrows_poisson, with_likeliest_dispersion
from nnstat._fitting.identity import identified
from nnstat._fitting.network_plans import Planner, Result
from nnstat._fitting.network_settings import (
    NetworkSettings,
    is_auto,
    penalties_for,
    stated_hidden,
    wants_steps,
)
from nnstat._fitting.seeds import draw_seed
from nnstat._model.network import NetworkPredictor, Run
from nnstat._model.record import Model
from nnstat._network.architecture import Architecture, Network
from nnstat._network.shortfall import has_stalled, was_still_learning
from nnstat._network.spread import judge_spread
from nnstat._network.stochastic import Steps
from nnstat._network.training import Fit, History, train
from nnstat._schedule import finish
from nnstat._streaming.caching import RowCaches
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CodedRows, Targets
from nnstat._table.encoding import Encoding, for_indicators, learn_encoding
from nnstat._table.fingerprint import Circumstances
from nnstat._table.parsed import Parsed
from nnstat._table.roles import NO_ROLES, ColumnRoles
from nnstat._table.targets import Labels, require_two_classes, separate_target


class Head(NamedTuple):
    """The last layer that an estimator asks for."""

    targets: Targets
    family: Family
    shape: HeadShape
    chooses_components: bool = False
    roles: ColumnRoles = NO_ROLES


def fit_network(
    settings: NetworkSettings,
    data: Dataset,
    head: Head,
    previous: Model | None = None,
    *,
    partial: bool = False,
    validation: tuple[Any, Any] = (None, None),
) -> Model:
    """Go on from `previous`, if there is one. `partial` makes one pass, and chooses nothing."""
    check_roles(head.roles, head.family, head.targets)
    if previous is None:
        encoding, parsed = _learn_encoding(settings, data, head.roles, partial)
    else:
        encoding, parsed = previous.encoding, previous.parse(data.table)
        if head.roles != encoding.roles:
            raise InputError(
                "Training cannot go on, because exposure or monotonic_cst is not as it was in the "
                "first fit. Restore it, or fit afresh with warm_start=False."
            )
    rows = _coded(head, encoding, parsed, data.y, data.weights)._replace(groups=data.groups)
    family = head.family if previous else suited(head.family, encoding, rows)
    outline = Architecture.outline(encoding.n_features, family, head.shape, encoding.offset)
    outline, seed = replace(outline, skip=bool(settings.skip)), draw_seed(settings.random_state)
    copies = None
    if previous is None or not partial:
        copies = check(CheckedRows.of(data, encoding, parsed, head.targets, rows.targets))
    held_out = _validation_rows(settings, encoding, head, *validation)
    before = None if previous is None else previous.predictor_as(NetworkPredictor)
    with RowCaches(data.stream) as caches:
        planner = Planner(
            settings, encoding, head.targets, outline, rows, seed, held_out, caches, bool(before)
        )
        planner.originals = None if copies is None else copies.originals
        if before or partial:
            result = _go_on(planner, before, partial)
        else:
            if head.chooses_components:
                planner.choose_components()
            result = planner.afresh()
        result = result if partial else with_likeliest_dispersion(planner, result, not before)
        predictor = _predictor_of(result, settings, before, partial)
        _print_losses(result, predictor, settings)
        if not partial and (cause := _shortfall(result, predictor, planner)):
            warn(cause, ConvergenceWarning, kind="not_converged")
    targets = balanced_network(head.targets, predictor, encoding, rows, partial)
    if partial:
        return Model(encoding, targets, predictor, circumstances=Circumstances())
    encoding, seen = identified(encoding, data, rows, caches)
    seen = Circumstances() if previous and seen != previous.circumstances else seen
    return Model(encoding, targets, predictor, circumstances=seen)


def network_of_weights(
    settings: NetworkSettings, head: Head, coefs: Sequence[Any], intercepts: Sequence[Any]
) -> Model:
    """The shapes must fit together, and be those of the settings and the head."""
    encoding = Encoding.identity(len(coefs[0]))
    outline = Architecture.outline(encoding.n_features, head.family, head.shape)
    shape = replace(outline, hidden=settings.hidden_layer_sizes, activation=settings.activation)
    network = Network(shape, np.zeros(shape.size))
    for layer, matrix, biases in zip(network.layers, coefs, intercepts, strict=True):
        layer[:-1], layer[-1] = matrix, np.ravel(biases)
    if not math.isfinite(np.abs(network.parameters).max()):
        raise InputError("coefs and intercepts must be finite, but some are NaN or infinite.")
    penalties, regresses = penalties_for(settings, encoding, shape), not head.family.classifies
    noise = np.ones(shape.n_outputs if regresses else 0)
    predictor = NetworkPredictor(network, penalties, noise, may_be_too_narrow=regresses)
    return Model(encoding, head.targets, predictor)


def _learn_encoding(
    settings: NetworkSettings, data: Dataset, roles: ColumnRoles, partial: bool
) -> tuple[Encoding, Parsed]:
    categorical = settings.categorical_features
    encoding, parsed = learn_encoding(
        data.table, data.weights, categorical, settings.standardize, partial, roles=roles
    )
    streamed_rows = data.stream.survey.n_rows if data.stream else 0
    encoding = for_indicators(encoding, stated_hidden(settings) == (), streamed_rows)
    if partial and (constant := encoding.constant):
        warn(
            f"The first batch fixes the encoding, and {listing(constant)} did not vary in "
            "it, so will never be used. Start with a batch that has every level.",
            kind="constant_in_first_batch",
            column=constant[0] if len(constant) == 1 else None,
        )
    if settings.init == "constant" and stated_hidden(settings) != ():
        warn(
            "With init='constant' the units of a layer get equal gradients and stay equal, "
            "so each layer acts as one unit. Use a random start to learn more.",
            kind="symmetric_start",
        )
    return encoding, parsed


def _coded(
    head: Head, encoding: Encoding, parsed: Parsed, y: Any, weights: np.ndarray
) -> CodedRows:
    rows = CodedRows(parsed, *head.targets.code(y, weights))
    if head.targets.class_weight is not None and not rows.weights.any():
        require_two_classes(Labels(head.targets.classes, rows.targets), rows.weights)
    head.family.check(rows.targets, head.targets)
    return rows._replace(weights=encoding.exposed(parsed, rows.targets, rows.weights))


def _validation_rows(
    settings: NetworkSettings, encoding: Encoding, head: Head, X_val: Any, y_val: Any
) -> CodedRows | None:
    if X_val is None and y_val is None:
        return None
    if X_val is None or y_val is None:
        raise InputError("X_val and y_val go together. Pass both, or neither.")
    table, y_val, _ = separate_target(X_val, y_val)
    parsed = encoding.parse(table, owner=type(settings).__name__)
    if not is_auto(settings.early_stopping) and not settings.early_stopping:
        warn(
            "X_val is not used, because early_stopping=False. Leave it 'auto' to stop on X_val.",
            kind="unused_argument",
        )
    elif encoding.fingerprint_of(parsed) == encoding.fingerprint:
        warn(
            "X_val holds the training rows, so the fit cannot stop before it overfits, and its "
            "distribution may be too narrow. Pass held-out rows, or leave X_val out.",
            kind="training_rows",
        )
    check_held_out(head.targets, y_val, table.n_rows)
    return _coded(head, encoding, parsed, y_val, np.ones(table.n_rows))


def _go_on(planner: Planner, before: NetworkPredictor | None, partial: bool) -> Result:
    """Train on from the present weights. Only `partial_fit` keeps the optimiser's state."""
    if before is None:
        network, penalties = planner.untrained()
        before = NetworkPredictor(network, penalties, np.empty(0))
    as_before = planner.settings.solver == "auto" and before.solver != "lbfgs"
    stochastic = partial or as_before or planner.needs_steps()
    plan, resume = planner.going_on(before.network, before.penalties.alphas, stochastic), None
    if partial and isinstance(plan.settings, Steps):
        # Nobody knows how many calls will come, so there is no end for a cosine to aim at.
        schedule = plan.settings.schedule.replace("cosine", "constant")
        if before.momentum and before.momentum.solver == plan.settings.solver:
            resume = before.momentum
        plan = plan._replace(settings=replace(plan.settings, epochs=1, schedule=schedule))
    seed = planner.seed + (len(before.history.losses) << 32)
    call = Call(train, plan, before.network.parameters, seed, resume)
    fits = [finish(call())] if partial else run_resumably([call], Fit, 1, "Training")
    return Result(plan, fits, before.candidates)


def _predictor_of(
    result: Result, settings: NetworkSettings, before: NetworkPredictor | None, partial: bool
) -> NetworkPredictor:
    (problem, solver, validation), best = result.plan, result.best
    history = (before.history if before else History()).then(best.history)
    n_rows, n_iter = problem.sample.n_rows, len((history if partial else best.history).losses)
    held, scores = best.history.held_out_losses, best.history.held_out_scores
    run = Run(
        objective=best.objective,
        init_objectives=np.array([fit.objective for fit in result.fits]),
        batch_size=solver.batch if isinstance(solver, Steps) else n_rows,
        max_iter=min(solver.epochs if isinstance(solver, Steps) else solver.iterations, 2**63 - 1),
        early_stopping=validation is not None,
        n_iter=n_iter,
        rows_seen=best.momentum.counts[2] if best.momentum else n_iter * n_rows,
        best_loss=None if held else min(history.losses),
        best_validation_score=scores[int(np.argmin(held))] if scores else None,
    )
    return NetworkPredictor(
        best.network,
        problem.penalties,
        *judge_spread(result.plan, best, cheaply=partial, widens=is_auto(settings.alpha)),
        is_shape_stated=stated_hidden(settings) is not None,
        solver=solver.solver if isinstance(solver, Steps) else "lbfgs",
        run=run,
        history=history,
        momentum=best.momentum,
        candidates=result.candidates,
        is_overdispersed=outgrows_poisson(best.network, validation or problem.sample),
    )


def _print_losses(result: Result, predictor: NetworkPredictor, settings: NetworkSettings) -> None:
    losses = result.best.history.losses if settings.verbose else ()
    for number, loss in enumerate(losses, len(predictor.history.losses) - len(losses) + 1):
        print(f"Iteration {number}, loss = {loss:.8f}")


def _shortfall(result: Result, predictor: NetworkPredictor, planner: Planner) -> str | None:
    """How the fit stopped before it had converged, if it did."""
    best, solver, run, settings = result.best, result.plan.settings, predictor.run, planner.settings
    assert run is not None
    is_brief = result.is_rival and is_auto(settings.max_iter)
    spent = counted(run.n_iter, "epoch" if isinstance(solver, Steps) else "iteration")
    annealed = isinstance(solver, Steps) and solver.schedule == "cosine"
    if not (best.converged or is_brief or (annealed and is_auto(settings.max_iter))):
        limit = "max_iter" if run.n_iter >= run.max_iter else "max_fun"
        return (
            f"The fit stopped at {limit}, after {spent}, before it had converged. Raise "
            f"{limit} or alpha."
        )
    if annealed and not is_brief and was_still_learning(result.plan, best):
        return (
            f"The loss was still falling when the learning rate ran out, after {spent}. Raise "
            "max_iter or learning_rate_init."
        )
    is_stepped = isinstance(solver, Steps)
    may_stall = not is_stepped or (wants_steps(settings) and not planner.caches.stream)
    if not (may_stall and has_stalled(result.plan, best)):
        return None
    if not is_stepped:
        return f"L-BFGS met tol={settings.tol:g} after {spent}, far from an optimum. Lower tol."
    return (
        f"The steps stalled after {spent}, far from an optimum. Change learning_rate_init or "
        "learning_rate, lower tol, or pass solver='lbfgs'."
    )
