"""A Numba type for `LANES` float32 values, with the arithmetic and the memory primitives of kernels.

It maps straight to an LLVM vector, which LLVM fits to the processor at hand (AVX-512, AVX2, NEON). So
kernels are always SIMD, whatever the loop vectoriser would make of their stencils.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from rlmuscle.compute import primitives
from rlmuscle.compute.binding import namespace
from rlmuscle.compute.primitives import LANES, RECORD

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_FUSED = ("contract", "nsz")

Emit = Callable[..., ir.Value]  # (builder, *operands) -> result


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


lanes = LanesType()
_RECORD = types.Tuple([lanes, types.UniTuple(lanes, 3)])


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


def _places(builder: ir.IRBuilder, state: ir.Value, address: ir.Value, offset: ir.Value) -> list[ir.Value]:
    """A pointer for each lane. Offsets leave the vector two at a time, which halves that cost."""
    word, start = ir.IntType(64), builder.gep(state, [address])
    pairs = builder.bitcast(builder.fptosi(offset, _INTS), ir.VectorType(word, LANES // 2))
    places = []
    for lane in map(cgutils.int32_t, range(LANES // 2)):
        pair = builder.extract_element(pairs, lane)
        places += [
            builder.gep(start, [half])
            for half in (builder.and_(pair, word(2**32 - 1)), builder.lshr(pair, word(32)))
        ]
    return places


def _gather(builder: ir.IRBuilder, state: ir.Value, address: ir.Value, offset: ir.Value) -> ir.Value:
    values = _FLOATS(None)
    for lane, place in enumerate(_places(builder, state, address, offset)):
        values = builder.insert_element(values, builder.load(place), cgutils.int32_t(lane))
    return values


def _shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, order: Iterable[int]) -> ir.Value:
    picks = list(order)
    return builder.shuffle_vector(a, b, ir.VectorType(cgutils.int32_t, len(picks))(picks))


def _join(builder: ir.IRBuilder, vectors: list[ir.Value]) -> ir.Value:
    if len(vectors) == 1:
        return vectors[0]
    first, second = _join(builder, vectors[: len(vectors) // 2]), _join(builder, vectors[len(vectors) // 2 :])
    return _shuffle(builder, first, second, range(2 * first.type.count))


def _gather_record(builder: ir.IRBuilder, state: ir.Value, address: ir.Value, offset: ir.Value) -> ir.Value:
    """Load a record for each lane, and transpose them in blocks of four by four."""
    kind = ir.VectorType(ir.FloatType(), RECORD).as_pointer()
    records = [
        builder.load(builder.bitcast(at, kind), align=4) for at in _places(builder, state, address, offset)
    ]
    rows = [_join(builder, records[row::RECORD]) for row in range(RECORD)]

    def in_blocks(a: ir.Value, b: ir.Value, first: int, *pattern: int) -> ir.Value:
        return _shuffle(
            builder, a, b, (at + first + pick for at in range(0, LANES, RECORD) for pick in pattern)
        )

    pairs = [
        [in_blocks(*rows[row : row + 2], half, 0, LANES, 1, LANES + 1) for row in (0, 2)] for half in (0, 2)
    ]
    first, *rest = (in_blocks(a, b, half, 0, 1, LANES, LANES + 1) for a, b in pairs for half in (0, 2))
    return cgutils.make_anonymous_struct(builder, [first, cgutils.pack_array(builder, rest)])


def _store_record(
    builder: ir.IRBuilder, state: ir.Value, address: ir.Value, item: ir.Value, value: ir.Value
) -> ir.Value:
    fields = [builder.extract_value(value, at) for at in ([0], [1, 0], [1, 1], [1, 2])]
    order = (field * LANES + lane for lane in range(LANES) for field in range(RECORD))
    records = _shuffle(builder, _join(builder, fields[:2]), _join(builder, fields[2:]), order)
    place = builder.gep(state, [builder.add(address, builder.mul(item, item.type(RECORD)))])
    builder.store(records, builder.bitcast(place, records.type.as_pointer()), align=4)
    return cgutils.voidptr_t(None)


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
    primitives.gather_record: intrinsic(
        lambda _, state, address, offset: _access(_gather_record, _RECORD, state, lanes)
    ),
    primitives.store_record: intrinsic(
        lambda _, state, address, item, value: _access(_store_record, types.none, state, types.intp, _RECORD)
    ),
    primitives.store: intrinsic(lambda _, state, address, value: _access(_store, types.none, state, lanes)),
    primitives.store_within: intrinsic(
        lambda _, state, address, value, left: _access(_store_within, types.none, state, lanes, types.intp)
    ),
}
