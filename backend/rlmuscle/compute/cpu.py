"""Runs a program on the CPU: SIMD within a patch, and threads across patches.

A thread takes one patch through a whole stage before it turns to the next, so the patch stays in the
core's cache. Patches never share a write, so the result is the same at any thread count.
"""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.compute import lanes
from rlmuscle.compute.binding import Binder
from rlmuscle.compute.primitives import LANES
from rlmuscle.compute.program import Kernel, Program

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]  # every usable core by default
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


@numba.njit(nogil=True, cache=True)
def _run_stage(state: FloatArray, table: IntArray, patches: IntArray, launches: IntArray) -> None:
    _, levels, columns = table.shape
    for patch in patches:
        for index in range(len(launches)):
            kernel, level, count, argument = launches[index]
            row = (patch * levels + level) * columns
            for item in range(0, table[patch, level, count], LANES):
                _call(kernel, state.ctypes.data, table.ctypes.data, row, item, argument)  # type: ignore[call-arg]


def _aligned_copy(state: FloatArray) -> FloatArray:
    """A copy that starts on a cache line."""
    room = np.empty(len(state) + LANES, np.float32)
    start = -room.ctypes.data // room.itemsize % LANES
    room[start : start + len(state)] = state
    return room[start : start + len(state)]


class CpuRunner:
    """`state` is the live state, for those who would look inside."""

    def __init__(self, program: Program, threads: int | None = None) -> None:
        self.state = _aligned_copy(program.state)
        self._table, self._inputs, self._outputs = program.table, program.inputs, program.outputs
        self._stages = [
            np.array([(_compiled(one.kernel).address, one.level, one.count, one.argument) for one in stage])
            for stage in program.stages
        ]
        work = sum(program.table[:, one.level, one.count] + LANES for one in program.stages[0])
        self._shares = _deal(np.asarray(work), threads or THREADS)
        self._pool = ThreadPoolExecutor(len(self._shares))

    @property
    def nbytes(self) -> int:
        return self.state.nbytes + self._table.nbytes

    def read(self) -> FloatArray:
        return self.state

    def run(self, inputs: FloatArray) -> FloatArray:
        self.state[self._inputs] = inputs
        own, *others = self._shares
        for stage in self._stages:
            jobs = [self._pool.submit(_run_stage, self.state, self._table, share, stage) for share in others]
            _run_stage(self.state, self._table, own, stage)
            for job in jobs:
                job.result()
        return self.state[self._outputs].copy()


def _deal(work: IntArray, threads: int) -> list[IntArray]:
    """Patches for each thread: the largest first, each to the thread that has least so far."""
    loads = np.zeros(min(threads, len(work)))
    owner = np.empty(len(work), int)
    for patch in np.argsort(-work):
        owner[patch] = loads.argmin()
        loads[owner[patch]] += work[patch]
    return [np.flatnonzero(owner == thread) for thread in range(len(loads))]
