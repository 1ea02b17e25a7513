"""That the parts of a loaded estimator fit together, before any compiled loop sees them.

Each record has checked itself, and `_check_loaded` has made the estimator's own checks. These are
the checks across parts. Each raises ValueError, or fails on a part that is missing.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from nnstat._ensemble.selection import Candidate
from nnstat._estimators.rules import check_parameters
from nnstat._estimators.scaled_targets import TargetScale
from nnstat._files.records import require, require_array
from nnstat._network.heads import HEADS
from nnstat._network.stochastic import Momentum
from nnstat._network.training import History
from nnstat._store.annotations import conforms
from nnstat._table.columns import Column, Numbered
from nnstat._table.encoder import TableEncoder

_KINDS = ("number", "boolean", "date", "category", "identifier", "text", "empty")


def check_names(kind: type, names: Any) -> None:
    """A file may not put data in the place of a method, or of the lists that guide the checks."""
    for name in names:
        own = inspect.getattr_static(kind, name, None)
        fixed = callable(own) or hasattr(own, "__get__") or name in ("_rules", "_needed")
        require(not fixed, f"attribute {name!r}")


def check_estimator(model: Any) -> None:
    model._check_loaded()
    if isinstance(model, TableEncoder):
        return _encoder(model)
    check_parameters(model, model._rules)
    encoder = model.encoder_
    require(model.n_features_in_ == encoder.n_features_in_, "number of columns")
    names = (list(getattr(each, "feature_names_in_", ())) for each in (model, encoder))
    require(next(names) == next(names), "column names")
    _typed(model, _target_names=tuple[str, ...], _provenance=dict[str, Any], n_features_in_=int)
    if hasattr(model, "classes_"):
        classes = model.classes_
        require(isinstance(classes, np.ndarray) and classes.ndim == 1, "classes")
        require(len(set(classes.tolist())) == len(classes) >= 2, "classes")
    for marker, check in _CHECKS.items():
        if marker in vars(model):
            check(model)
    if model._conformal is not None:
        scores = model._conformal.scores
        n_targets = len(model._target_scale.centre) if hasattr(model, "_target_scale") else 1
        require_array(scores, (len(scores), n_targets), "fd", "calibration scores")


def _typed(model: Any, **hints: Any) -> None:
    for name, hint in hints.items():
        require(conforms(getattr(model, name), hint), name.strip("_").replace("_", " "))


def _encoder(encoder: TableEncoder) -> None:
    columns = encoder._columns
    _typed(encoder, _from_pandas=bool, _fingerprint=str, n_features_in_=int)
    require(len(columns), "columns")
    if isinstance(columns, Numbered):
        require(all(0 <= at < columns.size for at in columns.constant), "columns")
    else:
        _typed(encoder, _columns=tuple[Column, ...])
        for column in columns:
            require(column.kind in _KINDS, "kind of column")
            holds = column.levels if column.kind == "category" else column.number_names
            require(holds or not column.used, "kind of column")
            require(column.kind == "category" or not column.levels, "levels")
            require(column.kind == "date" or not column.cycles, "calendar")
            require(len(set(column.levels)) == len(column.levels), "levels")
    if hasattr(encoder, "feature_names_in_"):
        require_array(encoder.feature_names_in_, (len(columns),), "OU", "column names")
        require(encoder.feature_names_in_.tolist() == [c.name for c in columns], "column names")


def _head(model: Any, network: Any) -> None:
    """The outputs must be those of the model's classes or targets."""
    architecture = network.architecture
    if hasattr(model, "classes_"):
        count, each = len(model.classes_), getattr(model, "_multilabel", False)
        shapes = (
            [("binary", count)] if each else [("softmax", count), ("binary", 1)][: 1 + (count == 2)]
        )
        require((architecture.head, architecture.n_outputs) in shapes, "number of classes")
        return
    _typed(model, _target_scale=TargetScale, _bounds=tuple[float, float])
    head, is_mixture = HEADS[architecture.head], not hasattr(model, "_noise")
    require(not architecture.classifies and (head.link == "mixture") == is_mixture, "head")
    require(head.n_targets(architecture) == len(model._target_scale.centre), "number of targets")
    require(model._bounds[0] < model._bounds[1], "bounds")


def _network(model: Any) -> None:
    architecture = model._network.architecture
    _head(model, model._network)
    _typed(
        model,
        _alphas=tuple[float, ...],
        _history=History,
        _momentum=Momentum | None,
        _candidates=tuple[Candidate, ...],
        solver_=str,
    )
    require(len(model._alphas) == len(architecture.hidden) + 1, "alphas")
    if (state := model._momentum) is not None:
        require(min(state.seed, *state.counts) >= 0 and state.slowdown >= 1, "optimiser state")
    if hasattr(model, "classes_"):
        _typed(model, _multilabel=bool)
        require(model._head == (architecture.head, architecture.n_outputs), "head")
        return
    _typed(model, _spread_is_doubtful=int)
    if hasattr(model, "_noise"):
        require_array(model._noise, model._target_scale.centre.shape, "fd", "noise")
    else:
        _typed(model, _widening=float, _floors=tuple[float, ...], n_components_=int)
        require(model._floors == architecture.floors, "floors")


def _ensemble(model: Any) -> None:
    encoder, preparation, first = model.encoder_, model._preparation, model._members[0]
    require(
        len(preparation.median) == encoder._n_numbers() + len(encoder._flagged()), "preparation"
    )
    levels = [len(column.levels) for column in encoder._categories()]
    require([len(shares) for shares in preparation.shares] == levels, "preparation")
    for knots in preparation.knots:
        require_array(knots, knots.shape, "d", "knots")
        require((np.diff(knots) > 0).all(), "knots")
    wanted = [(each.knots, each.ordered) for each in preparation.embeddings(1, 1, 1)]
    for member in model._members:
        shape = member.architecture
        _head(model, member)
        require(
            (shape.head, shape.n_outputs)
            == (first.architecture.head, first.architecture.n_outputs),
            "members",
        )
        require(shape.n_inputs == preparation.n_direct, "members' inputs")
        require([(each.knots, each.ordered) for each in shape.embeddings] == wanted, "embeddings")
    if hasattr(model, "classes_"):
        require_array(model._prior, model.classes_.shape, "d", "class shares")
        _typed(model, _sharpening=float)
    else:
        require_array(model._sharpening, model._target_scale.centre.shape, "d", "sharpening")


def _support_vectors(model: Any) -> None:
    require((model._expansion.support >= 0).all(), "support")


def _margin(model: Any) -> None:
    _typed(model, _norm=float, _slack=np.ndarray | None)


def _perceptron(model: Any) -> None:
    _typed(model, n_updates_=int, _averaging=list[tuple[np.ndarray, np.ndarray, int]] | None)


_CHECKS: dict[str, Callable[[Any], None]] = {
    "_network": _network,
    "_members": _ensemble,
    "_expansion": _support_vectors,
    "_sigmoids": _margin,
    "_averaging": _perceptron,
}
"""Each check, under an attribute of the estimators that it is for."""
