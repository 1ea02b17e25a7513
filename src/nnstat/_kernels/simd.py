"""A vector register as a Numba value.

A `Vector` holds as many floats as one register. It has the arithmetic and comparison operators,
with plain numbers spread over all lanes. Every lane does the same operations in the same order,
so a result never depends on which lane computed it or on its neighbours.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from nnstat._kernels.processor import IS_X86, VECTOR_BYTES

# For annotations: these exist only inside compiled code.
Vector = Any
Pointer = Any

INT32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def spread(builder: Any, scalar: Any, lanes: int) -> Any:
    """Emit a vector with `scalar` in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    return pick(builder, builder.insert_element(empty, scalar, INT32(0)), empty, [0] * lanes)


def pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """Emit the given lanes of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(list(lanes)))


def vector_at(builder: Any, pointer: Any, index: Any, kind: Any) -> Any:
    """Emit the address of the vector of LLVM type `kind` that starts at `pointer[index]`."""
    return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())


def call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    """Emit a call of one of LLVM's own lane-wise functions."""
    kind = vectors[0].type
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    function_type = ir.FunctionType(kind, [kind] * len(vectors))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, full_name), vectors
    )


def emit_prefetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(
        function, [builder.bitcast(address, cgutils.voidptr_t), INT32(0), INT32(3), INT32(1)]
    )


