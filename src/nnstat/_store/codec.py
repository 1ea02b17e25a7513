"""A model file's content as a tree. A parameter may be one of scikit-learn's splitters."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from nnstat._errors import warn
from nnstat._files.codec import Codec
from nnstat._files.records import require
from nnstat._model.record import Model
from nnstat._store.corrections import corrected
from nnstat._table.encoding import Encoding


class ModelFile(NamedTuple):
    estimator: str
    parameters: dict[str, Any]
    attributes: dict[str, Any]
    """Those that its user has added or changed."""
    record: Model | Encoding


@dataclass
class FileCodec(Codec):
    """An attribute may be another estimator, which only the layer above can describe or build."""

    describe: Callable[[Any], ModelFile | None] = lambda value: None
    build: Callable[[ModelFile], Any] = lambda saved: saved

    def pack_file(self, saved: ModelFile) -> dict[str, Any]:
        return {
            "estimator": saved.estimator,
            "parameters": self.pack_named(saved.parameters),
            "attributes": self.pack_named(saved.attributes),
            "model": self.pack(saved.record),
        }

    def unpack_file(self, content: dict[str, Any]) -> Any:
        record = self.unpack(content["model"])
        require(isinstance(record, Model | Encoding), "model")
        record.check()
        record = corrected(record) if isinstance(record, Model) else record
        parameters = self.unpack_named(content["parameters"])
        attributes = self.unpack_named(content["attributes"])
        return self.build(ModelFile(content["estimator"], parameters, attributes, record))

    def _pack_other(self, value: Any, name: str) -> Any:
        if saved := self.describe(value):
            return {"estimator": self.pack_file(saved)}
        if not (hasattr(value, "get_n_splits") or isinstance(value, Iterator)):
            return super()._pack_other(value, name)
        kind = type(value)
        if kind is _splitter_class(kind.__name__):
            state = vars(value) | getattr(value, "cvargs", {})
            arguments = {key: state[key] for key in inspect.signature(kind).parameters}
            return {"splitter": [kind.__name__, self.pack_named(arguments)]}
        warn(
            f"A {kind.__name__} cannot be saved, as model files hold no code. The saved model "
            f"predicts the same, but pass {name} again before refitting it.",
            kind="unsaved_parameter",
        )
        return None

    def _unpack_other(self, kind: str, content: Any) -> Any:
        if kind == "estimator":
            return self.unpack_file(content)
        if kind != "splitter":
            return super()._unpack_other(kind, content)
        name, arguments = content
        return _splitter_class(name)(**self.unpack_named(arguments))


def _splitter_class(name: str) -> Any:
    from sklearn import model_selection

    found = getattr(model_selection, name) if name in model_selection.__all__ else None
    return found if hasattr(found, "get_n_splits") else None
