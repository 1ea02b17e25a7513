"""What every single-network estimator shares: fitting, going on, and the fitted attributes."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from nnstat._errors import InputError
from nnstat._estimators.base import TableEstimator, fitting
from nnstat._estimators.layers import Layers, widths_of
from nnstat._estimators.network_rules import NETWORK_RULES
from nnstat._estimators.rules import Rule, check_parameters
from nnstat._families import Family
from nnstat._fitting.intake import intake
from nnstat._fitting.network import Head, fit_network, network_of_weights
from nnstat._fitting.network_settings import NetworkSettings, is_auto
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._streaming.arguments import FitArguments
from nnstat._streaming.dataset import Dataset
from nnstat._table.frames import Table, as_frame
from nnstat._table.roles import ColumnRoles


def takes_steps(estimator: NetworkSettings) -> bool:
    if estimator.solver == "lbfgs":
        raise AttributeError("partial_fit needs a stochastic solver. Pass solver='adam' or 'sgd'.")
    return True


class NetworkEstimator(NetworkSettings, TableEstimator):
    _rules: ClassVar[dict[str, Rule]] = NETWORK_RULES

    @property
    def coefs_(self) -> list[np.ndarray]:
        """Each layer's weights, inputs by outputs. Writing to them changes the model."""
        return Layers(layer[:-1] for layer in self._fitted_predictor().network.layers)

    @coefs_.setter
    def coefs_(self, values: Sequence[Any]) -> None:
        self.coefs_[:] = values

    @property
    def intercepts_(self) -> list[np.ndarray]:
        """Each layer's biases."""
        return Layers(layer[-1] for layer in self._fitted_predictor().network.layers)

    @intercepts_.setter
    def intercepts_(self, values: Sequence[Any]) -> None:
        self.intercepts_[:] = values

    @property
    def skip_coef_(self) -> np.ndarray | None:
        """The direct edges, inputs by outputs, or None without ``skip``."""
        network = self._fitted_predictor().network
        architecture = network.architecture
        return architecture.skip_edges(network.parameters) if architecture.skip else None

    @property
    def loss_curve_(self) -> list[float]:
        """The objective over the total weight, in each epoch or after each iteration."""
        return list(self._fitted_predictor().history.losses)

    @property
    def validation_scores_(self) -> list[float] | None:
        """Accuracy or R² on the held-out rows after each epoch, or None if none were held out."""
        return list(self._fitted_predictor().history.held_out_scores) or None

    @property
    def candidates_(self) -> Any:
        """What "auto" compared: ``hidden_layer_sizes, alpha, criterion, score, chosen``."""
        rows = [candidate.as_row() for candidate in self._fitted_predictor().candidates]
        titles = ("hidden_layer_sizes", "alpha", "criterion", "score", "chosen")
        cells = {title: [row[title] for row in rows] for title in titles}
        return as_frame(cells, self._current_model().encoding.from_pandas)

    @fitting
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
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
        groups : array or column name, optional
            Rows of one group, such as one patient's, stay together wherever rows are held out.
        """
        previous = (
            self._current_model() if self.warm_start and self.__sklearn_is_fitted__() else None
        )
        with intake(self, FitArguments(X, y, sample_weight, groups)) as data:
            head = self._learn_head(data) if previous is None else self._head_as_before(previous)
            head = head._replace(roles=self._roles_in(data.table, previous))
            return self._keep_record(
                fit_network(self, data, head, previous, validation=(X_val, y_val))
            )

    @available_if(takes_steps)
    @fitting
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One more pass over these rows. The first call fixes the encoding and the scales."""
        return self._pass_once(X, y, sample_weight, self._learn_head)

    def hidden_activations(self, X: Any) -> list[np.ndarray]:
        """The values of the hidden units: one (rows, units) array for each hidden layer."""
        return self._fitted_predictor().hidden_activations(self._current_model(), X)

    def _learn_head(self, data: Dataset) -> Head:
        """Learn the classes, or the targets' scale, and choose the last layer."""
        raise NotImplementedError

    def _head_as_before(self, previous: Model) -> Head:
        """The fitted targets, and the last layer that the parameters now ask for."""
        raise NotImplementedError

    def _pass_once(
        self, X: Any, y: Any, sample_weight: Any, first_head: Callable[[Dataset], Head]
    ) -> Self:
        if not is_auto(self.early_stopping) and self.early_stopping:
            raise InputError("partial_fit does not support early_stopping=True. Pass False.")
        data = self._dataset_of(X, y, sample_weight)
        previous = self._current_model() if self.__sklearn_is_fitted__() else None
        head = first_head(data) if previous is None else self._head_as_before(previous)
        head = head._replace(roles=self._roles_in(data.table, previous))
        return self._keep_record(fit_network(self, data, head, previous, partial=True))

    def _roles_in(self, table: Table, previous: Model | None) -> ColumnRoles:
        """Positions are those of the first fit's table, whose columns a later one may reorder."""
        given = vars(self).get("exposure"), vars(self).get("monotonic_cst")
        if previous is not None and any(each is not None for each in given):
            names = tuple(previous.encoding.names)
            table = Table(np.empty((0, len(names))), names)
        return ColumnRoles.declared(table, *given)

    @classmethod
    def _of_weights(
        cls, coefs: Sequence[Any], intercepts: Sequence[Any], activation: str, head: Head
    ) -> Self:
        if activation == "auto":
            raise InputError("Given weights need their own activation, not 'auto'.")
        estimator = cls(
            widths_of(coefs, intercepts)[1:-1], activation=activation, standardize=False
        )
        check_parameters(estimator, cls._rules)
        return estimator._keep_record(network_of_weights(estimator, head, coefs, intercepts))

    def _fitted_predictor(self) -> NetworkPredictor:
        return self._current_model().predictor_as(NetworkPredictor)

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        predictor = model.predictor_as(NetworkPredictor)
        architecture, alphas = predictor.network.architecture, predictor.penalties.alphas
        attributes = super()._fitted_attributes(model) | {
            "hidden_layer_sizes_": architecture.hidden,
            "activation_": architecture.activation,
            "n_layers_": len(architecture.widths),
            "n_outputs_": architecture.n_outputs,
            "out_activation_": architecture.family.activation,
            "dtype_": predictor.network.parameters.dtype.name,
            "solver_": predictor.solver,
        }
        if (run := predictor.run) is None:
            return attributes
        is_one_alpha = np.ndim(self.alpha) == 0 and len(set(alphas)) == 1
        return attributes | {
            "alpha_": alphas[0] if is_one_alpha else np.array(alphas),
            "objective_": run.objective,
            "init_objectives_": run.init_objectives,
            "batch_size_": run.batch_size,
            "max_iter_": run.max_iter,
            "early_stopping_": run.early_stopping,
            "n_iter_": run.n_iter,
            "loss_": predictor.history.losses[-1],
            "t_": run.rows_seen,
            "best_loss_": run.best_loss,
            "best_validation_score_": run.best_validation_score,
        }


def fitted_family(model: Model) -> Family | None:
    """None unless the model is one network."""
    return model.predictor.family if isinstance(model.predictor, NetworkPredictor) else None
