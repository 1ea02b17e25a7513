"""What every single-network estimator shares: fitting, going on, and the fitted attributes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from nnstat._cluster.executors import Call
from nnstat._ensemble.selection import Candidate
from nnstat._errors import InputError, counted, listing, warn
from nnstat._estimators.base import fitting
from nnstat._estimators.large import RULES, LargeEstimator, at_any_size
from nnstat._estimators.layers import Layers, widths_of
from nnstat._estimators.network_fitting import Fitting, Outcome, Rows
from nnstat._estimators.network_settings import NetworkSettings, is_auto
from nnstat._estimators.rules import Rule, check_parameters
from nnstat._files.checkpoint import run_resumably
from nnstat._files.records import require
from nnstat._network import prediction
from nnstat._network.architecture import Architecture, Network
from nnstat._network.heads import HEADS
from nnstat._network.stochastic import Momentum, Steps
from nnstat._network.training import Fit, History, train
from nnstat._schedule import finish
from nnstat._table.encoder import Parsed, TableEncoder
from nnstat._table.fingerprint import Circumstances
from nnstat._table.frames import as_frame
from nnstat._table.targets import separate_target


def takes_steps(estimator: NetworkSettings) -> bool:
    if estimator.solver == "lbfgs":
        raise AttributeError("partial_fit needs a stochastic solver. Pass solver='adam' or 'sgd'.")
    return True


class NetworkEstimator(LargeEstimator, NetworkSettings):
    _rules: ClassVar[dict[str, Rule]] = NetworkSettings._rules | RULES

    _network: Network
    _alphas: tuple[float, ...]
    _history: History
    _momentum: Momentum | None
    _candidates: tuple[Candidate, ...]

    def _learn_targets(self, y: Any, weights: np.ndarray, partial: bool) -> None:
        """Fix the classes, or the targets' scale."""
        raise NotImplementedError

    def _outline(self, n_inputs: int) -> Architecture:
        """A network with no hidden layer and the right head."""
        raise NotImplementedError

    def _settle_head(self, work: Fitting) -> None:
        """Make any choice about the head that needs the encoded rows."""

    @property
    def coefs_(self) -> list[np.ndarray]:
        """Each layer's weights, inputs by outputs. Writing to them changes the model."""
        return Layers(layer[:-1] for layer in self._fitted().layers)

    @coefs_.setter
    def coefs_(self, values: Sequence[Any]) -> None:
        self.coefs_[:] = values

    @property
    def intercepts_(self) -> list[np.ndarray]:
        """Each layer's biases."""
        return Layers(layer[-1] for layer in self._fitted().layers)

    @intercepts_.setter
    def intercepts_(self, values: Sequence[Any]) -> None:
        self.intercepts_[:] = values

    @property
    def skip_coef_(self) -> np.ndarray | None:
        """The direct edges, inputs by outputs, or None without ``skip``."""
        network = self._fitted()
        architecture = network.architecture
        return architecture.skip_edges(network.parameters) if architecture.skip else None

    @property
    def loss_curve_(self) -> list[float]:
        """The objective over the total weight, in each epoch or after each iteration."""
        self._fitted()
        return list(self._history.losses)

    @property
    def validation_scores_(self) -> list[float] | None:
        """Accuracy or R² on the held-out rows after each epoch, or None if none were held out."""
        self._fitted()
        return list(self._history.held_out_scores) or None

    @property
    def candidates_(self) -> Any:
        """What "auto" compared: ``hidden_layer_sizes, alpha, criterion, score, chosen``."""
        self._fitted()
        titles = ("hidden_layer_sizes", "alpha", "criterion", "score", "chosen")
        cells = {title: [each.as_row()[title] for each in self._candidates] for title in titles}
        return as_frame(cells, self.encoder_._from_pandas)

    @fitting
    @at_any_size
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array, sparse matrix, or pandas or polars frame
            A lazy frame, a Dask frame or the path of a file or folder is streamed if need be.
        y : array, or the name of a column of X
        sample_weight : array or column name, optional
            Frequencies: a row of weight 2 is that row twice.
        X_val, y_val : optional
            Your own rows for early stopping, in place of a part of X.
        """
        going_on = self.warm_start and self.__sklearn_is_fitted__()
        work = self._begin(X, y, sample_weight, going_on, partial=False)
        work.validation = self._validation_rows(X_val, y_val)
        if going_on:
            as_before = self.solver == "auto" and self.solver_ != "lbfgs"
            return self._go_on(work, as_before or work.needs_steps(), partial=False)
        self._history = History()
        self._settle_head(work)
        self._adopt(outcome := work.afresh())
        return self._report(outcome)

    def hidden_activations(self, X: Any) -> list[np.ndarray]:
        """The values of the hidden units: one (rows, units) array for each hidden layer."""
        inputs = self._inputs(X)
        seen = prediction.trace(self._network, inputs, np.arange(inputs.shape[0]))
        return [units[:, :-1] for units in seen.units[1:]]

    def __sklearn_is_fitted__(self) -> bool:
        return "_network" in vars(self)

    def _fitted(self) -> Network:
        check_is_fitted(self)
        return self._network

    def _inputs(self, X: Any) -> Any:
        parsed = self._parse(X)
        return self.encoder_._features(parsed, self._network.parameters.dtype)

    def _engine_inputs(self, parsed: Parsed, dtype: np.dtype) -> Any:
        return self.encoder_._features(parsed, dtype, quiet=True)

    def _outputs(self, X: Any) -> np.ndarray:
        inputs = self._inputs(X)
        return prediction.outputs([self._network], inputs, self.n_jobs)[0]

    def _means(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return self._network.architecture.mean(outputs)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        if not is_auto(self.early_stopping) and self.early_stopping:
            raise InputError("partial_fit does not support early_stopping=True. Pass False.")
        going_on = self.__sklearn_is_fitted__()
        work = self._begin(X, y, sample_weight, going_on, partial=True)
        if not going_on:
            self._network, self._alphas = work.untrained()
            self._history, self._momentum, self._candidates = History(), None, ()
        return self._go_on(work, stochastic=True, partial=True)

    def _begin(self, X: Any, y: Any, sample_weight: Any, going_on: bool, partial: bool) -> Fitting:
        table, y, weights = self._receive(X, y, sample_weight, going_on)
        if going_on:
            parsed = self._parse(table)
        else:
            self._learn_targets(y, weights, partial)
            parsed = self._learn_encoding(table, weights, self.standardize, keep_constant=partial)
            if partial and (idle := self.encoder_._idle()):
                warn(
                    f"The first batch fixes the encoding, and {listing(idle)} did not vary in it, "
                    "so will never be used. Start with a batch that has every level."
                )
            if self.init == "constant" and self._given_hidden() != ():
                warn(
                    "With init='constant' the units of a layer get equal gradients and stay equal, "
                    "so each layer acts as one unit. Use a random start to learn more."
                )
        outline = replace(self._outline(self.encoder_._n_features()), skip=bool(self.skip))
        rows = Rows(parsed, *self._code_targets(y, weights))
        seen = Circumstances() if partial else self._circumstances_of(*rows)
        self._circumstances = Circumstances() if going_on and seen != self._circumstances else seen
        return Fitting(self, outline, rows, None, self._seed(), new_to_encoder=going_on)

    def _validation_rows(self, X_val: Any, y_val: Any) -> Rows | None:
        if X_val is None and y_val is None:
            return None
        if X_val is None or y_val is None:
            raise InputError("X_val and y_val go together. Pass both, or neither.")
        if not is_auto(self.early_stopping) and not self.early_stopping:
            warn(
                "X_val is not used, because early_stopping=False. Leave it 'auto' to stop on X_val."
            )
        table, y_val, _ = separate_target(X_val, y_val)
        return Rows(self._parse(table), *self._code_targets(y_val, np.ones(table.n_rows)))

    def _go_on(self, work: Fitting, stochastic: bool, partial: bool) -> Self:
        """Train on from the present weights. Only `partial_fit` keeps the optimiser's state."""
        plan = work.going_on(self._network, self._alphas, stochastic)
        resume = None
        if partial and isinstance(plan.settings, Steps):
            # Nobody knows how many calls will come, so there is no end for a cosine to aim at.
            schedule = plan.settings.schedule.replace("cosine", "constant")
            if self._momentum and self._momentum.solver == plan.settings.solver:
                resume = self._momentum
            plan = plan._replace(settings=replace(plan.settings, epochs=1, schedule=schedule))
        seed = work.seed + (len(self._history.losses) << 32)
        call = Call(train, plan, self._network.parameters, seed, resume)
        fits = [finish(call())] if partial else run_resumably([call], Fit, 1, "Training")
        self._adopt(outcome := Outcome(plan, fits, self._candidates), partial)
        return self._report(outcome, quiet=partial)

    def _adopt(self, outcome: Outcome, partial: bool = False) -> None:
        (problem, solver, validation), best = outcome.plan, outcome.best
        self._set_network(best.network)
        self._alphas, self._candidates = problem.penalties.alphas, outcome.candidates
        self._history, self._momentum = self._history.then(best.history), best.momentum
        self.objective_ = best.objective
        self.init_objectives_ = np.array([fit.objective for fit in outcome.fits])
        same = np.ndim(self.alpha) == 0 and len(set(self._alphas)) == 1
        self.alpha_ = self._alphas[0] if same else np.array(self._alphas)
        n_rows = problem.sample.n_rows
        self.solver_ = solver.solver if isinstance(solver, Steps) else "lbfgs"
        self.batch_size_ = solver.batch if isinstance(solver, Steps) else n_rows
        self.max_iter_ = solver.epochs if isinstance(solver, Steps) else solver.iterations
        self.early_stopping_ = validation is not None
        self.n_iter_ = len((self._history if partial else best.history).losses)
        self.loss_ = best.history.losses[-1]
        self.t_ = best.momentum.counts[2] if best.momentum else self.n_iter_ * n_rows
        held, scores = best.history.held_out_losses, best.history.held_out_scores
        self.best_loss_ = None if held else min(self._history.losses)
        self.best_validation_score_ = scores[int(np.argmin(held))] if scores else None

    def _set_network(self, network: Network) -> None:
        architecture, self._network = network.architecture, network
        self.hidden_layer_sizes_, self.activation_ = architecture.hidden, architecture.activation
        self.n_layers_, self.n_outputs_ = len(architecture.widths), architecture.n_outputs
        self.out_activation_ = HEADS[architecture.head].link
        self.dtype_ = network.parameters.dtype.name

    def _report(self, outcome: Outcome, quiet: bool = False) -> Self:
        best = outcome.best
        if self.verbose:
            first = len(self._history.losses) - len(best.history.losses) + 1
            for number, loss in enumerate(best.history.losses, first):
                print(f"Iteration {number}, loss = {loss:.8f}")
        annealed = getattr(outcome.plan.settings, "schedule", "") == "cosine"
        if not (quiet or best.converged or (annealed and is_auto(self.max_iter))):
            spent = counted(self.n_iter_, "iteration" if self.solver_ == "lbfgs" else "epoch")
            limit = "max_iter" if self.n_iter_ >= self.max_iter_ else "max_fun"
            warn(
                f"The fit stopped at {limit}, after {spent}, before it had converged. Raise "
                f"{limit} or alpha.",
                ConvergenceWarning,
            )
        return self

    @classmethod
    def _with_weights(
        cls, coefs: Sequence[Any], intercepts: Sequence[Any], activation: str
    ) -> Self:
        """An estimator of this shape. The subclass then sets its targets and calls `_plant`."""
        widths = widths_of(coefs, intercepts)
        if activation == "auto":
            raise InputError("Given weights need their own activation, not 'auto'.")
        model = cls(widths[1:-1], activation=activation, standardize=False)
        check_parameters(model, model._rules)
        model._adopt_encoder(TableEncoder._passing(widths[0]))
        return model

    def _plant(self, coefs: Sequence[Any], intercepts: Sequence[Any]) -> Self:
        outline = self._outline(self.n_features_in_)
        architecture = replace(outline, hidden=self.hidden_layer_sizes, activation=self.activation)
        self._set_network(Network(architecture, np.zeros(architecture.size)))
        self.coefs_, self.intercepts_ = list(coefs), [np.ravel(bias) for bias in intercepts]
        if not math.isfinite(np.abs(self._network.parameters).max()):
            raise InputError("coefs and intercepts must be finite, but some are NaN or infinite.")
        self._alphas, self.solver_ = self._penalties(architecture).alphas, "lbfgs"
        self._history, self._momentum, self._candidates = History(), None, ()
        self._target_names, self._provenance = (), {}
        return self

    def _check_loaded(self) -> None:
        super()._check_loaded()
        architecture = self._network.architecture
        outline = self._outline(self.encoder_._n_features())
        require(isinstance(self._network, Network) and not architecture.embeddings, "network")
        require(architecture.n_inputs == outline.n_inputs, "number of inputs")
        require(architecture.n_outputs == self.n_outputs_, "number of outputs")
        require(
            self._momentum is None or self._momentum.moments.shape[1] == architecture.size, "state"
        )
