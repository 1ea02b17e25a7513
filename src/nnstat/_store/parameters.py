"""The codec of an estimator's parameters, which may include one of scikit-learn's splitters."""

import inspect
from collections.abc import Iterator
from typing import Any

from nnstat._errors import warn
from nnstat._files.codec import Codec


class ParameterCodec(Codec):
    def _pack_other(self, value: Any, name: str) -> Any:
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
        if kind != "splitter":
            return super()._unpack_other(kind, content)
        name, arguments = content
        return _splitter_class(name)(**self.unpack_named(arguments))


def _splitter_class(name: str) -> Any:
    from sklearn import model_selection

    found = getattr(model_selection, name) if name in model_selection.__all__ else None
    return found if hasattr(found, "get_n_splits") else None
