"""How CUDA threads map to the items of patches. It needs no CuPy, so the CPU can rehearse it."""

from typing import Any

import numpy as np

from rlmuscle.arrays import IntArray
from rlmuscle.compute.primitives import Memory
from rlmuscle.compute.program import Launch, Program

BLOCK = 128

# `entry` is a template: these two are bound for each kernel.
jit: Any = None
kernel: Any = None


def entry(state: Memory, table: Memory, work: Memory, threads: int, argument: int) -> None:
    """The CUDA kernel: each thread looks up its patch and item, and runs `kernel` on them."""
    thread = np.int32(jit.blockIdx.x) * BLOCK + np.int32(jit.threadIdx.x)
    if thread < threads:
        kernel(state, table, work[thread], work[threads + thread], argument)


def work_list(program: Program, launch: Launch) -> IntArray:
    """(2 * threads,): the table row of every thread, then its item."""
    counts = program.table[:, launch.level, launch.count]
    items = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.concatenate([np.repeat(program.rows(launch.level), counts), items]).astype(np.int32)


def blocks(threads: int) -> int:
    return -(-threads // BLOCK)
