"""Runs a program on the CPU: SIMD within a patch, and threads across patches.

A task takes one patch through a whole stage, so the patch and the thread's scratch stay in the core's
cache. Patches never share a write, so the result is the same at any thread count.
"""

import hashlib
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.compute import lanes
from rlmuscle.compute.binding import Binder
from rlmuscle.compute.primitives import LANES
from rlmuscle.compute.program import Kernel, Program

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]  # every usable core by default
_TAKEN, _DONE = 0, 1  # counters of tasks
_PATIENCE = 40_000  # looks at the counter, some 0.2 ms, before a waiting thread sleeps
_MOST_FETCHES = 12  # lines at once
_NAP = 5e-5  # s
_SIGNATURE = types.void(types.CPointer(types.float32), types.CPointer(types.int32), *[types.intp] * 3)
_BINDER = Binder(
    numba.njit(forceinline=True, error_model="numpy"),
    lanes.MATHS,
    lanes.TWINS,
    integer=np.intp,  # Numba would compile a function anew for each Python int that it is passed
)


@cache
def _source_digest() -> str:
    """Changes with any source that kernels draw on; Numba's cache watches the kernel's own file alone."""
    engine = Path(__file__).parents[1]
    sources = [
        engine / "hill.py",
        *sorted(engine.glob("compute/*.py")),
        *sorted(engine.glob("flesh/kernels/*.py")),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


@cache
def _compiled(kernel: Kernel) -> Any:
    function = _BINDER.copy(kernel)
    function.__qualname__ += f"_{_source_digest()}"
    return numba.cfunc(_SIGNATURE, cache=True, error_model="numpy")(function)


@intrinsic
def _call(typing: Any, kernel: Any, state: Any, table: Any, row: Any, item: Any, argument: Any) -> Any:
    """Call the compiled kernel at an address."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> None:
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values[1:]])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.void(*[types.intp] * 6), lower


@intrinsic
def _add_atomically(typing: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Add to one of an array's counters, and return what it was."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        data = context.make_array(counters)(context, builder, values[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [values[1]]), values[2], "seq_cst")

    return types.int64(counters, types.intp, types.int64), lower


@intrinsic
def _prefetch(typing: Any, address: Any) -> Any:
    """Start to bring a line of memory into the core's second cache."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            function, [builder.inttoptr(values[0], cgutils.voidptr_t), *map(cgutils.int32_t, (0, 2, 1))]
        )

    return types.void(types.intp), lower


@numba.njit(nogil=True, cache=True)
def _work(
    state: FloatArray,
    table: IntArray,
    tasks: IntArray,
    launches: IntArray,
    counters: IntArray,
    hand: IntArray,
) -> bool:
    """Run tasks until none is left, or a stage is long in coming. Returns whether any are left.

    A thread has two tasks in its `hand`. While it runs one, it fetches the other's block a little at a time.
    """
    _, levels, columns = table.shape
    while hand[0] < len(tasks):
        patch, first, last, earlier, calls, _, _ = tasks[hand[0]]
        waited = 0
        while _add_atomically(counters, _DONE, 0) < earlier:  # type: ignore[call-arg]
            waited += 1
            if waited > _PATIENCE:
                return True
        fetched, end = tasks[min(hand[1], len(tasks) - 1), 5:]
        pace = min((end - fetched) // (LANES * calls) + 1, _MOST_FETCHES) * LANES
        for index in range(first, last):
            kernel, level, count, argument = launches[index]
            row = (patch * levels + level) * columns
            for item in range(0, table[patch, level, count], LANES):
                for line in range(fetched, min(fetched + pace, end), LANES):
                    _prefetch(state.ctypes.data + state.itemsize * line)  # type: ignore[call-arg]
                fetched += pace
                _call(kernel, state.ctypes.data, table.ctypes.data, row, item, argument)  # type: ignore[call-arg]
        _add_atomically(counters, _DONE, 1)  # type: ignore[call-arg]
        hand[0], hand[1] = hand[1], _add_atomically(counters, _TAKEN, 1)  # type: ignore[call-arg]
    return False


def _aligned_copy(state: FloatArray) -> FloatArray:
    """A copy that starts on a cache line."""
    room = np.empty(len(state) + LANES, np.float32)
    start = -room.ctypes.data // room.itemsize % LANES
    room[start : start + len(state)] = state
    return room[start : start + len(state)]


class CpuRunner:
    def __init__(self, program: Program, threads: int | None = None) -> None:
        threads = min(threads or THREADS, len(program.table))
        state, scratch = program.with_scratch(np.full(threads, program.scratch_sizes.max()))
        self._state, self._tables = _aligned_copy(state), [program.table_at(one) for one in scratch]
        self._inputs, self._outputs = program.inputs, program.outputs
        self._tasks, self._launches = _plan(program)
        self._pool = ThreadPoolExecutor(threads)

    @property
    def nbytes(self) -> int:
        return self._state.nbytes + sum(table.nbytes for table in self._tables)

    def read(self, addresses: IntArray | None = None) -> FloatArray:
        return self._state if addresses is None else self._state.take(addresses)

    def play(self, inputs: Iterable[FloatArray]) -> Iterator[FloatArray]:
        return map(self.run, inputs)

    def run(self, inputs: FloatArray) -> FloatArray:
        self._state[self._inputs] = inputs
        hands = np.arange(2 * len(self._tables), dtype=np.int64).reshape(2, -1).T.copy()
        counters = np.array([hands.size, 0], np.int64)
        jobs = [
            self._pool.submit(self._take_part, *own, counters)
            for own in zip(self._tables, hands, strict=True)
        ]
        for job in jobs:
            job.result()
        return self._state[self._outputs].copy()

    def _take_part(self, table: IntArray, hand: IntArray, counters: IntArray) -> None:
        while _work(self._state, table, self._tasks, self._launches, counters, hand):
            time.sleep(_NAP)  # the thread that is behind may need this core


def _plan(program: Program) -> tuple[IntArray, IntArray]:
    """Tasks, a stage's largest first, and launches.

    A task is a patch, its range of launches, the tasks before its stage, its kernel calls, and its block.
    """
    tasks: list[tuple[int, ...]] = []
    launches: list[tuple[int, ...]] = []
    for stage in program.stages:
        busy = [one for one in stage if program.table[:, one.level, one.count].any()]
        work = np.sum([-(-program.table[:, one.level, one.count] // LANES) for one in busy], axis=0)
        span = (len(launches), len(launches) + len(busy), len(tasks))
        tasks += [
            (patch, *span, work[patch], *program.blocks[patch])
            for patch in np.argsort(-work)[: np.count_nonzero(work)]
        ]
        launches += [(_compiled(one.kernel).address, one.level, one.count, one.argument) for one in busy]
    return np.array(tasks), np.array(launches)