def fold_lanes(builder: Any, vector: Any, keep: int = 1) -> Any:
    """Emit the sum of a vector's halves, repeated until `keep` lanes are left."""
    while (count := vector.type.count) > keep:
        low = pick(builder, vector, vector, range(count // 2))
        vector = builder.fadd(low, pick(builder, vector, vector, range(count // 2, count)))
    return vector


def _as_vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    vector = next(kind for kind in kinds if isinstance(kind, VectorType))
    return [
        value
        if kind == vector
        else spread(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _common(*kinds: Any) -> VectorType | None:
    """The one vector type among operands that are otherwise plain numbers."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number)}
    only = vectors.pop() if len(vectors) == 1 else None
    return only if isinstance(only, VectorType) else None


def _define(symbol: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    @infer_global(symbol)
    class Template(AbstractTemplate):
        def generic(self, operands: Any, keywords: Any) -> Any:
            if (vector := _common(*operands)) is None:
                return None
            return (VectorType(types.boolean, vector.lanes) if gives_mask else vector)(*operands)

    def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature.args, operands))

    lower_builtin(symbol, VectorType)(lower)
    lower_builtin(symbol, VectorType, VectorType)(lower)
    lower_builtin(symbol, VectorType, types.Number)(lower)
    lower_builtin(symbol, types.Number, VectorType)(lower)


def _define_operators() -> None:
    arithmetic = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
    for name, code in arithmetic.items():
        for symbol in (getattr(operator, name), getattr(operator, f"i{name}")):
            _define(symbol, lambda b, x, y, code=code: getattr(b, code)(x, y, flags=["contract"]))
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
        _define(getattr(operator, name), lambda b, x, y, s=sign: b.fcmp_ordered(s, x, y), True)
    _define(operator.and_, lambda b, x, y: b.and_(x, y))
    _define(operator.or_, lambda b, x, y: b.or_(x, y))
    _define(operator.neg, lambda b, x: b.fneg(x))
    _define(abs, lambda b, x: call_llvm(b, "fabs", x))


_define_operators()


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The data pointer of the first argument, a pointer or an array, and the second as an index."""
    pointer, kind = arguments[0], signature.args[0]
    if isinstance(kind, types.Array):
        pointer = context.make_array(kind)(context, builder, pointer).data
    return pointer, context.cast(builder, arguments[1], signature.args[1], types.intp)


@intrinsic
def lanes(typing: Any, memory: Any) -> Any:
    """How many elements of a pointer or an array one vector holds."""
    count = VectorType(memory.dtype).lanes
    return types.intp(memory), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def shifted(typing: Any, memory: Any, index: Any) -> Any:
    """A pointer to element `index` of a pointer or a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, offset = _element(context, builder, signature, arguments)
        return builder.gep(pointer, [offset])

    return types.CPointer(memory.dtype)(memory, index), emit


@intrinsic
def load(typing: Any, memory: Any, index: Any) -> Any:
    """The vector that starts at element `index` of a pointer or a contiguous array."""
    vector = VectorType(memory.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _element(context, builder, signature, arguments)
        return builder.load(vector_at(builder, *place, context.get_value_type(vector)), align=1)

    return vector(memory, index), emit


@intrinsic
def load_wide(typing: Any, memory: Any, index: Any) -> Any:
    """The vector of float64 that is made of the float32 numbers from element `index` on."""
    vector = VectorType(types.float64)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _element(context, builder, signature, arguments)
        narrow = vector_at(builder, *place, ir.VectorType(ir.FloatType(), vector.lanes))
        return builder.fpext(builder.load(narrow, align=1), context.get_value_type(vector))

    return vector(memory, index), emit


@intrinsic
def store(typing: Any, memory: Any, index: Any, value: Any) -> Any:
    """Write a vector, or one number to all its lanes, from element `index` on."""
    vector = VectorType(memory.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, full = _as_vectors(context, builder, (vector, signature.args[2]), (None, arguments[2]))
        place = _element(context, builder, signature, arguments)
        builder.store(full, vector_at(builder, *place, full.type), align=1)

    return types.void(memory, index, value), emit


@intrinsic
def full(typing: Any, like: Any, value: Any) -> Any:
    """A vector with `value` in every lane, like another or of a pointer's or array's elements."""
    vector = like if isinstance(like, VectorType) else VectorType(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vectors(context, builder, (vector, signature.args[1]), arguments)[1]

    return vector(like, value), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose lane by lane. One of the two choices may be a plain number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choices = _as_vectors(context, builder, signature.args[1:], arguments[1:])
        return builder.select(arguments[0], *choices)

    vector = _common(chosen, otherwise)
    return (vector(mask, chosen, otherwise), emit) if vector else None


def _extreme(sign: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, limit = _as_vectors(context, builder, signature.args, arguments)
        return builder.select(builder.fcmp_ordered(sign, limit, value), limit, value)

    return intrinsic(lambda typing, value, limit: (value(value, limit), emit))


# A NaN in the first operand comes through, so that a diverging fit is noticed.
maximum, minimum = _extreme(">"), _extreme("<")


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    return value(value), lambda context, builder, _, values: call_llvm(builder, "sqrt", *values)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(fold_lanes(builder, arguments[0]), INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def prefetch(typing: Any, memory: Any, index: Any) -> Any:
    """Ask for the cache line that holds an element. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, offset = _element(context, builder, signature, arguments)
        emit_prefetch(builder, builder.gep(pointer, [offset]))

    return types.void(memory, index), emit


def _control_register(builder: Any, action: str, slot: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{action}mxcsr")
    builder.call(function, [builder.bitcast(slot, cgutils.voidptr_t)])


@intrinsic
def flush_denormals(typing: Any) -> Any:
    """Treat denormal numbers, which x86 computes very slowly, as zero. Returns the former mode."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not IS_X86:
            return INT32(0)
        slot = cgutils.alloca_once(builder, INT32)
        _control_register(builder, "st", slot)
        former = builder.load(slot)
        builder.store(builder.or_(former, INT32(0x8040)), slot)
        _control_register(builder, "ld", slot)
        return former

    return types.int32(), emit


@intrinsic
def restore_denormals(typing: Any, mode: Any) -> Any:
    """Undo `flush_denormals`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if IS_X86:
            _control_register(builder, "ld", cgutils.alloca_once_value(builder, arguments[0]))

    return types.void(types.int32), emit
