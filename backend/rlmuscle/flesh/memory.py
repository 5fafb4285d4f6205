"""Hands out the blocks of the solver's state."""

from collections.abc import Sequence

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.flesh.levels import padded


class Memory:
    def __init__(self) -> None:
        self.size = 0
        self._blocks: list[tuple[int, FloatArray]] = []
        self._kept: list[IntArray] = []

    def reserve(self, size: int) -> int:
        """The address of so many zeros, which starts a SIMD vector."""
        start = self.size
        self.size += padded(size)
        return start

    def add(self, values: FloatArray, kept: Sequence[int] = ()) -> int:
        """The address of the values."""
        return self.fill(self.reserve(values.size), values, kept)

    def fill(self, start: int, values: FloatArray, kept: Sequence[int] = ()) -> int:
        """The rows that are `kept` are those that one run hands on to the next."""
        self._blocks.append((start, values.ravel()))
        self._kept.append(
            start + np.ravel(np.array(kept, int)[:, None] * values.shape[-1] + np.arange(values.shape[-1]))
        )
        return start

    def state(self) -> FloatArray:
        state = np.zeros(self.size, np.float32)
        for start, values in self._blocks:
            state[start : start + len(values)] = values
        return state

    def kept(self) -> IntArray:
        return np.concatenate(self._kept, dtype=np.int32)


def starts(sizes: IntArray) -> IntArray:
    return np.cumsum(sizes) - sizes


def ranges(firsts: IntArray, counts: IntArray | Sequence[int]) -> IntArray:
    """Runs of consecutive numbers, one after another."""
    return np.asarray(np.arange(np.sum(counts)) + np.repeat(firsts - starts(np.asarray(counts)), counts))
