"""Writing an ONNX graph as arithmetic on tensors."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from nnstat._errors import InputError
from nnstat._memory import require_memory

WHOLE, TRUTH, TEXT = TensorProto.INT64, TensorProto.BOOL, TensorProto.STRING
_OPSETS = {"": 20, "ai.onnx.ml": 2}
_IR_VERSION = 9
_MOST_BYTES = 2**31 - 2**26
"""Of constants: a protocol buffer holds 2 GiB in all."""


def _operator(kind: str, reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def apply(self: "Tensor", other: Any) -> "Tensor":
        other = float(other) if isinstance(other, int) else other
        return self.graph.node(kind, *((other, self) if reflected else (self, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Operators and methods add nodes, and broadcast as NumPy's do."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # so that `array * tensor` comes here
    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __matmul__, __gt__, __lt__ = _operator("MatMul"), _operator("Greater"), _operator("Less")
    __ge__, __le__ = _operator("GreaterOrEqual"), _operator("LessOrEqual")

    def __abs__(self) -> "Tensor":
        return self.apply("Abs")

    def __neg__(self) -> "Tensor":
        return self.apply("Neg")

    def apply(self, kind: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.node(kind, self, *others, **attributes)

    def cast(self, kind: int) -> "Tensor":
        return self.apply("Cast", to=kind)

    def as_real(self) -> "Tensor":
        return self.cast(self.graph.real)

    def place_among(self, starts: np.ndarray) -> "Tensor":
        """Of the last of some rising numbers that each value has reached, by a binary search."""
        depth = (len(starts) - 1).bit_length()
        padded = self.graph.constant(np.append(starts, np.full(2**depth - len(starts), np.inf)))
        place = self.graph.constant(0)
        for power in reversed(range(depth)):
            later = place.apply("Add", 2**power)
            place = (self >= padded.take(later, axis=0)).choose(later, place)
        return place

    def clip(self, low: Any = -np.inf, high: Any = np.inf) -> "Tensor":
        raised = self.apply("Max", np.asarray(low, float)) if np.isfinite(low).any() else self
        return raised.apply("Min", np.asarray(high, float)) if np.isfinite(high).any() else raised

    def choose(self, if_true: Any, if_false: Any) -> "Tensor":
        return self.apply("Where", if_true, if_false)

    def reduce(self, how: str, axis: int, keep: bool = True) -> "Tensor":
        """`how` is Sum, Max, Min, Mean, L1 or L2."""
        return self.apply(f"Reduce{how}", [axis], keepdims=keep)

    def argmax(self, axis: int, keep: bool = False) -> "Tensor":
        return self.apply("ArgMax", axis=axis, keepdims=keep)

    def take(self, places: Any, axis: int) -> "Tensor":
        return self.apply("Gather", places, axis=axis)

    def columns(self, start: int, stop: int) -> "Tensor":
        return self.apply("Slice", [start], [stop], [1])

    def shaped(self, *each_row: int) -> "Tensor":
        """With each row in this shape."""
        return self.apply("Reshape", [-1, *each_row])

    def with_axis(self, axis: int) -> "Tensor":
        return self.apply("Unsqueeze", [axis])


def join(parts: Sequence[Tensor], axis: int = 1) -> Tensor:
    return parts[0] if len(parts) == 1 else parts[0].apply("Concat", *parts[1:], axis=axis)


def _narrowed(array: np.ndarray) -> np.ndarray:
    if (np.abs(array[np.isfinite(array)]) > np.finfo(np.float32).max).any():
        raise InputError(
            "The model has numbers too large for float32. Export it as float64.", kind="overflow"
        )
    return array.astype(np.float32)


class Graph:
    def __init__(self, reserved: Iterable[str], dtype: Any = np.float64) -> None:
        """No inner value gets one of the `reserved` names, which are for inputs and outputs."""
        taken, self.precision = set(reserved), np.finfo(dtype)
        self._names = (name for n in itertools.count() if (name := f"_{n}") not in taken)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._bytes = 0

    @property
    def real(self) -> int:
        """The type of its real numbers."""
        return helper.np_dtype_to_tensor_dtype(self.precision.dtype)

    @contextmanager
    def in_float64(self) -> Iterator[None]:
        """For what float32 could not hold. The caller casts the result."""
        usual, self.precision = self.precision, np.finfo(np.float64)
        yield
        self.precision = usual

    def input(self, name: str, kind: int, meaning: str) -> Tensor:
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows", 1], meaning))
        return Tensor(self, name)

    def output(self, name: str, value: Tensor, kind: int, each_row: Any, meaning: str) -> None:
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        shape = ["rows", *each_row]
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape, meaning))

    def reserve(self, size: int) -> None:
        """Refuse constants of this many more bytes, if the file or the memory cannot hold them."""
        if self._bytes + size > _MOST_BYTES:
            raise InputError(
                "The model needs more than the 2 GiB that an ONNX file holds. Fit a smaller one.",
                kind="too_large",
            )
        require_memory(4 * size, "The ONNX graph", "Fit a smaller model, or use a larger machine.")

    def constant(self, value: Any) -> Tensor:
        """float32 weights are stored as they are, and widened when the graph is loaded."""
        if isinstance(value, Tensor):
            return value
        array, tensor = np.asarray(value), Tensor(self, next(self._names))
        if array.dtype.kind == "f" and array.itemsize > self.precision.dtype.itemsize:
            array = _narrowed(array)
        self.reserve(array.nbytes)
        self._bytes += array.nbytes
        stored = array.astype(object) if array.dtype.kind == "U" else array
        self._constants.append(numpy_helper.from_array(stored, tensor.name))
        is_narrower = array.dtype == np.float32 and self.precision.dtype != np.float32
        return tensor.as_real() if is_narrower else tensor

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> Tensor:
        return self.nodes(kind, 1, *inputs, **attributes)[0]

    def nodes(self, kind: str, n_outputs: int, *inputs: Any, **attributes: Any) -> list[Tensor]:
        given = [self.constant(each).name for each in inputs]
        made = list(itertools.islice(self._names, n_outputs))
        self._nodes.append(helper.make_node(kind, given, made, **attributes))
        return [Tensor(self, name) for name in made]

    def pruned(self, build: Callable[[], Tensor]) -> Tensor:
        """What `build` returns, without whatever it added that its result does not need."""
        n_nodes, n_constants = len(self._nodes), len(self._constants)
        result, kept = build(), []
        needed = {result.name}
        for node in reversed(self._nodes[n_nodes:]):
            if needed.intersection(node.output):
                kept.append(node)
                needed.update(node.input)
        self._nodes[n_nodes:] = kept[::-1]
        self._constants[n_constants:] = [
            c for c in self._constants[n_constants:] if c.name in needed
        ]
        return result

    def repeat(
        self, most: int, state: Tensor, step: Callable[[Tensor, Tensor], tuple[Tensor, Any]]
    ) -> Tensor:
        """Up to `most` times, `state, go_on = step(turn, state)`."""
        turn, going, before = itertools.islice(self._names, 3)
        outer, self._nodes = self._nodes, []
        after, go_on = step(Tensor(self, turn), Tensor(self, before))
        go_on = self.node("And", Tensor(self, going), go_on)
        inner, self._nodes = self._nodes, outer
        value = helper.make_tensor_value_info
        given = [value(turn, WHOLE, []), value(going, TRUTH, []), value(before, self.real, None)]
        made = [value(go_on.name, TRUTH, []), value(after.name, self.real, None)]
        body = helper.make_graph(inner, next(self._names), given, made)
        return self.node("Loop", most, True, state, body=body)

    def each_row(self, rows: Tensor, step: Callable[[Tensor], Tensor], width: int) -> Tensor:
        """The matrix of what `step` makes of each row of a matrix."""
        turn, going = itertools.islice(self._names, 2)
        count = rows.apply("Shape").take(0, axis=0)
        outer, self._nodes = self._nodes, []
        result = step(rows.take(Tensor(self, turn), axis=0))
        go_on = self.node("Identity", Tensor(self, going))
        inner, self._nodes = self._nodes, outer
        value = helper.make_tensor_value_info
        given = [value(turn, WHOLE, []), value(going, TRUTH, [])]
        made = [value(go_on.name, TRUTH, []), value(result.name, self.real, [width])]
        body = helper.make_graph(inner, next(self._names), given, made)
        return self.node("Loop", count, True, body=body)

    def serialized(self, name: str, version: str, meaning: str, facts: dict[str, str]) -> bytes:
        graph = helper.make_graph(
            self._nodes, name, self._inputs, self._outputs, self._constants, meaning
        )
        model = helper.make_model(
            graph,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            producer_name="nnstat",
            producer_version=version,
            doc_string=meaning,
        )
        helper.set_model_props(model, facts)
        return model.SerializeToString()
