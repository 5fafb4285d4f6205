"""What a device runs: kernels over the items of independent patches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.compute.primitives import Memory

# kernel(state, table, row, item, argument), where `row` is the address of the patch's row in the table
Kernel = Callable[[Memory, Memory, int, int, int], None]


@dataclass(frozen=True)
class Launch:
    """One kernel, run for every item of every patch. Items must not read what other items write."""

    kernel: Kernel
    level: int  # which of a patch's rows it gets
    count: int  # the column that holds the number of items
    argument: int = 0


@dataclass(frozen=True)
class Program:
    """Stages run in turn. Within a stage no patch reads what another writes, so patches need not wait."""

    state: FloatArray  # (size,), float32, as it is before the first run
    table: IntArray  # (patches, levels, columns), int32, constant
    stages: Sequence[Sequence[Launch]]
    inputs: slice  # the part of the state that each run is given
    outputs: slice  # the part that it returns
    scratch_column: int  # where the device writes the address of a patch's scratch, which lasts for one stage
    scratch_sizes: IntArray  # (patches,)
    scratch_margin: int  # zeros that kernels may read before and after it
    blocks: IntArray  # (patches, 2), where most of each patch's state starts and ends

    def with_scratch(self, sizes: IntArray) -> tuple[FloatArray, IntArray]:
        """The state, followed by scratch areas of the given sizes, and the address of each."""
        ends = len(self.state) + np.cumsum(sizes + self.scratch_margin)
        return np.pad(self.state, (0, ends[-1] + self.scratch_margin - len(self.state))), ends - sizes

    def table_at(self, scratch: IntArray | int) -> IntArray:
        """The table, with the scratch of each patch, or of all, at an address."""
        table = self.table.copy()
        table[..., self.scratch_column] = np.reshape(scratch, (-1, 1))
        return table

    def rows(self, level: int) -> range:
        """The address of each patch's row in the flattened table."""
        _, levels, columns = self.table.shape
        return range(level * columns, self.table.size, levels * columns)


class Runner(Protocol):
    """A program loaded on a device. The state carries over from one run to the next."""

    @property
    def nbytes(self) -> int:
        """Memory held on the device."""

    def read(self, addresses: IntArray | None = None) -> FloatArray:
        """A copy of the values at some addresses, or else the state, which the next run may overwrite."""

    def run(self, inputs: FloatArray) -> FloatArray: ...

    def play(self, inputs: Iterable[FloatArray]) -> Iterator[FloatArray]:
        """The outputs of one run after another. Until the last is read, the state may be a run ahead."""
