"""A Numba type for `LANES` float32 values, with the arithmetic and the memory primitives of kernels.

It maps straight to an LLVM vector, which LLVM fits to the processor at hand (AVX-512, AVX2, NEON). So
kernels are always SIMD, whatever the loop vectoriser would make of their stencils.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from rlmuscle.compute import primitives
from rlmuscle.compute.binding import namespace
from rlmuscle.compute.primitives import LANES

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_FUSED = ("contract", "nsz")

Emit = Callable[..., ir.Value]  # (builder, *operands) -> result


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


lanes = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _splat(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    vector = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(vector, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, vector, _INTS(None))


def _lowering(emit: Emit) -> Callable[..., ir.Value]:
    """Code generation for a function of lanes, in which a plain number stands for itself in each lane."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        operands = [
            value if kind == lanes else _splat(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *operands)

    return lower


def _define_operator(symbol: Any, emit: Emit, *signatures: tuple[type, ...]) -> None:
    @infer_global(symbol)
    class _Typing(AbstractTemplate):
        def generic(self, operands: tuple[types.Type, ...], keywords: Any) -> Any:
            return lanes(*operands) if lanes in operands else None

    for signature in signatures:
        lower_builtin(symbol, *signature)(_lowering(emit))


for _symbols, _instruction in {
    (operator.add, operator.iadd): ir.IRBuilder.fadd,
    (operator.sub, operator.isub): ir.IRBuilder.fsub,
    (operator.mul, operator.imul): ir.IRBuilder.fmul,
    (operator.truediv,): ir.IRBuilder.fdiv,
}.items():
    for _symbol in _symbols:
        _define_operator(
            _symbol,
            lambda builder, a, b, instruction=_instruction: instruction(builder, a, b, flags=_FUSED),
            (LanesType, LanesType),
            (LanesType, types.Number),
            (types.Number, LanesType),
        )
_define_operator(operator.neg, ir.IRBuilder.fneg, (LanesType,))


def _unary(name: str) -> Any:
    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [x])

    return intrinsic(lambda typing, x: (lanes(x), _lowering(emit)))


def _chooser(comparison: str) -> Any:
    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)

    return intrinsic(lambda typing, a, b: (lanes(a, b), _lowering(emit)))


def _pointer(builder: ir.IRBuilder, state: ir.Value, address: ir.Value) -> ir.Value:
    return builder.bitcast(builder.gep(state, [address]), _FLOATS.as_pointer())


def _load(builder: ir.IRBuilder, state: ir.Value, address: ir.Value) -> ir.Value:
    return builder.load(_pointer(builder, state, address), align=4)


def _uniform(builder: ir.IRBuilder, state: ir.Value, address: ir.Value) -> ir.Value:
    return _splat(builder, builder.load(builder.gep(state, [address])))


def _gather(builder: ir.IRBuilder, state: ir.Value, address: ir.Value, offset: ir.Value) -> ir.Value:
    start, offsets, values = builder.gep(state, [address]), builder.fptosi(offset, _INTS), _FLOATS(None)
    for lane in map(cgutils.int32_t, range(LANES)):
        value = builder.load(builder.gep(start, [builder.extract_element(offsets, lane)]))
        values = builder.insert_element(values, value, lane)
    return values


def _store(builder: ir.IRBuilder, state: ir.Value, address: ir.Value, value: ir.Value) -> ir.Value:
    builder.store(value, _pointer(builder, state, address), align=4)
    return cgutils.voidptr_t(None)


def _store_within(
    builder: ir.IRBuilder, state: ir.Value, address: ir.Value, value: ir.Value, left: ir.Value
) -> ir.Value:
    limit = _splat(builder, builder.trunc(left, cgutils.int32_t))
    live = builder.icmp_signed("<", _INTS(list(range(LANES))), limit)
    return _store(builder, state, address, builder.select(live, value, _load(builder, state, address)))


def _access(emit: Emit, result: types.Type, state: types.Type, *rest: types.Type) -> tuple[Any, Any]:
    return result(state, types.intp, *rest), lambda context, builder, _, values: emit(builder, *values)


MATHS = namespace(
    sqrt=_unary("sqrt"),
    abs=_unary("fabs"),
    floor=_unary("floor"),
    minimum=_chooser("<"),
    maximum=_chooser(">"),
    float32=np.float32,
)
TWINS = {
    primitives.load: intrinsic(lambda _, state, address: _access(_load, lanes, state)),
    primitives.uniform: intrinsic(lambda _, state, address: _access(_uniform, lanes, state)),
    primitives.gather: intrinsic(lambda _, state, address, offset: _access(_gather, lanes, state, lanes)),
    primitives.store: intrinsic(lambda _, state, address, value: _access(_store, types.none, state, lanes)),
    primitives.store_within: intrinsic(
        lambda _, state, address, value, left: _access(_store_within, types.none, state, lanes, types.intp)
    ),
}
