"""Runs a program on an NVIDIA card through CuPy: the state stays there, and a run is one graph launch.

All use of CuPy's experimental and private API is in this file.
"""

from functools import cache
from typing import Any

import cupy
import cupyx
import numpy as np
from cupyx import jit
from cupyx.jit import _compile, _cuda_types

from rlmuscle.arrays import FloatArray
from rlmuscle.compute import threads
from rlmuscle.compute.binding import Binder, namespace
from rlmuscle.compute.program import Kernel, Program

# CuPy keys device functions by their argument types, but gives its tuple type no hash.
_cuda_types.Tuple.__hash__ = lambda self: hash(str(self))

_MATHS = namespace(
    sqrt=cupy.sqrt,
    abs=cupy.absolute,
    floor=cupy.floor,
    minimum=cupy.fmin,
    maximum=cupy.fmax,
    float32=np.float32,
    int32=np.int32,
)
_BINDER = Binder(jit.rawkernel(device=True), _MATHS)
_ARRAYS = [_cuda_types.CArray(kind, 1, True, True) for kind in (np.float32, np.int32, np.int32)]


@cache
def _entry(kernel: Kernel) -> Any:
    return _BINDER.copy(threads.entry, jit=jit, kernel=kernel)


def translate(kernel: Kernel) -> _compile.Result:
    """The kernel as CUDA C++, with its name and compiler options. This needs no card."""
    arguments = [*_ARRAYS, _cuda_types.int32, _cuda_types.int32]
    return _compile.transpile(
        _entry(kernel), ['extern "C"', "__global__"], "cuda", arguments, _cuda_types.void
    )


def device_name() -> str:
    """The card in use. Raises CuPy's own error where there is no card or driver."""
    return str(cupy.cuda.runtime.getDeviceProperties(cupy.cuda.get_device_id())["name"].decode())


@cache
def _launcher(kernel: Kernel) -> Any:
    return jit.rawkernel()(_entry(kernel))


class CudaRunner:
    def __init__(self, program: Program) -> None:
        launches = threads.launches(program)
        domains = {(launch.level, launch.count): launch for launch in launches}
        self._stream = cupy.cuda.Stream()
        with self._stream:
            state, table = map(cupy.asarray, threads.memory(program))
            work = {key: cupy.asarray(threads.work_list(program, one)) for key, one in domains.items()}
            for kernel in {launch.kernel for launch in launches}:  # compile and load before the capture
                _launcher(kernel)((1,), (threads.BLOCK,), (state, table, table, np.int32(0), np.int32(0)))
            self._stream.synchronize()
            self._stream.begin_capture()
            for launch in launches:
                items = work[launch.level, launch.count]
                count = len(items) // 2
                arguments = (state, table, items, np.int32(count), np.int32(launch.argument))
                _launcher(launch.kernel)((threads.blocks(count),), (threads.BLOCK,), arguments)
            self._graph = self._stream.end_capture()
        self._arrays = (state, table, *work.values())  # the graph holds their addresses only
        self._inputs, self._outputs = state[program.inputs], state[program.outputs]
        self._returned = cupyx.empty_pinned(self._outputs.shape, np.float32)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays)

    def read(self) -> FloatArray:
        return np.asarray(self._arrays[0].get(self._stream))

    def run(self, inputs: FloatArray) -> FloatArray:
        with self._stream:
            self._inputs.set(np.ascontiguousarray(inputs, np.float32), self._stream)
            self._graph.launch(self._stream)
            self._outputs.get(self._stream, out=self._returned)
            self._stream.synchronize()
        return np.array(self._returned)
